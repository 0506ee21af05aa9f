"""Successive recognition (Forssén 2001, sections 4 and 5): a state with one channel a place.

Each of the three forms takes a state s, an action a and the percept p that followed.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import sparse

from cnmd.space import Array, Vector

_RIDGE = 1e-4
"""Semi-local percepts leave the fit many exact solutions. This picks the smallest, which shares
the weight among a percept's channels; the solver alone would put it all on one."""


class Transitions(NamedTuple):
    """Examples, one a row, all as channel vectors."""

    states: Vector
    actions: Vector
    percepts: Vector
    next_states: Vector


def narrowing(state: Array) -> float:
    """n = sum(s) / max(s), about how many states remain (equation 8)."""
    return float(state.sum() / state.max())


def normalised(state: Vector) -> Vector:
    """Equation 4."""
    return state / float(state.sum())


def kronecker(first: Vector, *others: Vector) -> Vector:
    """All products of one channel from each vector, row by row."""
    for other in others:
        first = (first[..., :, None] * other[..., None, :]).reshape(*first.shape[:-1], -1)
    return first


def associate(features: Vector, targets: Vector) -> sparse.csr_array:
    """The C with no negative coefficient that minimises |targets - C features|^2."""
    from scipy.optimize import nnls  # slow to import, and the daemon needs only n from this file

    links = np.zeros((targets.shape[1], features.shape[1]))
    for channel, wanted in enumerate(targets.T):
        # A feature that is never lit with the target could only add error.
        useful = np.flatnonzero(features[wanted > 0].any(axis=0))
        if len(useful):
            system = np.vstack([features[:, useful], _RIDGE * np.eye(len(useful))])
            links[channel, useful] = nnls(system, np.append(wanted, np.zeros(len(useful))))[0]
    return sparse.csr_array(links)


class OneMap:
    """s' = C [s ⊗ a ⊗ p] (equation 3)."""

    def __init__(self, examples: Transitions) -> None:
        self.links = associate(kronecker(*examples[:3]), examples.next_states)
        self.coefficients = int(np.prod(self.links.shape))

    def __call__(self, state: Vector, action: Vector, percept: Vector) -> Vector:
        return normalised(self.links @ kronecker(state, action, percept))


class TwoMaps:
    """s' = C2 [C1 [s ⊗ a] ⊗ p] (equation 5)."""

    def __init__(self, examples: Transitions) -> None:
        states, actions, percepts, next_states = examples
        self._moving = associate(kronecker(states, actions), next_states)
        self._sensing = associate(kronecker(next_states, percepts), next_states)
        self.coefficients = int(np.prod(self._moving.shape) + np.prod(self._sensing.shape))

    def __call__(self, state: Vector, action: Vector, percept: Vector) -> Vector:
        moved = self._moving @ kronecker(state, action)
        return normalised(self._sensing @ kronecker(moved, percept))


class Diagonal:
    """s' = diag(f(P p)) C1 [s ⊗ a] (equations 6 and 9), P holding each state's percept."""

    def __init__(self, examples: Transitions, f: Callable[[Vector], Vector] = np.positive) -> None:
        states, actions, percepts, next_states = examples
        self._moving, self._f = associate(kronecker(states, actions), next_states), f
        self._percepts = next_states.T @ percepts / next_states.sum(axis=0)[:, None]
        self.coefficients = int(np.prod(self._moving.shape)) + self._percepts.size

    def __call__(self, state: Vector, action: Vector, percept: Vector) -> Vector:
        moved = self._moving @ kronecker(state, action)
        return normalised(self._f(self._percepts @ percept) * moved)
