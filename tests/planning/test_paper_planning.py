from functools import partial

import numpy as np
import pytest

from cnmd.mock import World, room
from cnmd.papers.chrisley.nearest import nearest
from cnmd.papers.chrisley.rivals import Means
from cnmd.papers.chrisley.trail import Repelled, follow, trail
from cnmd.planning.goal_matching import sight
from cnmd.planning.local import by_feel
from cnmd.predictive.geometry import Geometry
from cnmd.predictive.protocols import Match
from cnmd.space import between, compose
from tests.paper_fixtures import PROFILE, SONAR, finite_differences, network, samples

FIXED = Geometry(variable=False)
SIDES = np.array([np.pi / 2, -np.pi / 2])


class Corridor:
    """Walls at y = 0 and y = 2, and a sensation that is the same every 4 m along them."""

    def predict(self, state):
        return np.array([2 - state[1], state[1]])

    def match(self, state, sensation, blur=0.0):
        miss = np.array([(sensation[0] - state[0] + 2) % 4 - 2, 0, -state[2]]) / 0.2
        return Match(10 - miss @ miss / 2, miss / 0.2, np.diag([25.0, 0, 25.0]))


def test_the_obstacle_terms_gradient_agrees_with_finite_differences():
    repelled, state, goal = Repelled(FIXED, Corridor(), SIDES), np.array([1, 0.4, 0]), np.zeros(1)
    slope = finite_differences(lambda x: repelled.match(x, goal).score, state)
    assert repelled.match(state, goal).gradient == pytest.approx(slope, abs=1e-6)


def test_the_larger_alpha_is_the_farther_a_trail_keeps_from_a_wall():
    start = np.array([1.9, 0.3, 0.0])
    ends = [
        follow(Repelled(FIXED, Corridor(), SIDES, a), start, np.zeros(1)).state for a in (0, 0.1, 1)
    ]
    assert ends[0][1] == pytest.approx(0.3)
    assert ends[0][1] < ends[1][1] < ends[2][1]
    assert np.abs(np.array(ends)[:, 0]).max() < 0.15


@pytest.mark.parametrize(("x", "expected"), [(1.0, 0.0), (7.0, 8.0)])
def test_nearest_puts_the_nearest_of_equal_places_first(x, expected):
    guesses = np.array([[x, 1.0, 0.0] for x in np.arange(-0.5, 9, 0.7)])
    places = nearest(
        Means(FIXED, Corridor(), 10.0, lambda _: guesses), np.array([x, 1, 0]), np.zeros(1)
    )
    assert len(places) == 3
    assert places[0].pose[0] == pytest.approx(expected, abs=0.15)


def test_a_trail_starts_at_the_robot_if_a_descent_from_there_arrives():
    state, guesses = np.array([1.5, 1.0, 0.0]), np.array([[4.1, 1.0, 0.0]])
    first = trail(SIDES, Means(FIXED, Corridor(), 10.0, lambda _: guesses), state, np.zeros(1))[0]
    assert first.trail[0] == pytest.approx(state)
    assert np.abs(np.diff(first.trail[:, 0])).max() < 0.21
    assert abs(first.pose[0]) < 0.15


@pytest.mark.parametrize("plan", [nearest, partial(trail, SONAR.bearings)])
def test_a_sensation_from_no_such_room_has_no_place(plan):
    usual = np.mean([network().match(*each).score for each in zip(*samples(60), strict=True)])
    means = Means(FIXED, network(), usual, lambda _: samples(60)[0])
    assert plan(means, None, np.full(len(SONAR), np.inf)) == []


def test_with_no_map_it_feels_its_way_round_a_wall():
    wall, pose, track = 1 + 1j * np.linspace(-1, 1, 60), np.zeros(3), []

    def reach(turns, backwards):
        near = (wall - complex(*pose[:2])) * np.exp(-1j * pose[2])
        runs = np.arange(0, 0.51, 0.02)
        ways = np.exp(1j * (turns + np.pi * backwards))[:, None] * runs
        clear = np.abs(ways[..., None] - near).min(axis=-1) > 0.3
        return runs[np.maximum(clear.cumprod(axis=1).sum(axis=1) - 1, 0)]

    while (aim := between(pose, np.array([2.0, 0, 0])))[:2] @ aim[:2] > 0.01 and len(track) < 40:
        track.append(pose)
        trodden = between(pose, np.array(track))
        move = by_feel(complex(*aim[:2]), trodden, reach, PROFILE.body, lambda steps: 0)
        pose = compose(pose, move.step)
    assert len(track) < 40


def test_a_scan_from_nearby_places_a_sensation_better_than_the_guess():
    world, misses = World(room(1), PROFILE, 1), []
    for pose, goal in zip(*samples(12, seed=3), strict=True):
        guess = compose(pose, np.array([0.1, -0.1, 0.05]))
        world.carry(guess)
        found = sight(goal, [(guess, world.scan().ranges)], guess, SONAR)
        misses.append(np.hypot(*(found - pose)[:2]))
    assert np.median(misses) < 0.05
