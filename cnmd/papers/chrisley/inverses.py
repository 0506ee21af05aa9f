"""Inverse models that are learned (Chrisley 1990, section 4.2).

All three are one network from (state, target) to a step. They differ in where its error comes from.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from cnmd.papers.chrisley.perceptron import Perceptron, random_weights
from cnmd.papers.chrisley.quickprop import Adam
from cnmd.planning.inverse import correction
from cnmd.predictive.protocols import Description, Topology
from cnmd.space import LONGEST_MOVE_M, Arrays, Vector, wrap

BATCH = 8
RATE = 0.03
LARGEST_ERROR = 0.3
"""In metres or radians. An error that says more than this is taken as saying only which way."""


class Transition(NamedTuple):
    """A move that was made: the states on either side, and what was sensed after it."""

    before: Vector
    after: Vector
    sensation: Vector


class Wiring(NamedTuple):
    """How two states are presented, and the sizes of the network that reads them."""

    units: Callable[[Vector, Vector], Vector]
    sizes: tuple[int, ...]


def _pose_units(state: Vector, target: Vector) -> Vector:
    change = target - state
    change[2] = wrap(change[2])
    return np.outer(change, [1, math.cos(state[2]), math.sin(state[2])]).ravel()


POSES = Wiring(_pose_units, (9, 3))
"""The difference of two poses, gated by the heading."""


def codes(units: int) -> Wiring:
    """The difference of two learned codes, gated by the first."""

    def gated(state: Vector, target: Vector) -> Vector:
        return np.outer(target - state, np.append(state, 1)).ravel() / units

    return Wiring(gated, (units * (units + 1), 32, 3))


class Learned(ABC):
    def __init__(
        self, topology: Topology, wiring: Wiring, rng: np.random.Generator, stored: Arrays | None
    ) -> None:
        self._topology, self._units, self._rng = topology, wiring.units, rng
        weights = stored["weights"].copy() if stored else random_weights(wiring.sizes, rng, 0.05)
        self._net, self._adam = Perceptron(wiring.sizes, weights), Adam(weights)
        self.updates = int(stored["updates"]) if stored else 0

    def arrays(self) -> Arrays:
        return {"weights": self._net.weights.copy(), "updates": np.array(self.updates)}

    def step(self, state: Vector, target: Vector) -> Vector:
        # Less its answer for staying put, so that the robot can come to rest at a target.
        units = self._units(state, target)
        going, staying = self._net.forward(np.array([units, 0 * units]))[-1].astype(np.float64)
        return np.asarray(going - staying)

    def practise(
        self,
        description: Description,
        moves: list[Transition],
        updates: int,
        heartbeat: Callable[[], None] = lambda: None,
    ) -> None:
        """Change the inverse model alone; T and D stay frozen."""
        for update in range(updates if moves else 0):
            heartbeat()
            chosen = self._rng.integers(len(moves), size=BATCH)
            lessons = [self._lesson(description, moves[index]) for index in chosen]
            units = np.array([self._units(state, target) for state, target, _ in lessons])
            layers = self._net.forward(np.concatenate([units, 0 * units]))
            steps = (layers[-1][:BATCH] - layers[-1][BATCH:]).astype(np.float64)
            errors = np.array([error(m) for (*_, error), m in zip(lessons, steps, strict=True)])
            errors /= np.maximum(1, np.abs(errors).max(axis=1, keepdims=True) / LARGEST_ERROR)
            slope = self._net.backward(layers, np.concatenate([errors, -errors]))[0]
            self._adam.update(
                slope, RATE * (1 - update / updates) / (len(self._net.sizes) - 1) ** 2
            )
            self.updates += 1

    @abstractmethod
    def _lesson(self, description: Description, move: Transition) -> "Lesson": ...


Lesson = tuple[Vector, Vector, Callable[[Vector], Vector]]
"""A state, a target, and how far any step that the network proposes for them is in excess."""


class Direct(Learned):
    """Learns (a, T(a, m)) to m, for moves m that it makes up. The world has no say."""

    def _lesson(self, description: Description, move: Transition) -> Lesson:
        made_up = self._rng.uniform(-1, 1, 3) * [LONGEST_MOVE_M, LONGEST_MOVE_M, 0.8 * math.pi]
        return move.before, self._topology.move(move.before, made_up), lambda m: m - made_up


class ForwardSensory(Learned):
    """Jordan's forward modelling through D and T: the step must predict what was in fact sensed.

    The target is the state that the robot reached. Were it only one that it had aimed at, a right
    T and D would predict the sensation whatever the step, and leave no error to learn from.
    """

    def _lesson(self, description: Description, move: Transition) -> Lesson:
        blur = 0.02 + 0.3 / (1 + self.updates / 100)

        def error(step: Vector) -> Vector:
            reached = self._topology.move(move.before, step)
            match = description.match(reached, move.sensation, blur)
            by_step = self._topology.jacobians(move.before, step)[1]
            curvature = by_step.T @ match.curvature @ by_step + np.eye(3) / LARGEST_ERROR**2
            # Where nothing matches, the slope leads to some look-alike and not to the target.
            return -np.linalg.solve(curvature, match.gradient @ by_step) * (match.score > 0)

        return move.before, move.after, error


class ForwardOrienting(Learned):
    """Forward modelling through T alone, towards orienting's estimate of the state reached."""

    def _lesson(self, description: Description, move: Transition) -> Lesson:
        before, after, _ = move
        return before, after, lambda step: -correction(self._topology, before, step, after)
