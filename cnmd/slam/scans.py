"""The key scans of a survey, and their echoes."""

from typing import NamedTuple

import numpy as np

from cnmd.sonar import Sonar
from cnmd.space import Array, Vector, compose

_RANGE_NOISE_M, _RANGE_NOISE_SHARE = 0.015, 0.01
"""A cheap sonar's own noise, its half-inch steps, and walls that are not quite flat."""
_NEAREST_M, _FARTHEST_M = 0.01, 6.0
"""Beyond that an arc is too long to say where anything is."""


class Table:
    """An array that grows by a row in constant time."""

    def __init__(self, *shape: int, dtype: type = float) -> None:
        self._store: Array = np.zeros((64, *shape), dtype)
        self._count = 0

    @property
    def rows(self) -> Array:
        return self._store[: self._count]

    def append(self, row: Array | float) -> None:
        if self._count == len(self._store):
            self._store = np.concatenate([self._store, np.zeros_like(self._store)])
        self._store[self._count] = row
        self._count += 1


class Echoes(NamedTuple):
    """Each is an arc: something lies at `ranges` from a sonar, somewhere in its cone."""

    scans: Array
    beams: Array
    mounts: Vector
    ranges: Vector

    @property
    def noise(self) -> Vector:
        return np.sqrt(_RANGE_NOISE_M**2 + (_RANGE_NOISE_SHARE * self.ranges) ** 2)

    def sonars(self, poses: Vector) -> Vector:
        return compose(poses[self.scans, :3], self.mounts)

    def take(self, which: Array) -> "Echoes":
        return Echoes(*(part[which] for part in self))


class Scans:
    def __init__(self, sonar: Sonar) -> None:
        self._limits = max(sonar.min_range, _NEAREST_M), min(sonar.max_range, _FARTHEST_M)
        self.first = 0
        """The first scan of this survey. It, and any stored scans before it, stay put."""
        self.steps = Table(3)
        """What the wheels said of the way from the scan before."""
        self.doubts = Table(4)
        """How far off each step may be beyond the wheels' usual noise, and in the same form."""
        self.mounts = Table(len(sonar), 3)
        """Where each sonar was when it fired, in the scan's frame."""
        self.ranges = Table(len(sonar))
        self.contacts = Table(len(sonar), 3)
        """See `Landmarks.contacts`."""

    def __len__(self) -> int:
        return len(self.steps.rows)

    def append(self, step: Vector, doubt: Vector, mounts: Vector, ranges: Vector) -> None:
        nearest, farthest = self._limits
        self.steps.append(step)
        self.doubts.append(doubt)
        self.mounts.append(mounts)
        self.ranges.append(np.where((ranges > nearest) & (ranges < farthest), ranges, np.nan))
        self.contacts.append(np.nan)

    def next_turns(self, scans: Array) -> Vector:
        """The turn of the step after each scan. The newest is taken to go on as it came."""
        return np.asarray(self.steps.rows[np.minimum(scans + 1, len(self) - 1), 2])

    def echoes(self, scans: Array) -> Echoes:
        rows, beams = np.nonzero(np.isfinite(self.ranges.rows[scans]))
        rows = scans[rows]
        return Echoes(rows, beams, self.mounts.rows[rows, beams], self.ranges.rows[rows, beams])
