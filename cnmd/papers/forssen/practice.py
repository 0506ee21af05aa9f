"""A learned floor as Forssén's agent would meet it, for the pursuit policy to practise on."""

import math

import numpy as np

from cnmd.papers.forssen.channels import narrowing, normalised
from cnmd.papers.forssen.pursuit import FORWARD, percept_of
from cnmd.predictive.occupancy import Occupancy
from cnmd.space import Array, Move

STRIDE_M = 0.4
MOVES = (Move(math.pi / 2), Move(-math.pi / 2), Move(0.0, STRIDE_M))
"""Left, right and forward."""
CHANNELS = 600
WRONG_BITS = 0.05
SWERVE_RAD, SLIP_M = 0.03, 0.01  # the noise of one action
MISMATCH = 0.2  # f of equation 9, for each bit that differs: noise forbids a sharper one
_SIDES = np.array([1j, 1, -1j])


class Practice:
    """Each channel is a pose drawn at random. The agent starts on one, and drifts off it."""

    def __init__(self, floor: Occupancy, radius: float, rng: np.random.Generator) -> None:
        self._floor, self._rng = floor, rng
        self._free = floor.free & (floor.clearance > radius)
        self._places = floor.points(*np.nonzero(self._free)) @ [1, 1j]

    @property
    def possible(self) -> bool:
        return len(self._places) > 0

    def reset(self) -> tuple[int, float]:
        # As complex numbers. The first is the agent itself, and no channel.
        self._at = self._rng.choice(self._places, CHANNELS + 1)
        self._facing = np.exp(1j * self._rng.uniform(0, math.tau, CHANNELS + 1))
        self._at[0], self._facing[0] = self._at[1], self._facing[1]
        self._state = np.full(CHANNELS, 1 / CHANNELS)
        return self._sense()

    def act(self, action: int) -> tuple[int, float]:
        self._facing *= np.exp(1j * MOVES[action].turn)
        self._facing[0] *= np.exp(1j * self._rng.normal(0, SWERVE_RAD))
        if action == FORWARD:
            self._at += STRIDE_M * self._facing * ~self._walls[:, 1]
            self._at[0] += complex(*self._rng.normal(0, SLIP_M, 2))
        return self._sense()

    def _sense(self) -> tuple[int, float]:
        beside = self._at[:, None] + STRIDE_M * self._facing[:, None] * _SIDES
        cells = self._floor.cells(np.stack([beside.real, beside.imag], axis=-1))
        self._walls: Array = ~self._free[cells]
        bits = self._walls[0] ^ (self._rng.random(3) < WRONG_BITS)
        self._state = normalised(self._state * MISMATCH ** (self._walls[1:] != bits).sum(axis=1))
        return percept_of(*bits.tolist()), narrowing(self._state)
