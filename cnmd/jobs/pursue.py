"""Orienting by the policy that pursuit has learned."""

from collections.abc import Iterator

import numpy as np

from cnmd.papers.forssen.practice import MOVES, STRIDE_M
from cnmd.papers.forssen.pursuit import ACTIONS, FORWARD, LEFT, RIGHT, percept_of
from cnmd.planning import local
from cnmd.session import Session
from cnmd.space import Move, Vector

WHIM = 0.15
"""The share of actions taken at random: with one step of memory, a policy can go in circles."""
_SIDES = np.array([MOVES[action].turn for action in (LEFT, FORWARD, RIGHT)])


def pursue(session: Session, _goal: Vector | None) -> Iterator[Move]:
    assert session.parts.pursuit is not None
    action = FORWARD
    while True:
        walls = session.reach(_SIDES) < STRIDE_M / 2
        if session.guard.tight:  # it could not turn, whatever the policy
            yield local.escape(session.reach, session.body, session.nearness)
            continue
        action = session.parts.pursuit.policy.choose(
            action, percept_of(*walls.tolist()), session.rng
        )
        if session.rng.random() < WHIM:
            action = int(session.rng.choice(ACTIONS))
        yield MOVES[action]
