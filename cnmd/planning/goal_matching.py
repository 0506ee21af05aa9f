"""Where a sensation was sensed, judged from scans taken nearby and from no map.

An empirical map places a goal only to a hand's breadth or two, too far off for scans to agree.
"""

from itertools import product

import numpy as np

from cnmd.planning.goals import is_partial
from cnmd.sonar import Sonar
from cnmd.space import Vector, between, compose, wrap

DOUBT = np.array([0.17, 0.17, 0.13])  # of the guess, in metres and radians
RANGE_M, RANGE_SHARE, SHIFT_SHARE = 0.015, 0.015, 0.15  # how far two readings of a surface differ
CHANCE = 0.08  # that a beam disagrees even on the spot
TEMPER = 1.5  # all the looks together count as this many, since they share the goal's own flaws
_HEADINGS = 11
_SHIFTS = np.linspace(-2, 2, 17)
_GRID = np.array(list(product(_SHIFTS, _SHIFTS, np.linspace(-2, 2, _HEADINGS))))


def sight(goal: Vector, looks: list[tuple[Vector, Vector]], guess: Vector, sonar: Sonar) -> Vector:
    """The likeliest pose of `goal` around `guess`, from scans and the poses that they came from."""
    told = np.isfinite(goal) if is_partial(goal) else ~np.isnan(goal)
    wanted, bearings = np.minimum(goal[told], 99), sonar.bearings[told]
    candidates = compose(guess, _GRID * DOUBT)
    scores = np.zeros((len(_GRID) // _HEADINGS, _HEADINGS))
    for pose, ranges in looks:
        ahead, left, turns = between(pose, candidates).T.reshape(3, *scores.shape, 1)
        slack = RANGE_M + RANGE_SHARE * wanted + SHIFT_SHARE * np.hypot(ahead, left)
        off = wrap((turns[0] + bearings)[..., None] - sonar.bearings)
        agreement = np.zeros_like(slack)
        # Each of the goal's beams is compared with the two of the look's that are nearest it.
        for beam in np.moveaxis(np.argsort(np.abs(off))[..., :2], 2, 0):
            apart = np.take_along_axis(off, beam[..., None], axis=2)[..., 0]
            way = sonar.bearings[beam] + apart / 2
            moved = ranges[beam] - ahead * np.cos(way) - left * np.sin(way)
            off_by = np.fmin(np.abs(np.minimum(moved, 99) - wanted) / slack, 6)
            overlap = np.maximum(1 - np.abs(apart) / (1.5 * sonar.cone), 0)
            agreement += np.exp(-0.5 * off_by**2) * overlap**2
        scores += np.log(CHANCE + agreement).sum(axis=2)
    odds = TEMPER * scores.ravel() / len(looks) - (_GRID**2).sum(axis=1) / 2
    return compose(guess, np.average(_GRID, axis=0, weights=np.exp(odds - odds.max())) * DOUBT)
