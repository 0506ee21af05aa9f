"""Keeping the map true on ordinary errands.

Each patch of floor keeps a few samples. A new one enters if its patch has room, or if it
surprised the map, and then the oldest leaves. So the map grows with the floor and not with time,
and where nothing changed the first samples stay, and hold the frame in place. A passer-by is in
one sample among many that saw through the same spot, and never becomes solid.
"""

from collections import deque

import numpy as np

from cnmd.orienting.belief import Hypothesis
from cnmd.predictive.map import PredictiveMap
from cnmd.predictive.samples import Samples
from cnmd.space import Vector

PATCH_M = 0.3  # the radius of a patch
PATCH_SAMPLES = 2
SURPRISING = 0.75  # of the usual fit
PROBATION_SCANS = 3  # a scan counts only if the robot is still oriented this much later
SHARPEST_M = 0.06  # a sample's pose must be known this well
REFIT_SHARE, REFIT_LEAST = 0.04, 15  # new samples that make it worth fitting D again


class Lifelong:
    def __init__(self, chart: PredictiveMap) -> None:
        self._map = chart
        self._waiting: deque[tuple[Vector, Vector, bool]] = deque()
        self._unfitted = 0
        self._last = np.full(3, np.inf)

    def doubt(self) -> None:
        self._waiting.clear()

    def offer(self, best: Hypothesis, sensation: Vector) -> bool:
        """Return whether the samples changed."""
        pose, covariance, fit = best.pose, best.covariance, 1.0
        sharp = covariance[0, 0] + covariance[1, 1] < SHARPEST_M**2
        if sharp and np.hypot(*(pose - self._last)[:2]) > PATCH_M:
            self._waiting.append((pose, sensation, fit < SURPRISING))
            self._last = pose
        return len(self._waiting) > PROBATION_SCANS and self._admit(*self._waiting.popleft())

    def consolidate(self) -> None:
        """Fit D again, if enough is new. For between errands."""
        if self._unfitted >= max(REFIT_LEAST, REFIT_SHARE * len(self._map.samples)):
            self._map.refresh()
            self._unfitted = 0

    def _admit(self, pose: Vector, sensation: Vector, surprising: bool) -> bool:
        samples = self._map.samples
        patch = samples.distances(pose) < PATCH_M
        sensed = np.flatnonzero(patch & samples.sensed)
        kept = ~patch | samples.sensed
        if len(sensed) >= PATCH_SAMPLES:
            if not surprising:
                return False
            kept[sensed[0]] = False
        self._map.samples = samples[kept] + Samples.of(pose[None], sensation[None])
        self._unfitted += 1
        return True
