"""A feed-forward network, and back-propagation to its weights or its inputs."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from cnmd.space import Array


def weight_count(sizes: Sequence[int]) -> int:
    return sum((inputs + 1) * outputs for inputs, outputs in pairwise(sizes))


def random_weights(sizes: Sequence[int], rng: np.random.Generator, gain: float = 1.0) -> Array:
    """Single precision, which doubles the speed of training."""
    layers = [
        np.append(rng.normal(0, gain / inputs**0.5, inputs * outputs), np.zeros(outputs))
        for inputs, outputs in pairwise(sizes)
    ]
    return np.concatenate(layers).astype(np.float32)


class Perceptron:
    """Hidden units are tanh or rectified, and outputs linear. Rows are samples.

    The layers are views of one flat vector, so that a learning rule can change it in place.
    """

    def __init__(self, sizes: Sequence[int], weights: Array, rectified: bool = False) -> None:
        self.sizes, self.weights, self._rectified = tuple(sizes), weights, rectified
        ends = np.cumsum([weight_count(pair) for pair in pairwise(sizes)])
        blocks = [
            block.reshape(-1, outputs)
            for block, outputs in zip(np.split(weights, ends[:-1]), sizes[1:], strict=True)
        ]
        self._layers = [(block[:-1], block[-1]) for block in blocks]

    def forward(self, inputs: Array) -> list[Array]:
        """The activations of every layer, from the inputs to the outputs."""
        layers = [inputs.astype(self.weights.dtype, copy=False)]
        for links, bias in self._layers[:-1]:
            total = layers[-1] @ links + bias
            layers.append(np.maximum(total, 0) if self._rectified else np.tanh(total))
        links, bias = self._layers[-1]
        return [*layers, layers[-1] @ links + bias]

    def backward(self, layers: list[Array], error: Array) -> tuple[Array, Array]:
        """From an error's slope by the outputs, its slopes by the weights and by the inputs."""
        slopes: list[Array] = []
        for depth in reversed(range(len(self._layers))):
            slopes = [(layers[depth].T @ error).ravel(), error.sum(axis=0), *slopes]
            error = error @ self._layers[depth][0].T
            if depth:
                error *= self._gain(layers[depth])
        return np.concatenate(slopes), error

    def tangents(self, layers: list[Array], changes: Array) -> Array:
        """How the outputs for one sample change with each row of `changes` to its inputs."""
        changes = changes.astype(self.weights.dtype, copy=False)
        for (links, _), hidden in zip(self._layers[:-1], layers[1:-1], strict=True):
            changes = changes @ links * self._gain(hidden)
        result: Array = changes @ self._layers[-1][0]
        return result

    def _gain(self, hidden: Array) -> Array:
        gain: Array = hidden > 0 if self._rectified else 1 - hidden * hidden
        return gain
