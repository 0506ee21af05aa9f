"""Interpolation coding (Chrisley 1990, section 3.2), and reading coded ranges as likelihoods."""

import math
from dataclasses import dataclass

import numpy as np

from cnmd.predictive.protocols import Match
from cnmd.space import Array, Vector

OUTLIERS = 0.1
"""The share of ranges that no map explains: ghosts, lost echoes and passers-by."""
INDEPENDENCE = 0.5
"""Neighbouring beams share a network's errors, so each counts for less than a whole witness."""


@dataclass(frozen=True)
class Coding:
    """A value shared between the two nearest of some evenly spaced units."""

    low: float
    high: float
    units: int

    @property
    def spacing(self) -> float:
        return (self.high - self.low) / (self.units - 1)

    @property
    def centres(self) -> Vector:
        return np.linspace(self.low, self.high, self.units)

    def encode(self, values: Array) -> Array:
        """Adds an axis of units. Values past either end are capped, and `nan` lights no unit."""
        offsets = np.clip(values, self.low, self.high)[..., None] - self.centres
        code: Array = np.fmax(0, 1 - np.abs(offsets) / self.spacing)
        return code

    def slope(self, value: float) -> Vector:
        """The derivative of `encode`."""
        slope = np.zeros(self.units)
        if self.low <= value < self.high:
            below = min(int((value - self.low) / self.spacing), self.units - 2)
            slope[below : below + 2] = -1 / self.spacing, 1 / self.spacing
        return slope

    def decode(self, code: Array) -> Array:
        """The centre of mass about the strongest unit; a mean of two far peaks would be neither."""
        near = code * (np.abs(np.arange(self.units) - code.argmax(axis=-1)[..., None]) <= 1)
        values: Array = near @ self.centres / near.sum(axis=-1)
        return values


def encode_angles(angles: Array, units: int) -> tuple[Array, Array]:
    """The same coding round a circle, and its derivative."""
    offsets = (angles[..., None] * units / math.tau - np.arange(units) + 1) % units - 1
    lit = offsets < 1
    return (1 - np.abs(offsets)) * lit, np.where(offsets < 0, 1, -1) * lit * units / math.tau


class Readout:
    """Scores a sensation against a network's outputs.

    Trained on coded ranges, a beam's units come to hold the chance of each range. The last unit
    is the cap: no echo.
    """

    def __init__(self, coding: Coding, usual: Vector) -> None:
        """`usual` is the mean code over the whole floor."""
        self.coding, self.usual = coding, usual
        self._apart = np.abs(coding.centres[:, None] - coding.centres)

    def ranges(self, chances: Array, max_range: float) -> Vector:
        ranges = self.coding.decode(chances)
        return np.where(ranges < max_range, ranges, np.inf)

    def evidence(self, sensation: Vector, blur: float) -> Array:
        """For each beam and unit: how much likelier the range is there than anywhere."""
        heard = self.coding.encode(sensation) @ self._blurring(blur).T
        said = ~np.isnan(sensation)[:, None]
        ratio = np.divide(heard, heard @ self.usual[:, None], out=np.ones_like(heard), where=said)
        evidence: Array = OUTLIERS + (1 - OUTLIERS) * ratio
        return evidence

    def scores(self, chances: Array, sensation: Vector, blur: float = 0.0) -> Vector:
        """One score for each leading row of `chances[..., beam, unit]`."""
        ratios = np.einsum("...bu,bu->...b", chances, self.evidence(sensation, blur))
        scores: Vector = INDEPENDENCE * np.log(ratios).sum(axis=-1)
        return scores

    def match(self, chances: Array, slopes: Array, sensation: Vector, blur: float) -> Match:
        """`slopes` holds the derivative of `chances` by each unit of the state."""
        evidence = self.evidence(sensation, blur)
        ratios = (chances * evidence).sum(axis=1)
        gradient = (slopes * evidence).sum(axis=2) @ (1 / ratios)
        blurring, said = self._blurring(blur), ~np.isnan(sensation)
        heard = chances[said] @ blurring + OUTLIERS * self.usual
        fisher = (slopes[:, said] @ blurring / np.sqrt(heard)).reshape(len(slopes), -1)
        score = float(np.log(ratios).sum())
        return Match(
            INDEPENDENCE * score, INDEPENDENCE * gradient, INDEPENDENCE * fisher @ fisher.T
        )

    def _blurring(self, blur: float) -> Array:
        spread = np.exp(-0.5 * (self._apart / (blur + self.coding.spacing / 4)) ** 2)
        blurring: Array = spread / spread.sum(axis=1, keepdims=True)
        return blurring


def usual_code(coding: Coding, sensations: Array) -> Vector:
    """The mean code, as if each unit had been lit once besides."""
    counts: Vector = coding.encode(sensations).reshape(-1, coding.units).sum(axis=0) + 1
    return counts / float(counts.sum())
