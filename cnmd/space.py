"""Poses, steps and moves, in metres and radians: x ahead, y left, angles counter-clockwise.

A pose is `[x, y, heading]`. A step is the next pose in the frame of the last one.
The functions take one pose or a stack of them.
"""

import math
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

Vector = NDArray[np.float64]
Array = NDArray[Any]
Arrays = dict[str, Array]
"""Whatever is learned, in the form in which it is stored."""

Angle = TypeVar("Angle", float, Vector)

LONGEST_MOVE_M = 0.5
"""The robot has no watchdog, so each move must end by itself within sight of the last scan."""


class Move(NamedTuple):
    """A turn on the spot, then a straight drive. `Move()` stays put."""

    turn: float = 0.0
    forward: float = 0.0

    @property
    def step(self) -> Vector:
        turn, forward = self
        return np.array([forward * math.cos(turn), forward * math.sin(turn), turn])


def wrap(angle: Angle) -> Angle:
    return (angle + math.pi) % math.tau - math.pi


def compose(pose: Vector, step: Vector) -> Vector:
    """The pose that `step` leads to from `pose`."""
    x, y, heading = pose.T
    ahead, left, turn = step.T
    cos, sin = np.cos(heading), np.sin(heading)
    return np.array(
        [x + cos * ahead - sin * left, y + sin * ahead + cos * left, wrap(heading + turn)]
    ).T


def between(start: Vector, end: Vector) -> Vector:
    """The step that leads from `start` to `end`."""
    dx, dy, turn = (end - start).T
    cos, sin = np.cos(start.T[2]), np.sin(start.T[2])
    return np.array([cos * dx + sin * dy, cos * dy - sin * dx, wrap(turn)]).T
