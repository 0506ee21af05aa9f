"""What a sonar reads at an arbitrary place of this floor: the yardstick of every score."""

import numpy as np

from cnmd.kernel import kernel
from cnmd.sonar import Sonar
from cnmd.space import Vector

BINS = 12  # coarse, so that one room's scans fill them all
_LEAST_SHARE = 0.03  # keeps one rare reading from outweighing the rest of a scan
_PRIOR = np.r_[np.full(BINS, 20.0), 60.0]  # even ranges, and a fifth of the beams silent


class Background:
    def __init__(self, sonar: Sonar, counts: Vector | None = None) -> None:
        self._max_range = sonar.max_range
        self.counts = _PRIOR.copy() if counts is None else np.array(counts, np.float64)
        """Readings by range; the last bin is no echo."""

    def learn(self, sensation: Vector) -> None:
        said = sensation[~np.isnan(sensation)]
        np.add.at(self.counts, (np.minimum(said / self._max_range, 1) * BINS).astype(int), 1)

    def density(self, sensation: Vector) -> Vector:
        """For each bearing, the density of its range, or the chance of no echo."""
        return _density(self.counts, np.ascontiguousarray(sensation), self._max_range)


@kernel
def _density(counts: Vector, sensation: Vector, max_range: float) -> Vector:
    total = 0.0
    for count in counts:
        total += count
    density = np.empty(len(sensation))
    for k in range(len(sensation)):
        echo = sensation[k] < max_range
        share = counts[int(sensation[k] / max_range * BINS) if echo else BINS] / total
        density[k] = max(share, _LEAST_SHARE) * (BINS / max_range if echo else 1.0)
    return density
