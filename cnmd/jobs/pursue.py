"""Orienting by the policy that pursuit has learned."""

from collections.abc import Iterator

import numpy as np

from cnmd.jobs.navigator import Navigator
from cnmd.learning.practice import MOVES, STRIDE_M
from cnmd.orienting.pursuit import ACTIONS, FORWARD, LEFT, RIGHT, percept_of
from cnmd.planning import steering
from cnmd.space import Move

WHIM = 0.15
"""The share of actions taken at random: with one step of memory, a policy can go in circles."""
_SIDES = np.array([MOVES[action].turn for action in (LEFT, FORWARD, RIGHT)])


def pursue(nav: Navigator) -> Iterator[Move]:
    assert nav.parts.pursuit is not None
    action = FORWARD
    while True:
        walls = nav.reach(_SIDES) < STRIDE_M / 2
        if nav.guard.tight:  # it could not turn, whatever the policy
            yield steering.widest(nav.reach)
            continue
        action = nav.parts.pursuit.policy.choose(action, percept_of(*walls.tolist()), nav.rng)
        if nav.rng.random() < WHIM:
            action = int(nav.rng.choice(ACTIONS))
        yield MOVES[action]
