"""How far the robot truly turned and drove, by its sonar alone, against what it was sent."""

from typing import NamedTuple

import numpy as np

from cnmd.sonar import Sonar
from cnmd.space import Array, Move, Vector, compose, wrap

TURN_GAINS = np.linspace(-3, 3, 151)
DRIVE_GAINS = np.r_[np.linspace(-3, 4, 141), np.geomspace(4.1, 120, 110)]
RANGE_SLACK_M, RANGE_SLACK_SHARE = 0.04, 0.04
"""How far two ranges to one surface may differ, with noise and a wide cone."""
FARTHEST_M = 1.2
"""Silence vouches for no more room than this: smooth things are heard late."""


class Trial(NamedTuple):
    before: Vector
    move: Move
    after: Vector


def mismatch(trial: Trial, gains: Vector, sonar: Sonar) -> Vector:
    """For each gain of the turn: the share of echoes after it that none before it explains."""
    before, after = _echoes(trial.before, sonar), _echoes(trial.after, sonar)
    if not (len(before) and len(after)):
        return np.ones(len(gains))
    # As complex numbers, indexed [gain, echo after, echo before].
    turned = np.exp(-1j * gains * trial.move.turn)[:, None, None] * before - trial.move.forward
    seen = after[:, None]
    radial = (abs(turned) - abs(seen)) / (RANGE_SLACK_M + RANGE_SLACK_SHARE * abs(seen))
    across = wrap(np.angle(turned) - np.angle(seen)) / max(sonar.cone, np.pi / len(sonar))
    unexplained: Vector = (1 - np.exp(-(radial**2 + across**2)).max(axis=2)).mean(axis=1)
    return unexplained


def drive_votes(trial: Trial, gains: Vector, bearings: Vector) -> Vector:
    """For each gain of the drive, about how many beams ahead and behind bear it out."""
    telling = _feet(trial.before, bearings) & (np.abs(np.cos(bearings)) > 0.8)
    telling &= np.isfinite(trial.after)
    before, driven = trial.before[telling], gains[:, None] * trial.move.forward
    expected = np.abs(before * np.exp(1j * bearings[telling]) - driven)
    slack = 0.015 + 0.015 * before + 0.1 * np.abs(driven)
    return np.asarray(np.exp(-0.5 * ((trial.after[telling] - expected) / slack) ** 2).sum(axis=1))


def squareness(ranges: Vector, turns: Vector, sonar: Sonar, drive: float) -> Vector:
    """After each turn, about how many beams could measure `drive`. Near ones count for more."""
    feet = _feet(ranges, sonar.bearings)
    bearings = sonar.bearings[feet] - turns[:, None]
    aim = np.cos(bearings[..., None] - sonar.bearings).max(axis=2, initial=-1)
    weights = np.cos(bearings) ** 8 * (aim > np.cos(sonar.cone / 3))
    soon = np.maximum(ranges[feet] - drive * np.cos(bearings), 0.5)
    return np.asarray((weights * (soon < sonar.max_range) / (0.5 + soon / 2) ** 2).sum(axis=1))


def room(ranges: Vector, courses: Vector, sonar: Sonar, radius: float) -> Vector:
    """How far a disc can go on each course, if each echo is a wall that faces it."""
    echoes = _echoes(ranges, sonar)
    slant = np.maximum(np.abs(wrap(courses[:, None] - np.angle(echoes))) - sonar.cone / 2, 0)
    runs = np.maximum(np.abs(echoes) - radius, 0) / np.maximum(np.cos(slant), 1e-9)
    return np.asarray(np.where(slant < np.pi / 2, runs, np.inf).min(axis=1, initial=FARTHEST_M))


def _feet(ranges: Vector, bearings: Vector) -> Array:
    """Only the nearest point of a surface stays put as the robot drives; a slanting echo slides."""
    apart = np.abs(wrap(bearings[:, None] - bearings)) + 9 * np.eye(len(bearings))
    beside = apart < np.clip(1.3 * apart.min(axis=1, keepdims=True), 0.4, 0.9)
    nearer = beside & (ranges < ranges[:, None] - 0.03)
    return np.asarray(np.isfinite(ranges) & ~nearer.any(axis=1))


def _echoes(ranges: Vector, sonar: Sonar) -> Array:
    """Where each echo lies on its beam's axis, as x + iy on the robot."""
    heard = np.isfinite(ranges)
    x, y, _ = compose(sonar.mounts[heard], np.outer(ranges[heard], [1, 0, 0])).T
    return np.asarray(x + 1j * y)
