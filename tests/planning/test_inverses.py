import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cnmd.papers.chrisley.inverses import (
    POSES,
    Direct,
    ForwardOrienting,
    ForwardSensory,
    Transition,
)
from cnmd.planning.inverse import APriori, Descent, Search
from cnmd.predictive.geometry import Geometry
from cnmd.space import Move, between, compose
from tests.paper_fixtures import network, samples

WORN = Geometry(variable=True)
WORN.wheels[0] = -0.15, -0.1, 0.02


@pytest.mark.parametrize("model", [APriori, Search, Descent])
@settings(max_examples=25)
@given(st.floats(-3.1, 3.1), st.floats(-2.7, 2.7), st.floats(0, 0.6), st.floats(-0.3, 0.3))
def test_a_derived_inverse_undoes_a_worn_t(model, heading, turn, ahead, left):
    state = np.array([1.0, 2.0, heading])
    target = compose(state, np.array([ahead, left, turn]))
    reached = WORN.move(state, model(WORN).step(state, target))
    assert np.abs(between(reached, target)).max() < 0.02


def transitions(count, seed):
    rng = np.random.default_rng(seed)
    undone = [between(Move(rng.normal(0, 1), 0.4).step, np.zeros(3)) for _ in range(count)]
    poses, sensations = samples(count, seed)
    return list(map(Transition, compose(poses, np.array(undone)), poses, sensations))


@pytest.mark.parametrize("model", [Direct, ForwardSensory, ForwardOrienting])
def test_a_learned_inverse_starts_useless_learns_and_is_stored(model):
    def miss(inverse):
        ends = [(WORN.move(a, inverse.step(a, b)), b) for a, b, _ in transitions(20, seed=9)]
        return np.median([np.abs(between(*pair)).max() for pair in ends])

    inverse = model(WORN, POSES, np.random.default_rng(0), None)
    assert miss(inverse) > 0.3
    inverse.practise(network(), transitions(100, seed=8), 400)
    assert miss(inverse) < 0.06
    assert miss(model(WORN, POSES, np.random.default_rng(1), inverse.arrays())) == miss(inverse)
