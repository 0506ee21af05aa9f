import itertools
import math

import numpy as np
import pytest

from cnmd.slam.graph import Closure, Graph
from cnmd.space import between, compose

LAP = 40
SURE = np.diag([0.04, 0.04, 0.02]) ** 2


def path(step):
    steps = [np.zeros(3), *[np.array(step)] * (2 * LAP)]
    return np.array(list(itertools.accumulate(steps, compose)))


DRIFTED = path([1.5, 0, math.tau / LAP + 0.003])


@pytest.fixture
def graph():
    graph = Graph(lambda: None)
    graph.steps = between(DRIFTED[:-1], DRIFTED[1:])
    graph.noises = np.tile([0.03, 0.03, 0.02], (2 * LAP, 1))
    return graph


def propose(graph, nodes, olds, shift=0.0):
    """Say that these nodes are `shift` metres from where they were a lap later."""
    for old in olds:
        better = graph.propose(Closure(old, old + LAP, np.array([shift, 0, 0]), SURE, 9.0), nodes)
        nodes = nodes if better is None else better
    return nodes


def gap(nodes, old):
    return math.dist(nodes[old, :2], nodes[old + LAP, :2])


def test_a_likely_closure_is_taken_at_once(graph):
    assert gap(DRIFTED, 0) > 1
    assert gap(propose(graph, DRIFTED, [0]), 0) < 0.05


def test_a_long_leap_needs_more_than_one_match(graph):
    nodes = propose(graph, DRIFTED, [0], shift=5)
    assert np.array_equal(nodes, DRIFTED)
    assert gap(propose(graph, nodes, [0, 0, 0], shift=5), 0) == pytest.approx(5, abs=0.1)


def test_a_wrong_closure_does_not_fold_a_closed_loop(graph):
    nodes = propose(graph, DRIFTED, range(0, LAP, 4))
    assert np.array_equal(propose(graph, nodes, [18, 18, 18], shift=3), nodes)


def test_a_wrong_closure_is_undone_when_outvoted(graph):
    nodes = propose(graph, DRIFTED, [0, 0], shift=3)
    assert gap(nodes, 0) == pytest.approx(3, abs=0.1)
    nodes = propose(graph, nodes, range(1, 7))
    assert gap(nodes, 0) < 0.1


def test_a_steady_chain_is_not_kinked_to_reach_the_next_junction():
    straight = path([1.5, 0, 0])
    graph = Graph(lambda: None)
    graph.steps = between(straight[:-1], straight[1:])
    graph.noises = np.tile([0.02, 0.02, 0.002], (2 * LAP, 1))
    beside = Closure(0, 10, np.array([13.5, 6.0, 0]), SURE, 9.0)
    assert all(graph.propose(beside, straight) is None for _ in range(6))


def test_closing_a_loop_makes_its_start_sure(graph):
    before, _ = graph.spreads(DRIFTED, LAP)
    after, _ = graph.spreads(propose(graph, DRIFTED, [0, 0]), LAP)
    assert before[0] > 1
    assert after[0] == pytest.approx(math.hypot(0.04, 0.04), abs=0.005)


def test_plain_corridors_start_no_leap(graph):
    along_a_corridor = np.diag([0.04, 5.0, 0.02]) ** 2
    closure = Closure(0, LAP, np.array([8.0, 0, 0]), along_a_corridor, 9.0)
    assert all(graph.propose(closure, DRIFTED) is None for _ in range(8))
