import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cnmd.predictive.geometry import Geometry
from cnmd.space import Move, compose

SENSED = np.diag([0.01, 0.01, 0.01]) ** 2
angles = st.floats(-3, 3)
poses = st.tuples(st.floats(-50, 50), st.floats(-50, 50), angles).map(np.array)
brief = settings(max_examples=60)


def practise(topology, pose, move, grip):
    """Make a move that comes out `grip` times as long, and learn from sensing where it led."""
    truth = compose(pose, Move(move.turn * grip, move.forward * grip).step)
    guess, prior = topology.predict(pose, SENSED, move.step)
    posterior = np.linalg.inv(np.linalg.inv(prior) + np.linalg.inv(SENSED))
    correction = posterior @ np.linalg.inv(SENSED) @ topology.difference(truth, guess)
    topology.learn(pose, move.step, prior, correction, posterior)


def driven(topology, x):
    return topology.move(np.array([x, 0.5, 0.0]), Move(0, 0.4).step)[0] - x


@brief
@given(poses, angles, st.floats(-0.5, 0.5))
def test_untaught_it_is_plane_geometry(pose, turn, forward):
    topology, step = Geometry(variable=True), Move(turn, forward).step
    miss = topology.difference(topology.move(pose, step), compose(pose, step))
    assert miss == pytest.approx(0, abs=1e-9)


@brief
@given(poses, angles, st.floats(0.05, 0.5))
def test_jacobians_match_finite_differences(pose, turn, forward):
    topology, step = Geometry(variable=True), Move(turn, forward).step
    topology.wheels[0] = -0.1, 0.05, 0.03
    by_pose, by_step = topology.jacobians(pose, step)
    for axis, d in enumerate(1e-6 * np.eye(3)):
        moved = topology.difference(topology.move(pose + d, step), topology.move(pose - d, step))
        assert by_pose[:, axis] == pytest.approx(moved / 2e-6, abs=1e-5)
        moved = topology.difference(topology.move(pose, step + d), topology.move(pose, step - d))
        assert by_step[:, axis] == pytest.approx(moved / 2e-6, abs=1e-5)


@pytest.mark.parametrize(("variable", "expected"), [(True, 0.34), (False, 0.4)])
def test_only_a_variable_topology_learns_wear(variable, expected):
    topology, rng = Geometry(variable), np.random.default_rng(0)
    for _ in range(150):
        practise(topology, rng.uniform(-20, 20, 3), Move(rng.uniform(-1, 1), 0.4), 0.85)
    assert driven(topology, 100.0) == pytest.approx(expected, abs=0.01)


def test_a_carpet_is_learned_where_it_lies_and_is_stored():
    topology, rng = Geometry(variable=True), np.random.default_rng(0)
    for visit in range(600):
        x = visit % 10
        pose = np.array([x + 0.5, 0.5, rng.uniform(-3, 3)])
        practise(topology, pose, Move(0, 0.4), 0.85 if x == 3 else 1.0)
    for known in (topology, Geometry(True, topology.arrays())):
        assert driven(known, 3.5) == pytest.approx(0.34, abs=0.015)
        assert driven(known, 7.5) == pytest.approx(0.4, abs=0.01)
