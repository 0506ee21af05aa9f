import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cnmd.papers.chrisley.coding import Coding, encode_angles
from cnmd.papers.chrisley.network import Layout, RangeNetwork
from cnmd.papers.chrisley.quickprop import Quickprop
from tests.paper_fixtures import SONAR, finite_differences, network, samples


def in_double_precision(net):
    return RangeNetwork(SONAR, net.layout, net.net.weights.astype(float), net.readout.usual)


def test_the_coding_gives_the_papers_example():
    assert Coding(0, 99, 4).encode(np.array(41.25)) == pytest.approx([0, 0.75, 0.25, 0])


@given(st.floats(-50, 150), st.integers(2, 20))
def test_a_coded_value_decodes_to_itself_capped(value, units):
    coding = Coding(0, 100, units)
    code = coding.encode(np.array(value))
    assert code.sum() == pytest.approx(1)
    assert coding.decode(code) == pytest.approx(np.clip(value, 0, 100), abs=1e-9)


@given(st.floats(-20, 20))
def test_angles_are_coded_alike_a_full_turn_apart(angle):
    code, turned = encode_angles(np.array([angle, angle + 2 * np.pi]), 8)[0]
    assert code == pytest.approx(turned, abs=1e-9)
    assert code.sum() == pytest.approx(1)


def test_quickprop_finds_the_foot_of_parabolas_of_any_width():
    weights, widths = np.ones(3), np.array([0.01, 1.0, 10.0])
    rule = Quickprop(weights, 0.05)
    for _ in range(25):
        rule.update(widths * weights)
    assert np.abs(weights).max() < 1e-3  # plain descent would leave the widest at 0.99


def test_slopes_by_weights_and_inputs_agree_with_finite_differences():
    net = in_double_precision(network())
    batch = net.samples(*samples(1, seed=5))
    _, by_weights, by_inputs = net.slopes(batch)
    start, inputs = net.net.weights.copy(), batch.inputs[0].astype(float)
    ways = np.random.default_rng(0).normal(size=(4, len(start)))

    def error_by_weights(amounts):
        net.net.weights[:] = start + amounts @ ways
        return net.slopes(batch)[0]

    def error_by_inputs(inputs):
        return net.slopes(batch._replace(inputs=inputs[None]))[0]

    assert by_inputs[0] == pytest.approx(finite_differences(error_by_inputs, inputs), abs=1e-6)
    assert ways @ by_weights == pytest.approx(
        finite_differences(error_by_weights, np.zeros(4)), 1e-4
    )


@pytest.mark.parametrize("blur", [0.0, 0.2])
def test_the_gradient_of_a_match_agrees_with_finite_differences(blur):
    net = in_double_precision(network())
    for pose, sensation in zip(*samples(5, seed=1), strict=True):
        sensation[::5] = np.nan
        pose += 0.001  # The code has a kink at the outermost sample.
        slope = finite_differences(lambda p, s=sensation: net.match(p, s, blur).score, pose)
        match = net.match(pose, sensation, blur)
        assert match.gradient == pytest.approx(slope, abs=1e-4)
        assert net.scores(pose, pose[None], sensation, blur)[0] == pytest.approx(match.score)


def median_miss(net):
    poses, sensations = samples(40, seed=2)
    predicted = np.array([net.predict(pose) for pose in poses])
    return np.median(np.abs(np.minimum(predicted, 3.2) - np.minimum(sensations, 3.2)))


def test_epochal_and_online_learning_both_predict_fresh_scans_at_any_heading():
    (poses, sensations), rng = samples(250), np.random.default_rng(0)
    online = RangeNetwork.untrained(SONAR, Layout.for_floor(SONAR, poses), rng)
    assert median_miss(online) > 0.4
    for chosen in rng.integers(250, size=(600, 32)):
        online.rehearse(poses[chosen], sensations[chosen], 32 / 250)
    assert median_miss(online) < 0.12
    assert median_miss(network()) < 0.12


def test_a_stored_network_predicts_as_before():
    (pose,), (sensation,) = samples(1, seed=3)
    restored = RangeNetwork.from_arrays(SONAR, network().arrays())
    assert restored.match(pose, sensation).score == network().match(pose, sensation).score
