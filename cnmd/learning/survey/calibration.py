"""What a survey learns of the robot itself: its wheels' errors and its cones' true width."""

import math
from typing import NamedTuple

import numpy as np

from cnmd.space import Vector

TERMS = 6
SCALE, TURN_SCALE, DRIFT, CRAB, LEVER, HALF_CONE = range(TERMS)
_PRIOR_SPREAD = np.array([0.03, 0.03, 0.03, 0.01, 0.03, 0.04])
_NARROWEST_RAD, _WIDEST_RAD = 0.005, 0.6
import os
NZ = float(os.environ.get("NZ", 1))


class Wheels(NamedTuple):
    """The robot drives `scale * forward`, and turns `turn_scale * turn + drift * forward`."""

    scale: float
    turn_scale: float
    drift: float
    """Radians a metre."""


class Calibration:
    """A Gaussian belief in the terms.

    Besides the wheels' three there are CRAB, the angle between the sonars' ahead and the wheels',
    and LEVER, how far the sonars' centre is ahead of the axle.
    """

    def __init__(self, cone: float) -> None:
        self.terms = np.zeros(TERMS)
        self.terms[HALF_CONE] = np.clip(cone / 2, _NARROWEST_RAD, _WIDEST_RAD)
        self.information = np.diag(_PRIOR_SPREAD**-2)
        self.roughness = np.full(3, NZ)

    @property
    def half_cone(self) -> float:
        return float(self.terms[HALF_CONE])

    @property
    def wheels(self) -> Wheels:
        scale, turn_scale, drift = self.terms[:3].tolist()
        return Wheels(1 + scale, 1 + turn_scale, drift)

    def corrected(self, steps: Vector) -> Vector:
        return np.asarray(steps + slopes(steps) @ self.terms)

    def noise(self, steps: Vector) -> Vector:
        """The standard deviations of steps, along and across the new heading, and in it."""
        length, turn = np.hypot(steps[:, 0], steps[:, 1]), np.abs(steps[:, 2])
        along = 0.005 + 0.02 * length + 0.003 * turn
        across = 0.004 + 0.01 * length + 0.015 * length * turn + 0.003 * turn
        heading = np.sqrt(0.004**2 + 0.015**2 * length + (0.025 * turn) ** 2)
        return np.column_stack([along, across, heading]) * self.roughness

    def learn(self, terms: Vector, covariance: Vector, share: float) -> None:
        """Take in a share of a window's evidence, as the windows overlap."""
        posterior = np.linalg.inv(covariance)
        self.information += share * (posterior - self.information)
        self.terms += np.linalg.solve(self.information, share * posterior @ (terms - self.terms))
        self.terms[HALF_CONE] = min(max(self.half_cone, _NARROWEST_RAD), _WIDEST_RAD)


def slopes(steps: Vector) -> Vector:
    """How each step changes with each term."""
    ahead, left, turn = steps.T
    cos, sin = np.cos(turn), np.sin(turn)
    travel = np.copysign(np.hypot(ahead, left), ahead * cos + left * sin)
    result = np.zeros((len(steps), 3, TERMS))
    result[:, 0, SCALE], result[:, 1, SCALE] = ahead, left
    result[:, 2, TURN_SCALE], result[:, 2, DRIFT] = turn, travel
    # A wrong turn swings the drive that follows it.
    result[:, 0, TURN_SCALE], result[:, 1, TURN_SCALE] = -left * turn, ahead * turn
    result[:, 0, DRIFT], result[:, 1, DRIFT] = -left * travel / 2, ahead * travel / 2
    result[:, 0, CRAB], result[:, 1, CRAB] = -left, ahead
    result[:, 0, LEVER], result[:, 1, LEVER] = cos - 1, sin
    return result
