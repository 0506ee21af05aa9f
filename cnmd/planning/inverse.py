"""Inverse models that are worked out from T when asked (Chrisley 1990, section 4.1)."""

import math
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from cnmd.predictive.protocols import Topology
from cnmd.space import Vector, between

_TURNS = np.outer([0, 1, -1, 1.8, -1.8], [0, 0, math.pi / 2])
"""First guesses. Half a turn from the answer, the error has no slope."""


class Inverse(Protocol):
    def step(self, state: Vector, target: Vector) -> Vector:
        """The step that should lead from `state` to the nearby `target`."""


@dataclass(frozen=True)
class APriori:
    """Geometry's answer, less whatever a variable T has learned to add to it."""

    topology: Topology

    def step(self, state: Vector, target: Vector) -> Vector:
        step = wanted = between(state, target)
        for _ in range(3):
            reached = between(state, self.topology.move(state, step))
            step = step + self.topology.difference(wanted, reached)
        return step


@dataclass(frozen=True)
class Search:
    """Tries moves on T, with no slopes: repeat a change that helps, and halve all if none does."""

    topology: Topology
    finest: float = 0.002

    def step(self, state: Vector, target: Vector) -> Vector:
        def miss(step: Vector) -> float:
            return _miss(self.topology, state, step, target)

        step, size = min(_TURNS, key=miss), 0.5
        least = miss(step)
        changes = [sign * axis for axis in np.eye(3) for sign in (1, -1)]
        for _ in range(200):
            for index, change in enumerate(changes):
                if (tried := miss(step + size * change)) < least:
                    step, least = step + size * change, tried
                    changes.insert(0, changes.pop(index))
                    break
            else:
                size /= 2
                if size < self.finest:
                    break
        return step


@dataclass(frozen=True)
class Descent:
    """Back-propagates T(state, step) - target to the step, and follows it down."""

    topology: Topology

    def step(self, state: Vector, target: Vector) -> Vector:
        ends = [self._descend(state, guess, target) for guess in _TURNS[1:3]]
        return min(ends, key=lambda step: _miss(self.topology, state, step, target))

    def _descend(self, state: Vector, step: Vector, target: Vector) -> Vector:
        for _ in range(20):
            change = correction(self.topology, state, step, target)
            step = step + change / max(1.0, float(np.abs(change).max()))
            if np.abs(change).max() < 1e-3:
                break
        return step


def correction(topology: Topology, state: Vector, step: Vector, target: Vector) -> Vector:
    """The Gauss-Newton change to `step` that brings T(state, step) nearer to `target`."""
    error = topology.difference(target, topology.move(state, step))
    return np.asarray(np.linalg.lstsq(topology.jacobians(state, step)[1], error)[0], np.float64)


def _miss(topology: Topology, state: Vector, step: Vector, target: Vector) -> float:
    miss = np.linalg.norm(topology.difference(topology.move(state, step), target))
    # Turning the long way round gets there too, but worn wheels then add another error.
    return float(miss) + max(0.0, abs(step[2]) - 1.2 * math.pi)
