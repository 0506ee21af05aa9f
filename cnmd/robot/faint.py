"""Edges and legs that have been heard lately. They lie between two beams as often as not."""

import numpy as np

from cnmd.robot import reflectors as heard
from cnmd.robot.reflectors import BEAMS, BOUNDS, RANGE, SPREAD, Sweep
from cnmd.space import Array, Vector

WITHIN_M, VAGUEST_M = 1.6, 0.25
"""Of the robot, and of where the point may lie."""
NEAR_M, AIMED_RAD, MISSES = 0.75, 0.1, 2
"""A beam this near, and aimed this well, hears an edge. What so many miss was a ghost."""
MOST_DRIVEN_M = 2.0
"""By then the wheels have blurred where it is."""


class FaintEchoes:
    def __init__(self) -> None:
        self.points: Array = np.empty(0, complex)
        """Those that the last scan did not hear, in the robot's frame."""
        self._all, self._blur, self._misses = self.points, np.empty(0), np.empty(0)
        self._driven = np.empty(0)

    def observe(self, step: Vector, scan: Sweep, reflectors: Vector) -> None:
        shift = complex(step[0], step[1])
        old, driven = (self._all - shift) * np.exp(-1j * step[2]), self._driven + abs(shift)
        fresh, blur = (
            heard.points(reflectors) @ [1, 1j],
            reflectors[:, RANGE] * reflectors[:, SPREAD],
        )
        # Heard again, it is placed better now; or else the guard has the fresh echo's whole arc.
        again = np.abs(old[:, None] - fresh) < self._blur[:, None] + blur + heard.LATE_M
        again &= np.abs(np.abs(old)[:, None] - np.abs(fresh)) < self._blur[:, None] + heard.LATE_M
        x, y, axes = scan.sonars.T
        local = (old[:, None] - x - 1j * y) * np.exp(-1j * axes)
        passed = (np.abs(local) < NEAR_M) & (scan.ranges > np.abs(local) + heard.LATE_M)
        aimed = np.abs(np.angle(local)) < AIMED_RAD
        # Any scan from near by counts for a little, or a ghost between two beams would stay.
        misses = self._misses + np.maximum((passed & aimed).any(axis=1), passed.any(axis=1) / 2)
        kept = ~again.any(axis=1) & (misses < MISSES) & (driven < MOST_DRIVEN_M)
        faint = (reflectors[:, BEAMS] < 3) & (reflectors[:, BOUNDS] > 0)
        faint &= (reflectors[:, RANGE] < WITHIN_M) & (blur < VAGUEST_M)
        self.points, none = old[kept], np.zeros(int(faint.sum()))
        self._all, self._blur = (
            np.r_[self.points, fresh[faint]],
            np.r_[self._blur[kept], blur[faint]],
        )
        self._misses, self._driven = np.r_[misses[kept], none], np.r_[driven[kept], none]
