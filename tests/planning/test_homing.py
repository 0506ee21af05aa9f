import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.bench import ROUND
from cnmd.mock import World, room
from cnmd.planning import homing
from cnmd.space import compose

SONAR = ROUND.ring
WORLD = World(room(1), ROUND, 1)
readings = st.one_of(st.floats(0.1, 3.1), st.just(np.inf))
sensations = st.lists(readings, min_size=24, max_size=24).map(np.array)


@settings(max_examples=40)
@given(sensations, sensations)
def test_one_spoilt_scan_in_three_never_denies_an_arrival(goal, spoilt):
    assert homing.compare(goal, np.array([goal, spoilt, goal]), SONAR).differing == 0


def test_one_lost_echo_does_not_pass_for_open_floor():
    goal, wall = np.full(24, np.inf), np.full(24, 1.0)
    assert homing.compare(goal, np.array([wall, goal, wall]), SONAR).differing == 1


def test_the_offset_and_the_turn_point_at_the_goal():
    rng, step, guesses = np.random.default_rng(0), np.array([0.04, -0.03, 0.07]), []
    for _ in range(20):
        here = WORLD.random_pose(rng)
        scans = np.array([WORLD.expected(here)] * 3)
        comparison = homing.compare(WORLD.expected(compose(here, step)), scans, SONAR)
        guesses.append([*comparison.offset, comparison.turn])
    assert np.mean(guesses, axis=0) == pytest.approx(step, rel=0.6)


def test_a_noisier_sonar_is_allowed_more():
    quiet = np.full((3, 24), 1.0)
    noisy = quiet.copy()
    noisy[0, :3] = noisy[1, 5:7] = np.inf
    calm, rough = (homing.compare(quiet[0], scans, SONAR).chance for scans in (quiet, noisy))
    assert calm < 0.15 < rough


def test_an_echo_that_the_goal_lost_is_excused_but_a_gap_is_not():
    here = np.linspace(1.0, 1.2, 24)
    lost, gap = here.copy(), here.copy()
    lost[5] = gap[5:8] = np.inf
    scans = np.array([here] * 3)
    assert homing.compare(lost, scans, SONAR).unlike == 0
    assert homing.compare(gap, scans, SONAR).unlike == 3 / 24
