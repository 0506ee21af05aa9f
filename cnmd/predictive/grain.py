"""Which way the walls run around each scan, and so which of its pulses can be believed.

A smooth wall lets a slanting pulse glance off, and then looks like open floor. No wall hides from
a pulse that meets it squarely.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from cnmd.space import Array, Vector, wrap

FOOT_RAD = 0.45  # an echo that is the nearest within this angle comes from the foot of a wall
LEVEL_M, LEVEL_SHARE = 0.01, 0.02  # beams that meet one foot differ by less
NEAR_M = 2.0  # farther echoes have often bounced
NEIGHBOUR_SCANS = 41  # that share one grain
LEAST_COHERENCE = 0.07  # round or skewed walls have no grain
FACING_RAD = 0.3
DOORWAY_M = 1.15


class Credence(NamedTuple):
    """A row for each scan, and a column for each beam."""

    slant: Vector
    """How far to the left of square it ran. Where the walls have no grain, nan."""
    boxed: Vector
    """How far it can go inside the four walls that the square beams hear."""


def credence(bearings: Vector, poses: Vector, sensations: Vector) -> Credence:
    courses = poses[:, 2:] + bearings
    grain, grained = _grain(bearings, courses, sensations)
    slants = np.abs(wrap(courses - grain - np.arange(4)[:, None, None] * math.pi / 2))
    facing = np.where(grained & (slants < FACING_RAD), sensations, np.inf)
    walls = np.fmin.reduce(facing, axis=2, keepdims=True)
    walls[walls + np.roll(walls, 2, axis=0) < DOORWAY_M] = np.inf  # jambs, with no walls beyond
    boxed = np.fmin.reduce(walls / np.maximum(np.cos(slants), 1e-3))
    return Credence(np.where(grained, wrap(4 * (courses - grain)) / 4, np.nan), boxed)


def _grain(bearings: Vector, courses: Vector, sensations: Vector) -> tuple[Vector, Array]:
    """A column of the directions of some wall, and one of whether the others agree with it."""
    nearest = sensations.copy()
    for beam, beside in enumerate(np.cos(bearings[:, None] - bearings) > math.cos(FOOT_RAD)):
        nearest[:, beam] = np.fmin.reduce(sensations[:, beside], axis=1)
    feet = sensations < np.minimum(nearest * (1 + LEVEL_SHARE) + LEVEL_M, NEAR_M)
    # Four times the angle is the same for all four walls of a room.
    votes = ndimage.uniform_filter1d((np.exp(4j * courses) * feet).sum(axis=1), NEIGHBOUR_SCANS)
    voters = ndimage.uniform_filter1d(feet.sum(axis=1, dtype=float), NEIGHBOUR_SCANS)
    return np.angle(votes)[:, None] / 4, (np.abs(votes) > LEAST_COHERENCE * voters)[:, None]
