"""What D expects in every direction from every place, so that the whole floor can be searched.

Each place and heading is one of Forssén's channels; the table gives its percept, one byte a beam.
"""

import math
from collections.abc import Callable

import numpy as np
from scipy import ndimage

from cnmd.kernel import kernel
from cnmd.predictive.background import Background
from cnmd.predictive.occupancy import CELL_M, Occupancy
from cnmd.predictive.protocols import PoseDescription
from cnmd.sonar import Sonar
from cnmd.space import Array, Vector

HEADINGS = 72
STRIDE = 4  # floor cells between places
SPACING_M = STRIDE * CELL_M
COVARIANCE = np.diag([0.1, 0.1, 0.07]) ** 2  # of the true pose around its channel
RANGE_STEPS, CHANCE_STEPS = 64, 4  # together they fill a byte
NEAREST_WALL_M = 0.1  # no robot's centre comes nearer
NOISE_M, NOISE_PER_M = 0.09, 0.025  # of a range, from half a channel's spacing and heading
BATCH = 500  # places between heartbeats
SHORTLIST = 8000  # channels kept after a rough vote of the latest scan, to be scored in full
OFF_FLOOR = 10.0  # what an earlier scan costs if it would have been taken off the known floor
OUTLIERS = 0.2  # more than the echo field's, since a channel is only near the true pose
_RING = np.c_[np.zeros((HEADINGS, 2)), np.arange(HEADINGS) * math.tau / HEADINGS]
_CHANCES = np.array([0.1, 0.38, 0.62, 0.92])  # of an echo, for each of the CHANCE_STEPS


class Panorama:
    def __init__(
        self,
        description: PoseDescription,
        floor: Occupancy,
        sonar: Sonar,
        background: Background,
        heartbeat: Callable[[], None],
    ) -> None:
        self._sonar, self._background = sonar, background
        standing = ndimage.binary_dilation(floor.free, iterations=2) & (
            floor.clearance > NEAREST_WALL_M
        )
        rows, columns = np.nonzero(standing[::STRIDE, ::STRIDE])
        self.places = floor.points(rows * STRIDE, columns * STRIDE)
        self._corner = floor.corner + CELL_M / 2
        self._index = np.full(standing[::STRIDE, ::STRIDE].shape, -1, np.int32)
        self._index[rows, columns] = np.arange(len(rows))
        self._codes = np.empty((HEADINGS, len(rows)), np.uint8)
        for start in range(0, len(rows), BATCH):
            places = self.places[start : start + BATCH]
            ranges, chances = description.expect(np.c_[places, np.zeros(len(places))], _RING)
            steps = (ranges / sonar.max_range * RANGE_STEPS).clip(0, RANGE_STEPS - 1).astype(int)
            levels = (chances * CHANCE_STEPS).clip(0, CHANCE_STEPS - 1).astype(int)
            self._codes[:, start : start + BATCH] = (steps * CHANCE_STEPS + levels).T
            heartbeat()
        self._ranges = np.repeat(np.arange(RANGE_STEPS) + 0.5, CHANCE_STEPS)
        self._ranges *= sonar.max_range / RANGE_STEPS
        self._chances = np.tile(_CHANCES, RANGE_STEPS)
        self._turns = np.round(sonar.bearings / math.tau * HEADINGS).astype(np.int64) % HEADINGS
        x, y, bearings = sonar.mounts.T
        self._ahead_of_centre = x * np.cos(bearings) + y * np.sin(bearings)

    def peaks(
        self,
        scans: list[tuple[Vector, Vector]],
        count: int,
        near: Vector | None = None,
        margin: float = math.inf,
    ) -> Vector:
        """The poses that best explain some scans, each given with its offset from the first.

        `near` limits the search to within a metre of any of those points, and `margin` to poses
        whose score is within that of the best.
        """
        tables = np.array([self._table(sensation) for _, sensation in scans])
        if near is None:
            # The scans from one spot vote together, as a ring.
            here = [
                k for k, (at, _) in enumerate(scans) if math.hypot(at[0], at[1]) < SPACING_M / 2
            ]
            turned = [self._turns + round(scans[k][0][2] / math.tau * HEADINGS) for k in here]
            ballots = _ballots(np.concatenate(tables[here]))
            votes = _vote(self._codes, np.concatenate(turned) % HEADINGS, ballots)
            channels = _most_voted(votes.ravel(), max(SHORTLIST, votes.size // 100))
        else:
            gaps = np.abs(self.places[:, None] - near[None, :, :2]).max(axis=2)
            channels = np.flatnonzero(np.tile((gaps < 1.0).any(axis=1), HEADINGS))
        if not len(channels):
            return np.empty((0, 3))
        headings, places = np.divmod(channels, len(self.places))
        poses = np.c_[self.places[places] - self._corner, _RING[headings, 2]]
        offsets = np.array([offset for offset, _ in scans])
        scores = _score(self._codes, self._index, self._turns, poses, offsets, tables)
        best = np.flatnonzero(scores >= scores.max() - margin)
        peaks = _apart(poses[best[np.argsort(-scores[best])]], count)
        return np.asarray(peaks + np.r_[self._corner, 0])

    def expect(self, poses: Vector) -> tuple[Array, Vector, Vector]:
        """Whether each pose is on the known floor; each sonar's range there, and its chance."""
        cells = np.round((poses[:, :2] - self._corner) / SPACING_M).astype(int)
        column, row = cells[:, 0], cells[:, 1]
        rows, columns = len(self._index), len(self._index.T)
        place = self._index[row.clip(0, rows - 1), column.clip(0, columns - 1)]
        heading = np.round(poses[:, 2:] / math.tau * HEADINGS).astype(int)
        codes = self._codes[(heading + self._turns) % HEADINGS, place[:, None]]
        return place >= 0, self._ranges[codes] - self._ahead_of_centre, self._chances[codes]

    def _table(self, sensation: Vector) -> Array:
        """For each beam, the score of its reading under each of the 256 codes."""
        measured = np.minimum(sensation, self._sonar.max_range)[:, None]
        sigma = NOISE_M + NOISE_PER_M * measured
        miss = (measured + self._ahead_of_centre[:, None] - self._ranges) / sigma
        echo = self._chances * np.exp(-0.5 * miss**2) / (2.5 * sigma)
        chance = np.where(measured < self._sonar.max_range, echo, 1 - self._chances)
        ratio = chance / self._background.density(sensation)[:, None]
        scores = np.log((1 - OUTLIERS) * ratio + OUTLIERS)
        return np.where(np.isnan(measured), 0, scores).astype(np.float32)


@kernel
def _ballots(table: Array) -> Array:
    """For each beam a mask, and two runs of masked codes: those that it favours, and favours most.

    Runs can be tested on many channels at once, which a table's entries cannot.
    """
    ballots = np.zeros((len(table), 5), np.uint8)
    for k in range(len(table)):
        silent = table[k, 0] > table[k, CHANCE_STEPS - 1] and table[k, 0] == table[k, CHANCE_STEPS]
        ballots[k, 0] = CHANCE_STEPS - 1 if silent else 255
        for run in range(2):
            first, last = 255, 0
            for code in range(CHANCE_STEPS if silent else 256):
                if table[k, code] > run * 0.9:
                    first, last = min(first, code), code
            ballots[k, 1 + 2 * run], ballots[k, 2 + 2 * run] = first, last
    return ballots


@kernel
def _vote(codes: Array, turns: Array, ballots: Array) -> Array:
    votes = np.zeros(codes.shape, np.uint16)
    for h in range(HEADINGS):
        row = votes[h]
        for k in range(len(turns)):
            line, mask = codes[(h + turns[k]) % HEADINGS], ballots[k, 0]
            low, high, lower, higher = ballots[k, 1], ballots[k, 2], ballots[k, 3], ballots[k, 4]
            for p in range(len(row)):
                code = np.uint8(line[p] & mask)
                wide, narrow = (code >= low) & (code <= high), (code >= lower) & (code <= higher)
                row[p] += np.uint16(2 * wide + narrow)
    return votes


@kernel
def _most_voted(votes: Array, count: int) -> Array:
    """The `count` best channels. Ties, of which an empty hall is full, are thinned evenly."""
    most = 0
    for c in range(len(votes)):
        most = max(most, votes[c])
    tally = np.zeros(most + 1, np.int64)
    for c in range(len(votes)):
        tally[votes[c]] += 1
    least, room = most, count
    while least > 0 and tally[least] < room:
        least, room = least - 1, room - tally[least]
    kept, found, owed = np.empty(count, np.int64), 0, 0
    for c in range(len(votes)):
        if votes[c] >= least:
            owed += room if votes[c] == least else tally[least]
            if owed >= tally[least] and found < count:
                kept[found], found, owed = c, found + 1, owed - tally[least]
    return kept[:found]


@kernel
def _score(
    codes: Array, index: Array, turns: Array, poses: Vector, offsets: Vector, tables: Array
) -> Vector:
    """The score of all the scans, for poses measured from the first place of `index`."""
    scores = np.zeros(len(poses))
    for p in range(len(poses)):
        cos, sin = math.cos(poses[p, 2]), math.sin(poses[p, 2])
        for s in range(len(offsets)):
            column = round((poses[p, 0] + cos * offsets[s, 0] - sin * offsets[s, 1]) / SPACING_M)
            row = round((poses[p, 1] + sin * offsets[s, 0] + cos * offsets[s, 1]) / SPACING_M)
            inside = 0 <= row < index.shape[0] and 0 <= column < index.shape[1]
            place = index[row, column] if inside else -1
            if place < 0:
                scores[p] -= OFF_FLOOR
                continue
            heading = round((poses[p, 2] + offsets[s, 2]) / math.tau * HEADINGS) % HEADINGS
            score = 0.0
            for k in range(len(turns)):
                turned = heading + turns[k]
                score += tables[s, k, codes[turned - HEADINGS * (turned >= HEADINGS), place]]
            scores[p] += score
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
