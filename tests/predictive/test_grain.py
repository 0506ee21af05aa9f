import math

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.bench import ROUND
from cnmd.predictive.floor import SQUARE, Floor
from cnmd.predictive.grain import credence
from cnmd.space import wrap

SONAR = ROUND.ring
NOTHING = np.empty((0, 2))


def corridor(turned):
    """A drive between smooth walls 0.8 m to each side, which echo within 20 degrees."""
    along = np.linspace(-2, 2, 9)
    poses = np.c_[along * math.cos(turned), along * math.sin(turned), turned + along]
    facing = np.abs(np.sin(poses[:, 2:] + SONAR.bearings - turned))
    return poses, np.where(facing > math.cos(math.radians(20)), 0.8, np.inf)


@given(st.floats(-3.1, 3.1))
def test_the_grain_is_that_of_the_walls_however_the_map_lies(turned):
    poses, sensations = corridor(turned)
    slant, boxed = credence(SONAR.bearings, poses, sensations)
    courses = poses[:, 2:] + SONAR.bearings - turned
    assert np.abs(wrap(4 * (slant - courses))).max() / 4 < math.radians(3)
    diagonal = np.abs(np.abs(np.sin(courses)) - 0.7) < 0.1
    assert (np.abs(boxed * np.sin(courses))[diagonal] < 0.9).all()


def test_a_round_room_has_no_grain():
    slant, boxed = credence(SONAR.bearings, np.zeros((5, 3)), np.ones((5, len(SONAR))))
    assert np.isnan(slant).all()
    assert np.isinf(boxed).all()


def test_floor_behind_a_smooth_wall_is_seen_but_unproven():
    floor = Floor(SONAR, *corridor(0.0), NOTHING)
    behind, ahead = np.array([0.0, 1.25]), np.array([3.5, 0.0])
    assert floor.marks[floor.cells(behind)]
    assert not floor.marks[floor.cells(behind)] & SQUARE
    assert np.hypot(*(floor.unproven(behind, 0.5) - behind).T).min() < 0.1
    assert not len(floor.unproven(ahead, 0.1))
