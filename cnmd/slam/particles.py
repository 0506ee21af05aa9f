"""A Rao-Blackwellised particle filter (FastSLAM) on reflectors.

A few reflectors with vague bearings cannot tell at once which landmarks they came from, and least
squares would confirm its first guess. Each particle is one guess at the path, with its own map.
"""

import math

import numpy as np

from cnmd.kernel import kernel
from cnmd.slam.calibration import ACROSS, ALONG, DRIFT, HEADING, SCALE, TURN_SCALE, Calibration
from cnmd.slam.right_angles import find_axes
from cnmd.slam.scans import Scans
from cnmd.space import Array, Vector, compose

X, Y, HITS, LOW, HIGH, AGE, SHAPES = range(7)
"""A landmark is a row: where it was first heard from; how often since; its extent to either side
of there; the keyframes since it was last heard; and a Kalman filter for each shape it may have."""
WALL, SQUARE_WALL, POINT = range(3)
CHANCE, DEPTH, NORMAL, DD, DN, NN, COS, SIN, _FILTER = range(9)
"""A filter: the shape's chance; the range and direction from that first place; their covariance."""

_PARTICLES = 1000
_LAG = 200
"""Keyframes, after which the particles share one ancestor and the path is settled."""
_MOST_LANDMARKS, _FORGOTTEN = 400, 15
"""A landmark that was heard only once is dropped after so many keyframes."""
_NEW = 0.15
"""The density of reflectors that are no known landmark's, by metre and radian."""
_WALL_GAP_M = 0.5
"""A wall's chance of going on falls by 1 / e in this."""
_SHARES = 0.25, 0.4, 0.35
"""Of each shape, among new landmarks."""
_SQUARE_RAD = 0.02
_TEMPER = 0.85
"""Less than 1, since a landmark's errors repeat from spot to spot."""
_WANDER_M, _WANDER_RAD = 0.004, 0.004
"""Added to a landmark's doubt each time it is heard, since no wall is quite flat."""
_NOISE_FACTORS, _NOISE_WALK = (0.45, 1.0), 0.03
"""Each particle has its own guess at the wheels' noise, over that of middling wheels."""
_START_SPREAD = 0.05
"""Metres and radians, of a start on a stored map."""
_TERMS = [SCALE, TURN_SCALE, DRIFT]


class Particles:
    def __init__(self, scans: Scans, calibration: Calibration, poses: Vector) -> None:
        """`poses` are those of any stored scans, and then of the first keyframe."""
        self._scans, self._calibration = scans, calibration
        self._rng = np.random.default_rng(0)
        self._paths = np.zeros((1, 1, 3))
        self._maps = np.zeros((1, 32, SHAPES + 3 * _FILTER), "f4")
        self._counts, self._weights = np.zeros(1, int), np.zeros(_PARTICLES)
        self._terms = np.zeros((_PARTICLES, 3))
        self._covariance = np.linalg.inv(calibration.information)[np.ix_(_TERMS, _TERMS)]
        self._factors = np.geomspace(*_NOISE_FACTORS, _PARTICLES)
        self._axis = math.nan
        for scan, pose in enumerate(poses[:-1]):
            self._paths[0, 0] = pose[:3]
            if np.isfinite(scans.ranges.rows[scan]).any():
                self._hear(scan, True)
                self._find_axis(0)
        self._paths = np.tile(poses[-1, :3], (_PARTICLES, 1, 1))
        if len(poses) > 1:
            self._paths += self._rng.normal(0, _START_SPREAD, self._paths.shape)
        self._maps = self._maps.repeat(_PARTICLES, axis=0)
        self._counts = self._counts.repeat(_PARTICLES)

    def advance(self, poses: Vector) -> None:
        """Learn from the keyframe before the newest, whose sweep is over; then follow the step."""
        newest = len(self._scans) - 1
        self._weights += self._hear(newest - 1, True)
        self._find_axis(int(self._weights.argmax()))
        self._resample()
        self._move(newest)
        shares = _shares(self._weights + self._hear(newest, False))
        self._calibration.terms[_TERMS] = shares @ self._terms
        self._calibration.noise_factor = float(shares @ self._factors)
        poses[1 - self._paths.shape[1] :, :3] = np.tensordot(shares, self._paths[:, 1:], 1)

    def _hear(self, scan: int, learn: bool) -> Vector:
        echoes = self._scans.echoes(np.array([scan]))
        room = self._maps.shape[1]
        if room < min(self._counts.max() + len(echoes.ranges), _MOST_LANDMARKS):
            self._maps = np.pad(self._maps, ((0, 0), (0, 32), (0, 0)))
        sonars = compose(
            self._paths[:, -1].repeat(len(echoes.ranges), axis=0),
            np.tile(echoes.mounts, (len(self._paths), 1)),
        ).reshape(len(self._paths), len(echoes.ranges), 3)
        readings = np.column_stack([echoes.ranges, echoes.noise**2, echoes.spreads**2])
        fits = np.zeros(len(self._paths))
        _update(self._maps, self._counts, sonars.copy(), readings, self._axis, learn, fits)
        return _TEMPER * fits

    def _find_axis(self, best: int) -> None:
        rows = self._maps[best, : self._counts[best]]
        walls = rows[(rows[:, SHAPES + POINT * _FILTER] < 0.1) & (rows[:, HITS] > 4)]
        halves = (walls[:, HIGH] - walls[:, LOW]) / 2
        axes, _ = find_axes(np.column_stack([walls[:, :2], walls[:, SHAPES + NORMAL], halves]))
        if len(axes):
            self._axis = float(axes[0])

    def _resample(self) -> None:
        shares = _shares(self._weights)
        if shares @ shares < 2 / _PARTICLES:
            return
        ticks = (np.arange(_PARTICLES) + self._rng.random()) / _PARTICLES
        drawn = np.searchsorted(shares.cumsum()[:-1], ticks)
        # Survivors keep their places, so that only the maps of the others are written.
        dead = np.setdiff1d(np.arange(_PARTICLES), drawn)
        copies = drawn[1:][np.diff(drawn) == 0]
        for table in self._paths, self._maps, self._counts, self._terms, self._factors:
            table[dead] = table[copies]
        self._weights[:] = 0

    def _move(self, scan: int) -> None:
        (ahead, left, turn), rng = self._scans.steps.rows[scan], self._rng
        along, across = _turned(ahead, left, -turn)
        self._factors *= np.exp(_NOISE_WALK * rng.standard_normal(_PARTICLES))
        self._factors = self._factors.clip(_NOISE_FACTORS[0], 2 * _NOISE_FACTORS[1])
        noise = self._calibration.noise(self._scans.sizes(np.array([scan])))[0, :3]
        slopes = np.array([[along, 0, 0], [across, 0, 0], [0, turn, along]])
        # The wheels' terms are a Kalman filter in each particle, and all have the same covariance.
        errors = self._factors[:, None] * noise * rng.standard_t(8, (_PARTICLES, 3))
        errors += rng.multivariate_normal(np.zeros(3), self._covariance, _PARTICLES) @ slopes.T
        steps = [along, across, turn] + self._terms @ slopes.T + errors
        spread = slopes @ self._covariance @ slopes.T + np.diag((self._factors.mean() * noise) ** 2)
        gain = np.linalg.solve(spread, slopes @ self._covariance).T
        self._terms += errors @ gain.T
        self._covariance -= gain @ spread @ gain.T
        doubt = self._scans.doubts.rows[scan, :3]
        if doubt.any():
            # Half the particles take the move as sent, and the rest any part of it.
            parts = rng.random((_PARTICLES, 3)) * rng.integers(2, size=(_PARTICLES, 1))
            steps -= parts * doubt * np.sign([along, across, turn])
        poses = self._paths[:, -1].copy()
        poses[:, 2] += steps[:, HEADING]
        poses[:, :2] += np.transpose(_turned(steps[:, ALONG], steps[:, ACROSS], poses[:, 2]))
        self._paths = np.concatenate([self._paths[:, -_LAG:], poses[:, None]], axis=1)


def _turned(x: Vector, y: Vector, turn: Vector) -> tuple[Vector, Vector]:
    return x * np.cos(turn) - y * np.sin(turn), x * np.sin(turn) + y * np.cos(turn)


def _shares(weights: Vector) -> Vector:
    shares = np.exp(weights - weights.max())
    return np.asarray(shares / shares.sum())


@kernel
def _compare(row: Array, shape: int, sonar: Vector, reading: Vector, learn: bool) -> float:
    """The density of a reading if the landmark has this shape. With `learn`, take it in."""
    at = SHAPES + shape * _FILTER
    nx, ny, depth = row[at + COS], row[at + SIN], row[at + DEPTH]
    dx, dy = sonar[0] - row[X], sonar[1] - row[Y]
    ahead, left = depth - dx * nx - dy * ny, dy * nx - dx * ny
    # The slopes of the range (a, b) and of the bearing (c, d), by depth and by normal.
    distance, aside, a, b, c, d = ahead, 0.0, 1.0, -left, 0.0, 1.0
    if shape == POINT:
        distance = math.sqrt(ahead * ahead + left * left) + 1e-6
        a, c = ahead / distance, left / (distance * distance)
        b, d = -depth * left / distance, depth * a / distance
    dd, dn, nn = row[at + DD] + _WANDER_M**2, row[at + DN], row[at + NN] + _WANDER_RAD**2
    rd, rn, bd, bn = a * dd + b * dn, a * dn + b * nn, c * dd + d * dn, c * dn + d * nn
    rr, rb, bb = a * rd + b * rn + reading[1], c * rd + d * rn, c * bd + d * bn + reading[2]
    far = reading[0] - distance
    if far * far > 16 * rr:
        return 0.0
    if shape == POINT:
        aside = -math.atan2(left, ahead)
        prior = 1 / (1 + aside**4)  # A corner or an edge is heard from one side only.
    else:
        prior = math.exp(-max(row[LOW] - left, left - row[HIGH], 0.0) / _WALL_GAP_M)
    off = (sonar[2] - row[at + NORMAL] - aside + math.pi) % math.tau - math.pi
    # A bearing is now and then far off, so its noise grows with its error.
    stretch = max(1.0, off * off / bb / 3)
    bb, determinant = bb * stretch, rr * bb * stretch - rb * rb
    u, v = (bb * far - rb * off) / determinant, (rr * off - rb * far) / determinant
    if learn:
        row[at + DEPTH] += rd * u + bd * v
        row[at + NORMAL] += rn * u + bn * v
        row[at + COS], row[at + SIN] = math.cos(row[at + NORMAL]), math.sin(row[at + NORMAL])
        row[at + DD] = dd - (bb * rd * rd - 2 * rb * rd * bd + rr * bd * bd) / determinant
        row[at + DN] = dn - (bb * rd * rn - rb * (rd * bn + rn * bd) + rr * bd * bn) / determinant
        row[at + NN] = nn - (bb * rn * rn - 2 * rb * rn * bn + rr * bn * bn) / determinant
        if shape != POINT and row[at + CHANCE] > 0.2:
            row[LOW], row[HIGH] = min(row[LOW], left), max(row[HIGH], left)
    density = math.exp(-(far * u + off * v) / 2) / (math.tau * math.sqrt(determinant) * stretch**2)
    return float(prior * density)


@kernel
def _squareness(sonar: Vector, reading: Vector, axis: float) -> tuple[float, float]:
    """The turn from a reading's bearing to the nearest axis, and that shape's prior weight."""
    if math.isnan(axis):
        return 0.0, 0.0
    skew = (axis - sonar[2] + math.pi / 4) % (math.pi / 2) - math.pi / 4
    density = math.exp(-skew * skew / reading[2] / 2) / math.sqrt(math.tau * reading[2])
    return skew, _SHARES[SQUARE_WALL] * density * math.pi / 2


@kernel
def _begin(row: Array, sonar: Vector, reading: Vector, axis: float) -> None:
    row[:] = 0
    row[X], row[Y], row[HITS] = sonar[0], sonar[1], 1
    skew, square = _squareness(sonar, reading, axis)
    for shape in range(3):
        at, normal, variance, weight = (
            SHAPES + shape * _FILTER,
            sonar[2],
            reading[2],
            _SHARES[shape],
        )
        if shape == SQUARE_WALL:
            normal, variance, weight = normal + skew, _SQUARE_RAD**2, square
        row[at + CHANCE] = weight / (_SHARES[WALL] + _SHARES[POINT] + square)
        row[at + DEPTH], row[at + DD] = reading[0], reading[1]
        row[at + NORMAL], row[at + NN] = normal, variance
        row[at + COS], row[at + SIN] = math.cos(normal), math.sin(normal)


@kernel
def _update(
    maps: Array,
    counts: Array,
    sonars: Vector,
    readings: Vector,
    axis: float,
    learn: bool,
    fits: Vector,
) -> None:
    """Add each particle's log likelihood of the readings to `fits`. With `learn`, map them."""
    for p in range(len(maps)):
        rows, known = maps[p], counts[p]
        for i in range(len(readings)):
            sonar, reading = sonars[p, i], readings[i]
            cos, sin = math.cos(sonar[2]), math.sin(sonar[2])
            new = _NEW * (_SHARES[WALL] + _SHARES[POINT] + _squareness(sonar, reading, axis)[1])
            best, match = 0.0, -1
            for k in range(known):
                nx, ny = rows[k, SHAPES + COS], rows[k, SHAPES + SIN]
                dx, dy = sonar[0] - rows[k, X], sonar[1] - rows[k, Y]
                far = abs(rows[k, SHAPES + DEPTH] - dx * nx - dy * ny - reading[0])
                left = abs(dy * nx - dx * ny)
                # Most are plainly elsewhere, and one that this sweep has heard is taken.
                if nx * cos + ny * sin < 0.4 or far > 0.15 + 0.4 * left or rows[k, AGE] < 0:
                    continue
                if left > rows[k, HIGH] - rows[k, LOW] + 4 * _WALL_GAP_M:
                    continue
                density = 0.0
                for shape in range(3):
                    chance = rows[k, SHAPES + shape * _FILTER]
                    if chance > 1e-3:
                        density += chance * _compare(rows[k], shape, sonar, reading, False)
                density *= rows[k, HITS] / (rows[k, HITS] + 3)
                if density > best:
                    best, match = density, k
            fits[p] += math.log(new + best)
            if not learn:
                continue
            if best > new:
                row, total = rows[match], 0.0
                for shape in range(3):
                    row[SHAPES + shape * _FILTER] *= (
                        _compare(row, shape, sonar, reading, True) + new
                    )
                    total += row[SHAPES + shape * _FILTER]
                row[SHAPES::_FILTER] /= total
                row[HITS], row[AGE] = row[HITS] + 1, -1
            else:
                if counts[p] < len(rows):
                    match, counts[p] = counts[p], counts[p] + 1
                else:
                    match = int(np.argmax(rows[:, AGE] / np.sqrt(rows[:, HITS])))
                _begin(rows[match], sonar, reading, axis)
        if learn:
            for k in range(counts[p] - 1, -1, -1):
                rows[k, AGE] += 1
                if rows[k, HITS] == 1 and rows[k, AGE] > _FORGOTTEN:
                    counts[p] -= 1
                    rows[k] = rows[counts[p]]
