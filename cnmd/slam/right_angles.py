"""Right angles, where the walls bear them out."""

import numpy as np

from cnmd.space import Array, Vector, wrap

_LONG_WALL_M = 1.5
_GATE_RAD = 0.08
"""Walls farther than this from square are taken to be built so."""
_MOST_CANDIDATES = 200


def skew(angles: Vector) -> Vector:
    """The angles from the nearest multiples of a right angle."""
    return wrap(4 * angles) / 4


def find_axes(walls: Vector) -> tuple[Vector, Array]:
    """The directions to which two or more long walls are square, and each wall's, or -1.

    A building may have any number: each wing has its own, and a curved wall has none.
    """
    axes: list[float] = []
    axis_of = np.full(len(walls), -1)
    rest = np.flatnonzero(2 * walls[:, 3] > _LONG_WALL_M)
    while len(rest) > 1:
        normals, weights = walls[rest, 2], walls[rest, 3] ** 2
        skews = skew(normals - normals[:_MOST_CANDIDATES, None])
        best = np.argmax(np.exp(-((2 * skews / _GATE_RAD) ** 2)) @ weights)
        near = np.abs(skews[best]) < _GATE_RAD
        if near.sum() > 1:
            axis_of[rest[near]] = len(axes)
            axes.append(normals[best] + skews[best, near] @ weights[near] / weights[near].sum())
        rest = rest[~near]
    return np.array(axes), axis_of
