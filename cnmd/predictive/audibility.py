"""Whether the corners of this floor echo. A sharp, smooth one is silent from its diagonal."""

import numpy as np

from cnmd.sonar import Sonar
from cnmd.space import Arrays, Vector

NEAR_M, MISSED_M = 0.9, 0.1
WITNESSES = 3  # units; fewer may be a ghost, or the end of an arc
SILENT_SHARE = 0.03  # of scans; among such corners it is about 0.1, and otherwise under 0.015


class Audibility:
    def __init__(self, stored: Arrays | None = None) -> None:
        self._silent, self._near = map(int, stored["counts"]) if stored else (0, 0)

    def arrays(self) -> Arrays:
        return {"counts": np.array([self._silent, self._near])}

    @property
    def doubtful(self) -> bool:
        """True until many scans have shown that the nearest solid is heard."""
        return self._silent + 1 > SILENT_SHARE * self._near

    def note(self, pose: Vector, sensation: Vector, solid: Vector, sonar: Sonar) -> None:
        gaps = np.hypot(*(solid - pose[:2]).T)
        gaps = np.sort(gaps[gaps < NEAR_M])
        if len(gaps) >= WITNESSES:
            self._near += 1
            x, y, bearings = sonar.mounts.T
            nearest = np.fmin.reduce(sensation + x * np.cos(bearings) + y * np.sin(bearings))
            self._silent += int(nearest > gaps[WITNESSES - 1] + MISSED_M)
