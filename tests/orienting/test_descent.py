import numpy as np
import pytest

from cnmd.mock import World, room
from cnmd.papers.chrisley.chaining import WINDOW, Chain
from cnmd.papers.chrisley.descent import descend
from cnmd.papers.chrisley.rivals import Means, Rivals
from cnmd.predictive.geometry import Geometry
from cnmd.predictive.protocols import Match
from cnmd.space import Move, between
from tests.paper_fixtures import PROFILE, finite_differences, network, samples

FIXED, STILL = Geometry(variable=False), np.zeros(3)


def metres_apart(pose, other):
    return np.hypot(*between(pose, other)[:2])


def test_descent_brings_a_fair_guess_to_the_place():
    misses = [
        metres_apart(
            descend(FIXED, network(), pose + np.array([0.2, -0.15, 0.15]), sensed).state, pose
        )
        for pose, sensed in zip(*samples(20, seed=4), strict=True)
    ]
    assert np.median(misses) < 0.12  # from 0.25


class SensesX:
    """A D that says nothing of y, so that only T can."""

    def match(self, state, sensation, blur=0.0):
        miss = (sensation[0] - state[0]) / 0.01
        return Match(-(miss**2) / 2, np.array([miss / 0.01, 0, 0]), np.diag([1e4, 0, 0]))


def chained(window):
    chain = Chain(FIXED, SensesX(), np.array([0, 0, 1.2]), np.diag([0.1, 0.01, 0.3]) ** 2, window)
    chain.advance(STILL, np.zeros(1))
    for step in range(1, 6):
        chain.advance(Move(0, 0.5).step, np.array([0.5 * step * np.cos(1.0)]))
    return chain


def test_later_sensations_correct_the_earlier_states_of_a_chain():
    assert chained(6).states[0, 2] == pytest.approx(1.0, abs=0.02)


def test_forgetting_old_states_keeps_what_they_told():
    assert chained(2).state == pytest.approx(chained(6).state, abs=0.02)
    assert len(chained(2).states) == 2


def test_the_gradient_of_a_chain_agrees_with_finite_differences():
    chain = chained(3)
    off = np.random.default_rng(0).normal(0, 0.02, 9)

    def match(change):
        return chain._whole_match(chain._moved(change, 0.0))

    slope = finite_differences(lambda change: match(change).score, off)
    assert match(off).gradient == pytest.approx(slope, rel=1e-4, abs=1e-4)


@pytest.mark.parametrize("window", [1, WINDOW])
def test_rivals_orient_from_nothing_and_again_after_a_kidnap(window):
    world, rng = World(room(1), PROFILE, 1), np.random.default_rng(0)
    guesses = samples(700, seed=6)[0]
    belief = Rivals(lambda: Means(FIXED, network(), 15.0, lambda _: guesses), window)
    for _ in range(2):
        world.carry(world.random_pose(rng, margin=0.5))
        belief.update(STILL, world.scan().ranges)
        for _ in range(6):
            belief.update(world.move(Move(2.0, 0.3)).step, world.scan().ranges)
        assert belief.oriented
        assert metres_apart(belief.hypotheses[0].pose, world.pose) < 0.15


def test_one_scan_is_never_enough_to_be_oriented():
    poses, sensations = samples(1, seed=7)
    belief = Rivals(lambda: Means(FIXED, network(), 15.0, lambda _: poses), WINDOW)
    for _ in range(5):
        belief.update(STILL, sensations[0])
    assert belief.hypotheses
    assert not belief.oriented
