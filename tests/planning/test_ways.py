import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.bench import ROUND
from cnmd.planning import ways, zones
from cnmd.predictive.floor import Floor
from cnmd.space import between, compose

NOTHING = np.empty((0, 2))
WEST, EAST = np.array([-2.0, 1.5, 0.0]), np.array([2.0, 1.5, 0.0])
poses = st.tuples(st.floats(-50, 50), st.floats(-50, 50), st.floats(-3.1, 3.1)).map(np.array)


def floor_with(solid):
    places = np.array([[x, y, 0.0] for x in (-3, -2, -1, 1, 2, 3) for y in range(-2, 3)])
    return Floor(ROUND.ring, places, np.full((len(places), 24), np.inf), solid)


def wall(door):
    """Along x = 0, with a door of this width at the origin."""
    half = np.arange(door / 2, 8, 0.04)
    return np.c_[np.zeros(2 * len(half)), np.r_[half, -half]]


def way(solid, start=WEST, fence=NOTHING):
    floor = floor_with(solid)
    flood = ways.toward(floor, ways.known_prices(floor, 0.29, NOTHING, fence, start), EAST, start)
    return flood and flood.path(start)


def test_across_open_floor_the_way_is_straight():
    assert ways.length(way(NOTHING)) == pytest.approx(4.0, abs=0.1)


def test_the_way_goes_through_the_middle_of_a_door():
    path = way(wall(0.8))
    assert np.abs(path[np.abs(path[:, 0]) < 0.15, 1]).max() < 0.11


def test_a_gap_narrower_than_the_robot_is_no_way():
    assert way(wall(0.45)) is None


def test_where_the_robot_has_driven_there_is_a_way_whatever_the_map_says():
    track = np.c_[np.arange(-2.25, 2.3, 0.5), np.zeros((10, 2))]
    floor = Floor(ROUND.ring, track, np.full((10, 24), np.inf), wall(0.3))
    price = ways.known_prices(floor, 0.29, NOTHING, NOTHING, track[0])
    assert ways.toward(floor, price, track[-1], track[0]) is not None


def test_a_keep_out_line_shuts_a_door():
    line = zones.fence({"stairs": np.array([[0.0, -1.0], [0.0, 1.0]])})
    assert way(wall(1.0), fence=line) is None


def test_there_is_a_way_out_from_too_near_a_wall():
    assert way(wall(1.0), start=np.array([-0.2, 2.0, 0.0])) is not None


def test_a_polygon_has_an_inside_and_a_line_has_none():
    square = np.array([[0.0, 0], [2, 0], [2, 2], [0, 2]])
    assert zones.containing({"line": square[:2], "well": square}, np.array([1.0, 0.5])) == "well"
    assert zones.containing({"well": square}, np.array([3.0, 1.0])) is None


@given(poses, poses)
def test_between_undoes_compose(pose, step):
    assert between(pose, compose(pose, step)) == pytest.approx(step, abs=1e-9)
