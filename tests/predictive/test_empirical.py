import numpy as np
import pytest

from cnmd.papers.chrisley.empirical import STATE_UNITS, EmpiricalMap
from cnmd.papers.chrisley.experience import Experience, error_and_slope, ring_turns
from cnmd.sonar import Sonar
from cnmd.space import between, compose, wrap
from tests.paper_fixtures import SONAR, finite_differences, samples


@pytest.fixture
def model():
    untrained = EmpiricalMap.untrained(SONAR, np.random.default_rng(0))
    return EmpiricalMap(SONAR, untrained.weights.astype(float), untrained.readout.usual)


def test_the_jacobians_of_t_agree_with_finite_differences(model):
    topology, state, step = (
        model.topology,
        np.linspace(-9, 7, STATE_UNITS),
        np.array([0.3, -0.1, 2]),
    )
    by_state, by_step = topology.jacobians(state, step)
    assert by_state == pytest.approx(
        finite_differences(lambda x: topology.move(x, step), state), abs=1e-6
    )
    assert by_step == pytest.approx(
        finite_differences(lambda m: topology.move(state, m), step), abs=1e-6
    )


def test_the_gradient_of_d_agrees_with_finite_differences(model):
    state, sensation = np.linspace(-2, 3, STATE_UNITS), samples(1)[1][0]
    slope = finite_differences(lambda x: model.match(x, sensation).score, state)
    assert model.match(state, sensation).gradient == pytest.approx(slope, abs=1e-6)


def walked(model, count):
    poses, sensations = samples(count)
    experience = Experience(model, np.random.default_rng(0))
    for index, sensation in enumerate(sensations):
        experience.add(between(poses[index - 1], poses[index]) if index % 10 else None, sensation)
    return experience, poses


def test_back_propagation_through_time_agrees_with_finite_differences(model):
    experience, _ = walked(model, 20)
    coded = model.readout.coding.encode(experience.sensations)
    batch = experience._batch(coded, experience.steps, 8)
    start, slope = model.weights.copy(), error_and_slope(model, batch)[1]
    ways = np.random.default_rng(1).normal(size=(3, len(start)))

    def error(amounts):
        model.weights[:] = start + amounts @ ways
        return error_and_slope(model, batch)[0]

    assert ways @ slope == pytest.approx(finite_differences(error, np.zeros(3), 1e-8), rel=1e-3)


def test_moves_are_run_together_rightly_and_never_across_two_walks(model):
    experience, poses = walked(model, 30)
    starts = np.tile(np.arange(30), 10)
    ends, steps = experience._stride(starts, experience.steps, 8)
    miss = compose(poses[starts], steps) - poses[ends]
    assert np.abs(wrap(miss)).max() < 1e-9
    assert (ends // 10 == starts // 10).all()
    assert (ends < starts).any()
    assert (ends > starts).any()


def test_only_an_even_ring_is_turned_to_make_more_samples():
    turns, orders = ring_turns(SONAR)
    assert len(turns) == 24
    assert np.abs(wrap(SONAR.bearings[orders] - SONAR.bearings - turns[:, None])).max() < 1e-9
    uneven = Sonar(np.c_[np.zeros((3, 2)), [0, 0.5, 2]], 0.4, 0.1, 3.0)
    assert ring_turns(uneven)[0].tolist() == [0]
