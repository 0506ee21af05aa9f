"""Echoes laid out on the floor, in the form that the landmark finders take."""

import math

import numpy as np

from cnmd.slam.scans import Echoes
from cnmd.space import Array, Vector

X, Y, COS, SIN, RANGE, NOISE, SLACK = range(7)
"""The columns of a table of arcs: the sonar's place, its axis, and three lengths."""
GATE = 2.5
"""An arc belongs to a landmark within so many standard deviations."""
LEAST_SPAN = 2
"""Scans from a landmark's first sighting to its last. Two scans in a row fit one by chance."""
BUCKET_M = 0.7
"""The cell of the index, and the farthest that an arc's end is sought from its middle."""
CELL_M = 0.08


def tabulate(echoes: Echoes, sonars: Vector, slack: float) -> Vector:
    """`slack` is how far, in metres, the poses may have put each echo wrong."""
    table = np.empty((len(sonars), 7))
    table[:, X], table[:, Y], table[:, SLACK] = sonars[:, 0], sonars[:, 1], slack
    table[:, COS], table[:, SIN] = np.cos(sonars[:, 2]), np.sin(sonars[:, 2])
    table[:, RANGE], table[:, NOISE] = echoes.ranges, echoes.noise
    return table


class Arcs:
    """A table of at least one arc, measured from `corner` and sorted into buckets.

    Every sonar and arc lies a metre or more inside `size`, so that kernels need not check bounds.
    """

    def __init__(self, echoes: Echoes, poses: Vector, half_cone: float, slack: float) -> None:
        table = tabulate(echoes, echoes.sonars(poses), slack)
        places = table[:, [X, Y]]
        middles = places + table[:, [RANGE]] * table[:, [COS, SIN]]
        margin = echoes.ranges.max() + 1
        self.corner = middles.min(axis=0) - margin
        self.size = middles.max(axis=0) + margin - self.corner
        table[:, [X, Y]] = places - self.corner
        columns, self.rows = (int(side / BUCKET_M) + 1 for side in self.size)
        buckets = ((middles - self.corner) / BUCKET_M).astype(int) @ [self.rows, 1]
        self.order = np.argsort(buckets, kind="stable")
        self.starts = np.r_[0, np.bincount(buckets, minlength=columns * self.rows).cumsum()]
        """Where each bucket, numbered `column * rows + row`, begins in the table."""
        self.table, self.scans = table[self.order], echoes.scans[self.order]
        self.cone = math.cos(half_cone), math.sin(half_cone)

    def raster(self, dtype: type) -> Array:
        return np.zeros((self.size / CELL_M).astype(int) + 2, dtype)


def strongest(support: Vector, least: float) -> Array:
    """The arcs with so much support, best first."""
    return np.argsort(-support, kind="stable")[: np.count_nonzero(support >= least)]
