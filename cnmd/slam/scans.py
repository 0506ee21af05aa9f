"""The keyframes, and their echoes."""

from typing import NamedTuple

import numpy as np

from cnmd.sonar import Sonar
from cnmd.space import Array, Vector, compose

_RANGE_NOISE_M, _RANGE_NOISE_SHARE = 0.015, 0.01
"""A cheap sonar's own noise, its half-inch steps, and walls that are not quite flat."""
_NEAREST_M, _FARTHEST_M = 0.01, 6.0
"""Beyond that an arc is too long to say where anything is."""
_MOST_REFLECTORS = 12
"""The nearest of a sweep, if the robot has fewer sonars than this."""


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
    spreads: Vector
    """Of a reflector's bearing, which is its mount's. It is 0 for the echo of a cone."""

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
        self.turning = Table()
        """The sum of the squares of each step's turns, by which its heading errs."""
        self.width = max(len(sonar), _MOST_REFLECTORS)
        self.mounts = Table(self.width, 3)
        """Where each sonar was when it fired, in the scan's frame."""
        self.ranges = Table(self.width)
        self.spreads = Table(self.width)
        self.contacts = Table(self.width, 3)
        """See `Landmarks.contacts`."""

    def __len__(self) -> int:
        return len(self.steps.rows)

    def append(self, step: Vector, doubt: Vector, mounts: Vector, ranges: Vector) -> None:
        self.steps.append(step)
        self.doubts.append(doubt)
        self.turning.append(step[2] * step[2])
        for table in self.mounts, self.ranges, self.spreads, self.contacts:
            table.append(0)
        self.set_echoes(-1, mounts, ranges, np.zeros(len(ranges)))

    def set_echoes(self, scan: int, mounts: Vector, ranges: Vector, spreads: Vector) -> None:
        (nearest, farthest), count = self._limits, min(len(ranges), self.width)
        ranges = np.where((ranges > nearest) & (ranges < farthest), ranges, np.nan)
        self.ranges.rows[scan] = self.contacts.rows[scan] = np.nan
        for table, rows in (self.mounts, mounts), (self.ranges, ranges), (self.spreads, spreads):
            table.rows[scan, :count] = rows[:count]

    def sizes(self, scans: Array) -> Vector:
        """What each step's errors grow with: metres, squared turns, and those about its scan."""
        steps = self.steps.rows[scans]
        return np.column_stack(
            [
                np.hypot(*steps[:, :2].T),
                self.turning.rows[scans],
                (self.turns(scans) ** 2).mean(axis=1),
            ]
        )

    def turns(self, scans: Array) -> Vector:
        """The turns before and after each scan, which blur its heading.

        The newest is taken to go on as it came. A sweep's turns are over before its scans.
        """
        turns = self.steps.rows[np.minimum(scans[:, None] + [0, 1], len(self) - 1), 2]
        return np.asarray(turns * ~self.spreads.rows[scans].any(axis=1, keepdims=True))

    def echoes(self, scans: Array) -> Echoes:
        rows, beams = np.nonzero(np.isfinite(self.ranges.rows[scans]))
        rows = scans[rows]
        tables = self.mounts, self.ranges, self.spreads
        return Echoes(rows, beams, *(table.rows[rows, beams] for table in tables))
