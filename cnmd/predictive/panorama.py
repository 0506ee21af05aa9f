"""What D expects in every direction from every place, so that the whole floor can be searched.

Each place and heading is one of Forssén's channels; the table gives its percept, one byte a beam.
"""

import math
from collections.abc import Callable

import numpy as np

from cnmd.kernel import kernel
from cnmd.predictive.background import Background
from cnmd.predictive.floor import CELL_M, SEEN, Floor
from cnmd.predictive.protocols import PoseDescription
from cnmd.sonar import Sonar
from cnmd.space import Array, Vector, compose

HEADINGS = 72
STRIDE = 2  # floor cells between places
SPACING_M = STRIDE * CELL_M
COVARIANCE = np.diag([0.1, 0.1, 0.07]) ** 2  # of the true pose around its channel
RANGE_STEPS, CHANCE_STEPS = 64, 4
NEAREST_WALL_M = 0.15
SHORTLIST = 6000  # channels kept after the latest scan, to be scored on the earlier ones
OUTLIERS = 0.2  # more than the echo field's, since a channel is only near the true pose
_ALL_ROUND = np.c_[np.zeros((HEADINGS, 2)), np.arange(HEADINGS) * math.tau / HEADINGS]
_CHANCES = np.array([0.1, 0.38, 0.62, 0.92])


class Panorama:
    def __init__(
        self,
        description: PoseDescription,
        floor: Floor,
        sonar: Sonar,
        background: Background,
        heartbeat: Callable[[], None],
    ) -> None:
        self._sonar, self._background = sonar, background
        standing = floor.marked(SEEN) & (floor.clearance > NEAREST_WALL_M)
        rows, columns = np.nonzero(standing[::STRIDE, ::STRIDE])
        self.places = floor.points(rows * STRIDE, columns * STRIDE)
        self._corner = floor.corner + CELL_M / 2
        self._index = np.full(standing[::STRIDE, ::STRIDE].shape, -1, np.int32)
        self._index[rows, columns] = np.arange(len(rows))
        self._codes = np.empty((len(rows), HEADINGS), np.uint8)
        for start in range(0, len(rows), 500):
            places = self.places[start : start + 500]
            ranges, chances = description.expect(np.c_[places, np.zeros(len(places))], _ALL_ROUND)
            steps = (ranges / sonar.max_range * RANGE_STEPS).clip(0, RANGE_STEPS - 1).astype(int)
            levels = (chances * CHANCE_STEPS).clip(0, CHANCE_STEPS - 1).astype(int)
            self._codes[start : start + 500] = steps * CHANCE_STEPS + levels
            heartbeat()
        self._ranges = np.repeat(np.arange(RANGE_STEPS) + 0.5, CHANCE_STEPS)
        self._ranges *= sonar.max_range / RANGE_STEPS
        self._chances = np.tile(_CHANCES, RANGE_STEPS)
        self._turns = np.round(sonar.bearings / math.tau * HEADINGS).astype(np.int64) % HEADINGS
        x, y, bearings = sonar.mounts.T
        self._ahead_of_centre = x * np.cos(bearings) + y * np.sin(bearings)

    @property
    def channels(self) -> int:
        return self._codes.size

    def peaks(
        self, scans: list[tuple[Vector, Vector]], count: int, near: Vector | None = None
    ) -> Vector:
        """The poses that best explain some scans, each given with its offset from the first.

        `near` limits the search to within a metre of any of those points.
        """
        places = np.arange(len(self.places))
        if near is not None:
            gaps = np.abs(self.places[:, None] - near[None, :, :2]).max(axis=2)
            places = places[(gaps < 1.0).any(axis=1)]
        if not len(places):
            return np.empty((0, 3))
        scores = _score_all(self._codes, places, self._turns, self._table(scans[0][1])).ravel()
        # A sample's quantile spares sorting millions of channels.
        share = min(1.0, SHORTLIST / len(scores))
        best = np.flatnonzero(scores >= np.quantile(scores[::37], 1 - share))
        best = best[:: len(best) // (4 * SHORTLIST) + 1]  # an empty hall ties everywhere
        poses = np.c_[self.places[places[best // HEADINGS]], _ALL_ROUND[best % HEADINGS, 2]]
        scores = scores[best]
        for offset, sensation in scans[1:]:
            known, codes = self._codes_at(compose(poses, offset))
            table = self._table(sensation)
            scores += np.where(known, table[np.arange(len(table)), codes].sum(axis=1), -10.0)
        return _apart(np.ascontiguousarray(poses[np.argsort(-scores)]), count)

    def expect(self, poses: Vector) -> tuple[Array, Vector, Vector]:
        """Whether each pose is on the known floor; each sonar's range there, and its chance."""
        known, codes = self._codes_at(poses)
        return known, self._ranges[codes] - self._ahead_of_centre, self._chances[codes]

    def _codes_at(self, poses: Vector) -> tuple[Array, Array]:
        column, row = np.round((poses[:, :2] - self._corner) / SPACING_M).astype(int).T
        rows, columns = self._index.shape
        place = self._index[row.clip(0, rows - 1), column.clip(0, columns - 1)]
        heading = np.round(poses[:, 2:] / math.tau * HEADINGS).astype(int)
        return place >= 0, self._codes[place[:, None], (heading + self._turns) % HEADINGS]

    def _table(self, sensation: Vector) -> Array:
        """For each beam, the score of its reading under each of the 256 codes."""
        measured = np.minimum(sensation, self._sonar.max_range)[:, None]
        sigma = 0.09 + 0.025 * measured
        miss = (measured + self._ahead_of_centre[:, None] - self._ranges) / sigma
        echo = self._chances * np.exp(-0.5 * miss**2) / (2.5 * sigma)
        chance = np.where(measured < self._sonar.max_range, echo, 1 - self._chances)
        ratio = chance / self._background.density(sensation)[:, None]
        scores = np.log((1 - OUTLIERS) * ratio + OUTLIERS)
        return np.where(np.isnan(measured), 0, scores).astype(np.float32)


@kernel
def _score_all(codes: Array, places: Array, turns: Array, table: Array) -> Array:
    scores = np.zeros((len(places), HEADINGS), np.float32)
    twice = np.empty(2 * HEADINGS, np.uint8)
    for p in range(len(places)):
        for h in range(HEADINGS):
            twice[h] = twice[h + HEADINGS] = codes[places[p], h]
        row = scores[p]
        for k in range(len(turns)):
            shifted, lookup = twice[turns[k] :], table[k]
            for h in range(HEADINGS):
                row[h] += lookup[shifted[h]]
    return scores


@kernel
def _apart(poses: Vector, count: int) -> Vector:
    """The first `count` poses that are not beside an earlier one."""
    kept, found = np.empty((count, 3)), 0
    for p in range(len(poses)):
        alone = found < count
        for q in range(found if alone else 0):
            gap = max(abs(poses[p, 0] - kept[q, 0]), abs(poses[p, 1] - kept[q, 1]))
            if gap < 1.5 * SPACING_M and math.cos(poses[p, 2] - kept[q, 2]) > 0.97:
                alone = False
                break
        if alone:
            for i in range(3):
                kept[found, i] = poses[p, i]
            found += 1
    return kept[:found]
