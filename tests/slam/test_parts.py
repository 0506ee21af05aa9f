import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cnmd.slam.landmarks import Landmarks
from cnmd.slam.least_squares import FIXED, LeastSquares
from cnmd.slam.right_angles import find_axes, skew
from cnmd.slam.scans import Scans
from cnmd.slam.submaps import Submap, match
from cnmd.sonar import Sonar
from cnmd.space import between, compose, wrap

HALF_CONE = math.radians(7.5)
RING = Sonar(np.c_[np.zeros((24, 2)), np.arange(24) * math.tau / 24], 2 * HALF_CONE, 0.1, 3.2)
PATH = np.c_[np.linspace(0, 5, 21), 0.2 * np.sin(np.arange(21)), 0.1 * np.arange(21)]


def line(start, end):
    return np.linspace(start, end, 1500) @ [1, 1j]


def seen(points, poses):
    """The scans of a floor made of points, with their landmarks."""
    scans = Scans(RING)
    for x, y, heading in poses:
        offsets = points - (x + 1j * y)
        inside = np.abs(wrap(np.angle(offsets) - heading - RING.bearings[:, None])) < HALF_CONE
        ranges = np.where(inside, np.abs(offsets), np.inf).min(axis=1)
        scans.append(np.zeros(3), np.zeros(4), RING.mounts, ranges)
    echoes = scans.echoes(np.arange(len(poses)))
    landmarks = Landmarks(echoes, poses, HALF_CONE, 0.0)
    scans.contacts.rows[echoes.scans, echoes.beams] = landmarks.contacts(poses)
    return scans, landmarks


@settings(max_examples=10)
@given(st.floats(-50, 50), st.floats(-3.1, 3.1))
def test_echoes_are_put_on_the_wall_in_any_frame(x, heading):
    frame = np.array([x, -x, heading])
    scans, landmarks = seen(
        line([-3, 1], [8, 1]) * np.exp(1j * heading) + (x - 1j * x), compose(frame, PATH)
    )
    _, y, normal = between(frame, landmarks.walls[0, :3])
    assert (y, normal) == pytest.approx((1, math.pi / 2), abs=0.01)
    assert landmarks.walls[0, 3] > 2.5
    echoes = scans.echoes(np.arange(len(PATH)))
    contacts = compose(PATH[echoes.scans], scans.contacts.rows[echoes.scans, echoes.beams])
    assert np.mean(np.abs(contacts[:, 1] - 1) < 0.02) > 0.9


def test_arcs_that_cross_make_a_point():
    _, landmarks = seen(np.array([0.5 - 0.8j]), PATH[:7])
    assert not len(landmarks.walls)
    assert math.dist(landmarks.points[0], (0.5, -0.8)) < 0.08


def matched(points):
    scans, _ = seen(points, PATH)
    which, wrong = np.arange(len(PATH)), PATH[10] + [0.6, -0.4, 0.2]
    found = match(Submap(scans, which, PATH, PATH[10]), Submap(scans, which, PATH, wrong), 2, 0.5)
    pose, covariance = found.carried(np.array([0, 0, -PATH[10, 2]]))
    return pose - PATH[10] * [1, 1, 0], np.sqrt(covariance.diagonal()), found.worth


def test_a_match_finds_a_room():
    corners = [[-1, -1.5], [6, -1.5], [6, 1], [-1, 1], [-1, -1.5]]
    error, spread, worth = matched(np.concatenate(list(map(line, corners, corners[1:]))))
    assert np.abs(error).max() < 0.05
    assert spread.max() < 0.3
    assert worth > 5


def test_a_match_says_little_along_a_plain_corridor():
    error, spread, _ = matched(np.r_[line([-4, 1], [9, 1]), line([-4, -1.5], [9, -1.5])])
    assert np.abs(error[1:]).max() < 0.05
    assert spread[1] < 0.1 < 0.5 < spread[0]


def test_of_two_like_rooms_the_nearer_is_matched():
    corners = [[-1, -1], [1.5, -1], [1.5, 0.8], [-1, 0.8], [-1, -1]]
    path = PATH * [0.1, 1, 1]
    scans, _ = seen(np.concatenate(list(map(line, corners, corners[1:]))), np.r_[path, path])
    first, both = np.arange(len(path)), np.arange(2 * len(path))
    floor = np.r_[path, path + np.array([0, 3, 0])]
    for guess, room in (0.6, 0), (2.4, 3):
        old = Submap(scans, both, floor, np.array([0, guess, 0]))
        found = match(Submap(scans, first, floor, np.zeros(3)), old, 3, 0.2)
        assert found.pose == pytest.approx([0, room, 0], abs=0.08)


def test_only_long_walls_that_are_nearly_square_share_an_axis():
    normals = np.radians([0, 91, 179, 30, 121, 60, 1])
    halves = [3, 3, 3, 2, 2, 2, 0.3]
    axes, axis_of = find_axes(np.c_[np.zeros((7, 2)), normals, halves])
    assert axis_of.tolist() == [0, 0, 0, 1, 1, -1, -1]
    assert np.degrees(skew(axes)) == pytest.approx([0, 30.5], abs=0.1)


@pytest.mark.parametrize("unknowns", [20, 600])
def test_least_squares_agree_with_numpy_dense_or_sparse(unknowns):
    rng = np.random.default_rng(0)
    columns = np.c_[np.arange(4 * unknowns) % unknowns, rng.integers(FIXED, unknowns, 4 * unknowns)]
    slopes, errors = rng.normal(size=columns.shape), rng.normal(size=len(columns))
    squares = LeastSquares(unknowns)
    squares.add(columns, slopes, errors, 100.0)
    jacobian = np.zeros((len(columns), unknowns + 1))
    np.add.at(jacobian, (np.arange(len(columns))[:, None], columns), slopes)
    expected = np.linalg.lstsq(jacobian[:, :-1], -errors)[0]
    assert squares.solve() == pytest.approx([*expected, 0], abs=1e-4)
