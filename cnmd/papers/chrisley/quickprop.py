"""Two ways to change weights: Quickprop after a whole epoch, and Adam after a few samples."""

import numpy as np

from cnmd.space import Array

GROWTH = 1.75
"""Fahlman's limit on a step, as a multiple of the last one."""


class Quickprop:
    """Fahlman's rule: each weight jumps to the foot of a parabola through its last two slopes.

    The two slopes must be of the same error, so it cannot learn from changing samples.
    """

    def __init__(self, weights: Array, rate: float | Array) -> None:
        self._weights, self._rate = weights, rate
        self._slope, self._step = np.zeros_like(weights), np.zeros_like(weights)

    def update(self, slope: Array) -> None:
        downhill = slope * self._step < 0
        fall = self._slope - slope
        ratio = np.divide(slope, fall, out=np.zeros_like(slope), where=fall != 0)
        # A slope that has hardly eased, or has steepened, puts the foot far off or behind.
        steep = downhill & (np.abs(slope) * (1 + GROWTH) >= np.abs(self._slope) * GROWTH)
        step = self._step * np.where(steep, GROWTH, np.clip(ratio, -1, GROWTH))
        step -= self._rate * slope * (downhill | (self._step == 0))
        self._weights += step
        self._slope, self._step = slope, step

    def restart(self) -> None:
        """Take back the last step, and go on by plain descent."""
        self._weights -= self._step
        self._step = np.zeros_like(self._step)


class Adam:
    """Kingma and Ba's rule, for learning online, where each slope is of other samples."""

    def __init__(self, weights: Array) -> None:
        self._weights = weights
        self._mean, self._square = np.zeros_like(weights), np.zeros_like(weights)
        self._updates = 0

    def update(self, slope: Array, rate: float) -> None:
        self._updates += 1
        self._mean += 0.1 * (slope - self._mean)
        # The offset keeps an idle weight's average out of the slow, denormal floats.
        self._square += 0.01 * (slope * slope + 1e-16 - self._square)
        unbiased = (1 - 0.99**self._updates) ** 0.5 / (1 - 0.9**self._updates)
        self._weights -= rate * unbiased * self._mean / np.sqrt(self._square)
