"""The key scans of a survey, and their echoes laid out on the floor."""

from typing import NamedTuple

import numpy as np

from cnmd.space import Array, Vector, compose

RANGE_NOISE_M = 0.015
"""Half-inch steps, and walls that are not quite flat."""
RANGE_NOISE_SHARE = 0.01


class Table:
    """An array that grows by a row in constant time."""

    def __init__(self, *shape: int, dtype: type = float) -> None:
        self._store: Array = np.zeros((64, *shape), dtype)
        self.rows = self._store[:0]

    def append(self, row: Array | float) -> None:
        count = len(self.rows)
        if count == len(self._store):
            self._store = np.concatenate([self._store, np.zeros_like(self._store)])
        self._store[count] = row
        self.rows = self._store[: count + 1]


class Echoes(NamedTuple):
    """Each is an arc: something lies at `ranges` from a sonar, somewhere in its cone."""

    scans: Array
    mounts: Vector
    ranges: Vector

    @property
    def noise(self) -> Vector:
        return np.hypot(RANGE_NOISE_M, RANGE_NOISE_SHARE * self.ranges)

    def sonars(self, poses: Vector) -> Vector:
        return compose(poses[self.scans], self.mounts)

    def take(self, which: Array) -> "Echoes":
        return Echoes(self.scans[which], self.mounts[which], self.ranges[which])


class Scans:
    def __init__(self, sonars: int) -> None:
        self.steps = Table(3)
        """What the wheels said of the way from the scan before."""
        self.doubts = Table(3)
        """How far off each step may be, beyond the wheels' usual noise."""
        self.mounts = Table(sonars, 3)
        """Where each sonar was when it fired, in the scan's frame."""
        self.ranges = Table(sonars)

    def __len__(self) -> int:
        return len(self.steps.rows)

    def append(self, step: Vector, doubt: Vector, mounts: Vector, ranges: Vector) -> None:
        self.steps.append(step)
        self.doubts.append(doubt)
        self.mounts.append(mounts)
        self.ranges.append(ranges)

    def echoes(self, scans: Array) -> Echoes:
        rows, sonars = np.nonzero(np.isfinite(self.ranges.rows[scans]))
        rows = scans[rows]
        return Echoes(rows, self.mounts.rows[rows, sonars], self.ranges.rows[rows, sonars])
