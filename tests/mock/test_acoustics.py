import math
from dataclasses import replace

import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st

from cnmd.mock import home
from cnmd.mock.building import Circle, Piece, build, polygon
from cnmd.mock.ground import Ground
from cnmd.mock.physics import POLAROID, Physics, Ranger
from cnmd.plan import FloorPlan
from cnmd.robot.profile import load_profile

FIELD = build([shapely.box(0.5, 0.5, 12, 12)])
HC_SR04 = Ranger.drawn("hc-sr04", np.random.default_rng(0))
DEGREES = np.arange(-180, 180)
LEG = Circle(7, 6, 0.025)


def sweep(at, *pieces, plan=FIELD, reach=4.0, **physics):
    """The range at each whole degree."""
    ground = Ground(plan.holding(pieces) if pieces else plan, Physics(**physics), 0.0)
    sonars = np.c_[np.tile(at, (len(DEGREES), 1)), np.radians(DEGREES)]
    return ground.echoes(sonars, reach)


def half_width(ranges):
    return np.isfinite(ranges).sum() / 2


def test_a_wall_answers_from_its_foot_and_only_near_its_normal():
    ranges = sweep((11, 6))
    np.testing.assert_allclose(ranges[np.isfinite(ranges)], 1.0)
    assert 20 <= half_width(ranges) <= 30
    assert np.abs(DEGREES[np.isfinite(ranges)]).max() <= 30


def test_a_weaker_reflector_is_heard_over_a_narrower_angle():
    leg = sweep((6, 6), Piece(LEG.outline, "hard", (LEG,)))
    edge = sweep((6, 6), Piece(polygon(7 + 6j + np.array([0, 1 - 1j, 2, 1 + 1j]))), reach=1.5)
    assert (leg[180], edge[180]) == pytest.approx((0.975, 1.0), abs=0.002)
    assert 3 < half_width(edge) < half_width(leg) < half_width(sweep((11, 6)))


def test_an_hc_sr04_hears_a_wall_widely_when_near_and_no_edge():
    assert 29 <= half_width(sweep((11, 6), ranger=HC_SR04)) <= 46
    assert 12 <= half_width(sweep((9, 6), ranger=HC_SR04)) <= 30
    assert np.isinf(sweep((7, 6), ranger=HC_SR04, reach=5.4)).all()
    diamond = Piece(polygon(7 + 6j + np.array([0, 1 - 1j, 2, 1 + 1j])))
    assert np.isinf(sweep((6, 6), diamond, ranger=HC_SR04)).all()


def test_a_rough_face_answers_at_a_slant_and_a_soft_one_less():
    slab = shapely.box(7, 3, 7.5, 9)
    hard, rough, soft = (sweep((6, 6), Piece(slab, kind)) for kind in ("hard", "rough", "soft"))
    assert np.isinf(hard[180 + 45])
    assert 1.1 < rough[180 + 45] < math.sqrt(2)
    assert half_width(hard) < half_width(soft) <= half_width(rough)
    quiet = sweep((4, 6), Piece(slab, "soft"), ranger=HC_SR04, reach=3.4)
    assert np.isinf(quiet).all()


def test_a_corner_answers_from_its_apex_and_a_mirror_path_reads_long():
    assert sweep((10, 11))[180 + 27] == pytest.approx(math.sqrt(5), abs=0.002)
    # By the east wall to a board that faces the sonar's image at 45 degrees.
    board = Piece(polygon(10.5 + 8.5j + np.array([-0.3 - 0.3j, 0.3 + 0.3j, 0.25 + 0.35j])))
    assert sweep((11, 6), board)[180 + 45] == pytest.approx(2.5 * math.sqrt(2), abs=0.002)


def test_a_thing_behind_another_is_not_heard():
    screen = Piece(polygon(11.4 + 6j + np.array([-0.4 - 0.4j, 0.4 + 0.4j, 0.42 + 0.38j])))
    assert not np.isclose(sweep((10, 6), screen), 2.0, atol=0.01).any()


def test_a_curved_wall_answers_along_its_radius():
    circle = Circle(4, 4, 1.5)
    ranges = sweep((4.3, 4.4), plan=build([circle.outline], curves=[circle]))
    assert (ranges[180 + 53], ranges[53]) == pytest.approx((1.0, 2.0), abs=0.003)
    assert np.isinf(ranges[180 - 37])


def test_a_faint_echo_trips_late_and_warm_air_reads_short():
    ranges = sweep((11, 6), late_m=0.05)
    assert ranges[180] < 1.001
    assert 1.03 < ranges[np.isfinite(ranges)].max() <= 1.05
    assert Physics(air_c=38).range_scale(0) == pytest.approx(343.2 / 353.6, abs=0.001)


def test_crosstalk_gives_a_sonar_the_nearer_echo_of_the_one_before():
    sonar, echoes = load_profile("hero2000").ring, np.array([1.016, np.inf, 0.508, 2.032])
    heard = Physics(crosstalk=1.0).measured(echoes, sonar, np.random.default_rng(0))
    np.testing.assert_allclose(heard, [1.016, 1.016, 0.508, 0.508])


def test_a_slanted_wall_in_a_picture_is_as_smooth_as_the_real_one():
    room = build([polygon(4 + 4j + np.exp(0.4j) * np.array([-2 - 2j, 2 - 2j, 2 + 2j, -2 + 2j]))])
    exact = sweep((4.5, 4), plan=room, reach=2.0)
    traced = sweep((4.5, 4), plan=FloorPlan(room.cells, room.resolution, room.origin), reach=2.0)
    assert np.isclose(exact, traced, atol=0.03).mean() > 0.95


@settings(max_examples=10)
@given(st.integers(0, 1000))
def test_no_echo_is_nearer_than_the_nearest_thing_and_a_keener_ranger_hears_no_less(seed):
    plan = home(seed)
    ground, keen = (
        Ground(plan, Physics(replace(POLAROID, threshold_db=db)), 0.0) for db in (-40, -50)
    )
    places = ground.centres(np.flatnonzero(ground.reachable(0.2))[::997])
    sonars = np.c_[places, np.arange(len(places))]
    ranges = ground.echoes(sonars, 4.0)
    assert (ranges >= ground.clearance(places) - 0.03).all()
    assert (keen.echoes(sonars, 4.0) <= ranges).all()
