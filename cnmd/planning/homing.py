"""The last centimetres: comparing fresh scans with the goal itself."""

from typing import NamedTuple

import numpy as np

from cnmd.planning.goals import SLACK_M, SLACK_SHARE, is_partial, misses
from cnmd.sonar import Sonar
from cnmd.space import Vector

EXPECTED_OFFSET_M = 0.05  # how far off the map usually leaves the robot
CHECK_SCANS = 3

# Shares of the bearings that may differ. Even at the very spot, a ghost or a lost echo in the
# goal's own scan, and surfaces at the edge of a cone, make one or two of 24 differ.
CERTAIN, ACCEPTABLE = 0.13, 0.26


class Comparison(NamedTuple):
    differing: float
    """The share of the goal's bearings that no fresh scan agrees with."""
    mismatch: float
    """The mean difference of range, in metres, each capped at half a metre."""
    offset: Vector
    """Where the goal lies from here, as far as the ranges that agree can tell."""


def compare(goal: Vector, scans: Vector, sonar: Sonar) -> Comparison:
    """A ghost or a passer-by spoils one scan, so each bearing is judged by its best reading."""
    said = ~np.isnan(goal)
    off = np.nan_to_num(misses(goal, scans, sonar)[:, said], nan=99.0)
    slack = SLACK_M + SLACK_SHARE * np.minimum(goal[said], sonar.max_range)
    best = off[np.abs(off).argmin(axis=0), np.arange(off.shape[1])]
    if is_partial(goal):  # so few bearings must each agree as a rule, not by luck
        best = np.median(off, axis=0)

    # Each range that is too long pulls the robot along its bearing.
    close = (np.abs(off) < (6 if is_partial(goal) else 2)) & np.isfinite(goal[said])
    pull = (off * close).sum(axis=0) / np.maximum(close.sum(axis=0), 1)
    weight = close.any(axis=0) * 9 / slack**2 / (1 + (2 * pull) ** 2 * (not is_partial(goal)))
    axes = np.c_[np.cos(sonar.bearings), np.sin(sonar.bearings)][said]
    normal = (axes.T * weight) @ axes + np.eye(2) / EXPECTED_OFFSET_M**2
    offset = np.linalg.solve(normal, axes.T @ (weight * pull * slack))
    mismatch = np.minimum(np.abs(best) * slack, 0.5).mean()
    return Comparison(float(np.mean(np.abs(best) > 1)), float(mismatch), offset)
