"""The key scans of a survey, and their echoes laid out on the floor."""

from typing import NamedTuple

import numpy as np

from cnmd.sonar import Sonar
from cnmd.space import Array, Vector, compose

RANGE_NOISE_M = 0.015
"""Half-inch steps, and walls that are not quite flat."""
RANGE_NOISE_SHARE = 0.01
_FARTHEST_M = 6.0
"""Beyond this an arc is too long to say where anything is."""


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
    beams: Array
    mounts: Vector
    ranges: Vector

    @property
    def noise(self) -> Vector:
        return np.hypot(RANGE_NOISE_M, RANGE_NOISE_SHARE * self.ranges)

    def sonars(self, poses: Vector) -> Vector:
        return compose(poses[self.scans, :3], self.mounts)

    def take(self, which: Array) -> "Echoes":
        return Echoes(*(part[which] for part in self))


class Scans:
    def __init__(self, sonar: Sonar) -> None:
        sonars = len(sonar)
        self._limits = max(sonar.min_range, 0.01), min(sonar.max_range, _FARTHEST_M)
        self.first = 0
        """The first scan of this survey. It and any stored scans before it stay put."""
        self.steps = Table(3)
        """What the wheels said of the way from the scan before."""
        self.doubts = Table(4)
        """How far off each step may be, beyond the wheels' usual noise."""
        self.mounts = Table(sonars, 3)
        """Where each sonar was when it fired, in the scan's frame."""
        self.ranges = Table(sonars)
        self.contacts = Table(sonars, 3)
        """Where each echo is thought to arise, in the scan's frame, and the heading into it."""

    def __len__(self) -> int:
        return len(self.steps.rows)

    def append(self, step: Vector, doubt: Vector, mounts: Vector, ranges: Vector) -> None:
        self.steps.append(step)
        self.doubts.append(doubt)
        self.mounts.append(mounts)
        self.ranges.append(
            np.where((ranges > self._limits[0]) & (ranges < self._limits[1]), ranges, np.nan)
        )
        self.contacts.append(np.nan)

    def echoes(self, scans: Array) -> Echoes:
        rows, sonars = np.nonzero(np.isfinite(self.ranges.rows[scans]))
        rows = scans[rows]
        return Echoes(rows, sonars, self.mounts.rows[rows, sonars], self.ranges.rows[rows, sonars])
