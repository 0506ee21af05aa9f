from dataclasses import asdict

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cnmd.faults import BadInput
from cnmd.methods import CHOICES, Methods, resolve


def test_nothing_written_gives_the_defaults():
    assert resolve({}) == Methods()


@pytest.mark.parametrize(("key", "choice"), [(k, c) for k in CHOICES for c in CHOICES[k]])
def test_any_one_method_can_be_set_alone(key, choice):
    assert getattr(resolve({key: choice}), key) == choice


def test_unset_keys_follow_an_empirical_topology():
    methods = resolve({"topology": "empirical"})
    assert methods.description == "network"
    assert (methods.orienting, methods.planning) == ("chaining", "nearest")


@pytest.mark.parametrize(
    ("written", "said"),
    [
        ({"topology": "empirical", "planning": "search"}, "no coordinates.*nearest or trail"),
        ({"planing": "trail"}, "methods.planing.*planning"),
        ({"planning": "trial"}, "'trial'.*search, nearest, trail"),
    ],
)
def test_a_refusal_gives_the_reason_and_the_remedy(written, said):
    with pytest.raises(BadInput, match=said):
        resolve(written)


@given(st.fixed_dictionaries({}, optional={k: st.sampled_from(v) for k, v in CHOICES.items()}))
def test_a_written_choice_is_never_replaced(written):
    try:
        methods = asdict(resolve(written))
    except BadInput:
        assert written["topology"] == "empirical"
    else:
        assert written.items() <= methods.items()
        assert asdict(resolve(methods)) == methods
