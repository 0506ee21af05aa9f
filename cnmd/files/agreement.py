"""Whether the poses explain how the ranges differ from scan to scan. This needs no map.

A recording in other units, or with its sonars listed otherwise, agrees with itself better once
that is undone, which names the mistake.
"""

import math
from collections.abc import Iterator

import numpy as np

from cnmd.files.scans import Recording
from cnmd.space import Array, Vector, between, wrap

APART_M, APART_RAD = 0.25, 0.3
"""Between two scans that are compared: enough to change ranges, too little for wheels to err."""
TOLERANCE_M = 0.05
MOST_COMPARISONS = 400_000
CLEARLY, SIGMAS, LEAST_GAIN = 2.0, 3.5, 0.04
"""A mistake is named if undoing it explains twice the echoes that it spoils, by more than
chance would, and adds this share to those explained."""
LEAST_EXPLAINED = 0.12
"""Of the changed echoes. A reading that explains fewer is no better than a guess."""
ALONG = 0.7

_UNITS = {"feet": 0.3048, "inches": 0.0254, "centimetres": 0.01, "millimetres": 0.001}


def compare(
    before: Vector, after: Vector, steps: Vector, mounts: Vector, cone: float, tolerance: float
) -> tuple[Array, Array]:
    """For each range `after` a step: whether a sonar that faced its echo heard anything `before`,
    and whether one heard it at that place.
    """
    before, after = (np.where(np.isfinite(each), each, math.nan) for each in (before, after))
    places, axes = mounts[:, 0] + 1j * mounts[:, 1], np.exp(1j * mounts[:, 2])
    shift, turn = steps[:, :1] + 1j * steps[:, 1:2], np.exp(1j * steps[:, 2:])
    rays = (shift + turn * (places + axes * after))[:, :, None] - places
    lengths = abs(rays)
    faced = (rays * axes.conj()).real > lengths * math.cos(0.75 * cone)
    miss = abs(lengths - before[:, None])
    return (faced & np.isfinite(miss)).any(axis=2), (faced & (miss < tolerance)).any(axis=2)


def nearby_pairs(poses: Vector, sonars: int, apart: tuple[float, ...]) -> tuple[Array, Array]:
    """Scans along the whole way, each with those some multiples of a short move later."""
    ahead, left, turn = np.diff(poses, axis=0).T
    moved = np.maximum(np.hypot(ahead, left) / APART_M, abs(wrap(turn)) / APART_RAD)
    way = np.r_[0, moved.cumsum()]
    _, first = np.unique(np.floor(3 * way), return_index=True)
    second = np.searchsorted(way, way[first, None] + apart)
    pairs = np.unique(np.c_[first.repeat(len(apart)), second.ravel()], axis=0)
    pairs = some(pairs[pairs[:, 1] < len(poses)], sonars)
    return pairs[:, 0], pairs[:, 1]


def some(pairs: Array, sonars: int) -> Array:
    """As many as can be compared in a moment."""
    return np.random.default_rng(0).permutation(pairs)[: MOST_COMPARISONS // sonars**2 + 1]


class _Changes:
    """The echoes that changed over a short move, with ranges in a unit of so many `metres`."""

    def __init__(self, recording: Recording, metres: float = 1.0) -> None:
        self._pairs = nearby_pairs(recording.poses, len(recording.sonar), (1, 2))
        self._cone = recording.sonar.cone
        ranges = recording.ranges if recording.uncut is None else recording.uncut
        self._before, after = (ranges[scans].clip(max=1e9) * metres for scans in self._pairs)
        # An echo that stays the same, as from a wall alongside, agrees with any move.
        same = abs(after - self._before) < TOLERANCE_M
        self._after = np.where(same | (after >= recording.sonar.max_range), math.nan, after)

    def __len__(self) -> int:
        return int(np.isfinite(self._after).sum())

    def explained(self, poses: Vector, mounts: Vector) -> Array:
        steps = between(*(poses[scans] for scans in self._pairs))
        return compare(self._before, self._after, steps, mounts, self._cone, TOLERANCE_M)[1]


def in_degrees(poses: Vector) -> bool:
    """Radians may pass a whole turn too, but then the robot drives along them, or backs."""
    radians, degrees = (_along(poses, poses[:, 2] * scale, 2) for scale in (1, math.pi / 180))
    return bool(abs(poses[:, 2]).max() > math.tau + 0.01 and degrees > ALONG > radians)


def _along(poses: Vector, headings: Vector, folds: int = 1) -> float:
    """1 if the robot always goes as it heads, or with two `folds` in reverse too; 0 by chance."""
    steps = np.diff(poses[:, 0] + 1j * poses[:, 1])
    along = abs(steps) @ np.cos(folds * (np.angle(steps) - headings[1:]))
    return float(along / max(abs(steps).sum(), 1e-9))


def agreement(recording: Recording) -> float:
    """The share of changed echoes that the poses explain."""
    changes = _Changes(recording)
    explained = changes.explained(recording.poses, recording.sonar.mounts)
    return int(explained.sum()) / max(1, len(changes))


def likely_mistake(recording: Recording, sigmas: float = SIGMAS) -> str | None:
    """The cause and its remedy, if the recording makes clearly better sense read another way."""
    found, most = None, 0
    for mistake, changed, given, other in _trials(recording):
        won, lost = int((other & ~given).sum()), int((given & ~other).sum())
        least = max(most, sigmas * math.sqrt(won + lost), LEAST_GAIN * given.sum())
        if won > CLEARLY * lost and won - lost > least and other.sum() > LEAST_EXPLAINED * changed:
            found, most = mistake, won - lost
    return found


def _trials(recording: Recording) -> Iterator[tuple[str, int, Array, Array]]:
    """Each common mistake, how many echoes changed, and those explained before and once undone."""
    poses, mounts, changes = recording.poses, recording.sonar.mounts, _Changes(recording)
    given = changes.explained(poses, mounts)
    for mistake, *undone in _misplacements(poses, mounts):
        yield mistake, len(changes), given, changes.explained(*undone)
    for unit, metres in _UNITS.items():
        scale, changes = np.array([metres, metres, 1]), _Changes(recording, metres)
        # The recording as given is shrunk too, so that both are held to the same tolerance.
        given = changes.explained(poses * scale, mounts * scale)
        mistake = f"the ranges seem to be in {unit}. Give metres."
        yield mistake, len(changes), given, changes.explained(poses, mounts)


def _misplacements(poses: Vector, mounts: Vector) -> Iterator[tuple[str, Vector, Vector]]:
    if abs(poses[:, 2]).max() > math.tau:
        in_radians = poses * [1, 1, math.pi / 180]
        yield "the headings seem to be in degrees. Give radians.", in_radians, mounts
    negated = poses * [1, 1, -1]
    if _along(poses, negated[:, 2]) > _along(poses, poses[:, 2]):
        yield "the headings seem to grow clockwise. They must grow from x to y.", negated, mounts
    for unit, metres in _UNITS.items():
        yield f"x and y seem to be in {unit}. Give metres.", poses * [metres, metres, 1], mounts
    remedy = "Check their bearings in the profile or transforms: 0 is ahead, and 90 left."
    mirrored = mounts * [1, -1, -1]
    yield f"the sensors seem to be mirrored, left for right. {remedy}", poses, mirrored
    turns = {"backwards": 180, "90 degrees further left": 90, "90 degrees further right": -90}
    for words, turn in turns.items():
        yield f"the sensors seem to face {words}. {remedy}", poses, _turned(mounts, turn)
        yield f"the sensors seem to be in reverse order. {remedy}", poses, _turned(mirrored, turn)


def _turned(mounts: Vector, degrees: float) -> Vector:
    turn = math.radians(degrees)
    places = (mounts[:, 0] + 1j * mounts[:, 1]) * np.exp(1j * turn)
    return np.column_stack([places.real, places.imag, mounts[:, 2] + turn])
