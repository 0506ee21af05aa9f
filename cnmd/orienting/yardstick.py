"""How well a scan should fit the map at the right place, so that a poor fit can be told."""

import math

import numpy as np

from cnmd.orienting.tracking import TEMPER
from cnmd.predictive.map import PredictiveMap
from cnmd.space import Vector

RATE = 0.04  # it follows about the last 25 moves
LEVELS = (0.5, 1.6)  # a dense crowd, and a thoroughly learned floor
FIRST_SCATTER, LOST_SCATTER, SCATTERS = 0.18, 0.25, (0.12, 0.5)
SURVEYED_SCANS = 100


class Yardstick:
    def __init__(self, chart: PredictiveMap) -> None:
        self._map = chart
        self._usual_score, self._per_promise = math.nan, 0.0
        self.level = 1.0
        """How well scans have lately fitted, against what the map's own samples suggest."""
        self.scatter = FIRST_SCATTER
        """The mean deviation of their shares from 1. It is larger in a crowd."""

    def usual(self, sensation: Vector) -> float:
        """The evidence to expect of this scan. A silent one has little to give."""
        chart, promise = self._map, self._map.field.promise
        if self._usual_score != chart.usual_score:
            some = chart.samples.sensations[:: len(chart.samples) // SURVEYED_SCANS + 1]
            typical = max(float(np.median([promise(scan) for scan in some])), 1.0)
            self._usual_score = chart.usual_score
            self._per_promise = TEMPER * chart.usual_score / typical
        return max(self.level * self._per_promise * promise(sensation), 1.0)

    def below(self, deviations: float) -> float:
        """The share of the usual evidence that lies so many mean deviations low."""
        return 1 - deviations * self.scatter

    def learn(self, share: float, novelty: float) -> None:
        rate, miss = RATE * novelty, max(share, 0.0) - 1
        self.level = min(max(self.level * (1 + rate * miss), LEVELS[0]), LEVELS[1])
        self.scatter += rate * (min(abs(miss), SCATTERS[1]) - self.scatter)
        self.scatter = max(self.scatter, SCATTERS[0])

    def relax(self, novelty: float) -> None:
        """While the robot is lost, what it knew of the conditions goes stale."""
        self.level += RATE * novelty * (1 - self.level)
        self.scatter += RATE * novelty * max(LOST_SCATTER - self.scatter, 0.0)
