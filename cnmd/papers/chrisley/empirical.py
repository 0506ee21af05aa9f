"""An empirical topology (Chrisley 1990, section 2.3.2): T and D over a code that is learned.

Nothing here knows a coordinate. Three networks share one vector of weights: an Elman network T
whose hidden layer is the state, a network D from that state to coded ranges, and an input layer
through which a sensation drives the state.
"""

import math

import numpy as np
from scipy.special import softmax

from cnmd.papers.chrisley.coding import Coding, Readout
from cnmd.papers.chrisley.perceptron import Perceptron, random_weights, weight_count
from cnmd.predictive.protocols import Match
from cnmd.sonar import Sonar
from cnmd.space import Array, Arrays, Vector

STATE_UNITS = 10
SATURATION = 40.0
"""The bound on a state unit. Codes one apart can just be told apart, so this is room enough."""
RANGE_UNITS = 12
_MOVE_UNITS = 9


def move_units(steps: Array) -> Array:
    """A step as the network is given it: (1, ahead, left) times (1, cos turn, sin turn)."""
    ones = np.ones(len(steps))
    shift = np.stack([ones, steps[:, 0], steps[:, 1]], axis=1)
    turn = np.stack([ones, np.cos(steps[:, 2]), np.sin(steps[:, 2])], axis=1)
    return np.reshape(shift[:, :, None] * turn[:, None, :], (len(steps), -1))


class Elman:
    """T: next = tanh(W [state ⊗ move]).

    Its inputs are products, as what a move does to a state depends on the state.
    """

    SIZES = ((STATE_UNITS + 1) * _MOVE_UNITS, STATE_UNITS)

    def __init__(self, weights: Array) -> None:
        self._layer = Perceptron(self.SIZES, weights)

    def forward(self, states: Array, moves: Array) -> tuple[Array, list[Array]]:
        """The next states, and what `backward` needs."""
        biased = np.concatenate([states, np.ones((len(states), 1), states.dtype)], axis=1)
        layers = self._layer.forward((biased[:, :, None] * moves[:, None]).reshape(len(moves), -1))
        after = SATURATION * np.tanh(layers[-1] / SATURATION)
        return after, [*layers, biased, moves, 1 - (after / SATURATION) ** 2]

    def backward(self, trace: list[Array], error: Array) -> tuple[Array, Array, Array]:
        """An error's slopes by the weights, the states and the move units."""
        *layers, biased, moves, gain = trace
        by_weights, by_products = self._layer.backward(layers, error * gain)
        by_products = by_products.reshape(len(error), STATE_UNITS + 1, _MOVE_UNITS)
        by_states = (by_products @ moves[:, :, None])[:, :-1, 0]
        return by_weights, by_states, (biased[:, None] @ by_products)[:, 0]

    def move(self, state: Vector, step: Vector) -> Vector:
        return np.array(self.forward(state[None], move_units(step[None]))[0][0], np.float64)

    def jacobians(self, state: Vector, step: Vector) -> tuple[Vector, Vector]:
        copies = np.ones((STATE_UNITS, 1))
        trace = self.forward(copies * state, copies * move_units(step[None]))[1]
        _, by_state, by_units = self.backward(trace, np.eye(STATE_UNITS))
        cos, sin = math.cos(step[2]), math.sin(step[2])
        shifts = np.array([[0, 1, 0], [0, 0, 1], [1, step[0], step[1]]])
        turns = np.array([[1, cos, sin], [1, cos, sin], [0, -sin, cos]])
        return by_state, by_units @ (shifts[:, :, None] * turns[:, None]).reshape(3, -1).T

    def difference(self, state: Vector, other: Vector) -> Vector:
        return state - other


class EmpiricalMap:
    """Holds T as `topology`, and is itself D."""

    def __init__(self, sonar: Sonar, weights: Array, usual: Vector) -> None:
        self.sonar, self.weights = sonar, weights
        coding = Coding(0.0, sonar.max_range * (RANGE_UNITS - 1) / (RANGE_UNITS - 2), RANGE_UNITS)
        self.readout = Readout(coding, usual)
        shapes = self._shapes(sonar)
        parts = np.split(weights, np.cumsum([weight_count(sizes) for sizes in shapes])[:-1])
        self.sensing = Perceptron(shapes[0], parts[0], rectified=True)
        self.topology = Elman(parts[1])
        self.describing = Perceptron(shapes[2], parts[2], rectified=True)

    @staticmethod
    def _shapes(sonar: Sonar) -> list[tuple[int, ...]]:
        coded = len(sonar) * RANGE_UNITS
        return [(coded, 128, 96, STATE_UNITS), Elman.SIZES, (STATE_UNITS, 96, 96, coded)]

    @classmethod
    def untrained(cls, sonar: Sonar, rng: np.random.Generator) -> "EmpiricalMap":
        gains = (2.0, 0.5, 0.7)
        parts = [random_weights(s, rng, g) for s, g in zip(cls._shapes(sonar), gains, strict=True)]
        return cls(sonar, np.concatenate(parts), np.full(RANGE_UNITS, 1 / RANGE_UNITS))

    @classmethod
    def from_arrays(cls, sonar: Sonar, arrays: Arrays) -> "EmpiricalMap":
        return cls(sonar, arrays["weights"].copy(), arrays["usual"])

    def arrays(self) -> Arrays:
        return {"weights": self.weights.copy(), "usual": self.readout.usual}

    def evoked(self, sensations: Vector) -> Vector:
        """The state to which each sensation, with no past, drives the network."""
        coded = self.readout.coding.encode(sensations).reshape(-1, self.sensing.sizes[0])
        return self.sensing.forward(coded)[-1].astype(np.float64)

    def predict(self, state: Vector) -> Vector:
        chances = self._chances(self.describing.forward(state[None]))[0]
        return self.readout.ranges(chances, self.sonar.max_range)

    def match(self, state: Vector, sensation: Vector, blur: float = 0.0) -> Match:
        layers = self.describing.forward(state[None])
        chances = self._chances(layers)[0].astype(np.float64)
        growth = self.describing.tangents(layers, np.eye(STATE_UNITS)).reshape(-1, *chances.shape)
        slopes = chances * (growth - (chances * growth).sum(axis=2, keepdims=True))
        return self.readout.match(chances, slopes, sensation, blur)

    def _chances(self, layers: list[Array]) -> Array:
        chances: Array = softmax(layers[-1].reshape(-1, len(self.sonar), RANGE_UNITS), axis=2)
        return chances
