"""The a priori topologies: T as plane geometry, fixed or with terms that it learns.

A variable T corrects a step by three wheel terms: the error of distance, the error of turn, and
heading drift a metre. One set holds everywhere (tread wear), and each square metre adds its own
(carpet, slope). Both kinds learn how noisy the wheels are, which is no part of the mapping.
"""

import math

import numpy as np

from cnmd.kernel import kernel
from cnmd.space import Arrays, Vector, wrap

PATCH_M = 1.0
WHEEL_SPREAD = np.array([0.03, 0.03, 0.03])  # of the terms, before any evidence
WHEEL_WANDER = np.array([0.001, 0.001, 0.0005])  # a step; lets T follow wear
PATCH_SPREAD = np.array([0.012, 0.012, 0.006])  # most patches are like the rest of the floor
NOISE_RATE = 0.04  # the noise follows about the last 25 moves
NOISE_GAINS = (0.5, 8.0)  # bounds on the learned multiple of the usual noise

_ANY_PATCH = np.array([np.zeros(3), PATCH_SPREAD**2])


class Geometry:
    def __init__(self, variable: bool, stored: Arrays | None = None) -> None:
        self.variable = variable
        self.wheels = np.array([np.zeros(3), WHEEL_SPREAD**2])
        """The terms that hold everywhere, and their variances."""
        self.gains = np.full(3, 1.5)
        self._patches: dict[tuple[int, int], Vector] = {}
        if stored and variable:
            self.wheels[0] = stored["wheels"]
            cells = [(int(x), int(y)) for x, y in stored["patch_cells"]]
            self._patches = dict(zip(cells, stored["patch_terms"].astype(float), strict=True))

    def arrays(self) -> Arrays:
        return {
            "wheels": self.wheels[0].copy(),
            "patch_cells": np.array(list(self._patches), np.int32).reshape(-1, 2),
            "patch_terms": np.array(list(self._patches.values()), np.float32).reshape(-1, 2, 3),
        }

    def move(self, state: Vector, step: Vector) -> Vector:
        return self.predict(state, np.zeros((3, 3)), step)[0]

    def jacobians(self, state: Vector, step: Vector) -> tuple[Vector, Vector]:
        slopes = _advance(*self._arguments(state, step))[1]
        return slopes[0], slopes[1]

    def difference(self, state: Vector, other: Vector) -> Vector:
        difference = state - other
        difference[..., 2] = wrap(difference[..., 2])
        return difference

    def predict(self, pose: Vector, covariance: Vector, step: Vector) -> tuple[Vector, Vector]:
        """The pose after `step`, and its covariance."""
        after, slopes = _advance(*self._arguments(pose, step))
        return after, _spread(slopes, covariance, self.gains, self.wheels[1])

    def learn(
        self, pose: Vector, step: Vector, prior: Vector, correction: Vector, posterior: Vector
    ) -> None:
        """Learn from the `correction` that orienting made to the prediction for this step.

        `prior` and `posterior` are the pose's covariances before and after that correction.
        """
        if abs(step[0]) + abs(step[1]) + abs(step[2]) < 0.1:
            return
        slopes = _advance(*self._arguments(pose, step))[1]
        terms = self.wheels if self.variable else self.wheels.copy()
        patch = self._patches.get(_cell(pose), _ANY_PATCH).copy()
        precision = np.asarray(np.linalg.inv(prior), np.float64)
        _adapt(slopes, precision, correction, posterior, self.gains, terms, patch)
        if self.variable:
            self._patches[_cell(pose)] = patch

    def _arguments(self, pose: Vector, step: Vector) -> tuple[Vector, Vector, Vector]:
        terms = self.wheels[0] + self._patches.get(_cell(pose), _ANY_PATCH)[0]
        return np.ascontiguousarray(pose), np.ascontiguousarray(step), terms


def _cell(pose: Vector) -> tuple[int, int]:
    return math.floor(pose[0] / PATCH_M), math.floor(pose[1] / PATCH_M)


@kernel
def _advance(pose: Vector, step: Vector, terms: Vector) -> tuple[Vector, Vector]:
    """The next pose, and its derivatives by the pose, the step, the terms and three noises."""
    ahead, left, turn = step[0], step[1], step[2]
    distance = math.hypot(ahead, left)
    # A turn made before the drive swings all of it; one made along the way, half.
    first = abs(left * math.cos(turn) - ahead * math.sin(turn)) <= 0.02 * distance
    lever = 1.0 if first else 0.5
    course = pose[2] + lever * terms[1] * turn + 0.5 * terms[2] * distance
    scale, cos, sin = 1 + terms[0], math.cos(course), math.sin(course)
    dx, dy = scale * (cos * ahead - sin * left), scale * (sin * ahead + cos * left)
    after = np.empty(3)
    after[0], after[1] = pose[0] + dx, pose[1] + dy
    heading = pose[2] + (1 + terms[1]) * turn + terms[2] * distance
    after[2] = (heading + math.pi) % math.tau - math.pi

    by_ahead, by_left = ahead / max(distance, 1e-9), left / max(distance, 1e-9)
    moved = min(1.0, 10 * (distance + abs(turn)))  # wheels that stand still do not slip
    along = 0.001 + 0.003 * moved + 0.02 * distance + 0.003 * abs(turn)
    aside = 0.001 + 0.003 * moved + 0.008 * distance + 0.003 * abs(turn)
    swing = 0.001 + 0.004 * moved + math.hypot(0.02 * turn, 0.025 * distance)
    cos_way, sin_way = (
        math.cos(course + math.atan2(left, ahead)),
        math.sin(course + math.atan2(left, ahead)),
    )
    drift = terms[2]
    # Each column: a shift in x and y, a swing of the course, and a change of heading.
    columns = (
        (1.0, 0.0, 0.0, 0.0),
        (0.0, 1.0, 0.0, 0.0),
        (0.0, 0.0, 1.0, 1.0),
        (scale * cos, scale * sin, 0.5 * drift * by_ahead, drift * by_ahead),
        (-scale * sin, scale * cos, 0.5 * drift * by_left, drift * by_left),
        (0.0, 0.0, lever * terms[1], 1 + terms[1]),
        (dx / scale, dy / scale, 0.0, 0.0),
        (0.0, 0.0, lever * turn, turn),
        (0.0, 0.0, 0.5 * distance, distance),
        (along * cos_way, along * sin_way, 0.0, 0.0),
        (-aside * sin_way, aside * cos_way, 0.0, 0.0),
        (0.0, 0.0, 0.7 * lever * swing, swing),
    )
    slopes = np.empty((4, 3, 3))
    for index in range(12):
        x, y, swung, turned = columns[index]
        slopes[index // 3, 0, index % 3] = x - swung * dy
        slopes[index // 3, 1, index % 3] = y + swung * dx
        slopes[index // 3, 2, index % 3] = turned
    return after, slopes


@kernel
def _spread(slopes: Vector, covariance: Vector, gains: Vector, variances: Vector) -> Vector:
    spread = np.zeros((3, 3))
    for a in range(3):
        for b in range(3):
            for i in range(3):
                spread[a, b] += slopes[2, a, i] * slopes[2, b, i] * variances[i]
                spread[a, b] += slopes[3, a, i] * slopes[3, b, i] * gains[i] ** 2
                for j in range(3):
                    spread[a, b] += slopes[0, a, i] * covariance[i, j] * slopes[0, b, j]
    return spread


@kernel
def _evidence(
    column: Vector, precision: Vector, correction: Vector, posterior: Vector
) -> tuple[float, float]:
    """The slope and curvature of the scan's log-likelihood in a cause that acts along `column`."""
    lever = np.zeros(3)
    for a in range(3):
        for b in range(3):
            lever[a] += precision[a, b] * column[b]
    slope = curvature = 0.0
    for a in range(3):
        slope += lever[a] * correction[a]
        curvature += lever[a] * column[a]
        for b in range(3):
            curvature -= lever[a] * posterior[a, b] * lever[b]
    return slope, max(curvature, 0.0)


@kernel
def _adapt(
    slopes: Vector,
    precision: Vector,
    correction: Vector,
    posterior: Vector,
    gains: Vector,
    wheels: Vector,
    patch: Vector,
) -> None:
    for i in range(3):
        # Noise is raised when corrections are larger than it predicts, and lowered when smaller.
        slope, curvature = _evidence(slopes[3, :, i], precision, correction, posterior)
        surprise = min((slope**2 - curvature) * gains[i] ** 2, 6.0)
        gain = gains[i] * math.exp(NOISE_RATE * surprise)
        gains[i] = min(max(gain, NOISE_GAINS[0]), NOISE_GAINS[1])

        slope, curvature = _evidence(slopes[2, :, i], precision, correction, posterior)
        limit = 2.5 * math.sqrt(curvature)  # one slip must not become a habit
        slope = min(max(slope, -limit), limit)
        wheels[0, i] += wheels[1, i] * slope
        wheels[1, i] = wheels[1, i] / (1 + wheels[1, i] * curvature) + WHEEL_WANDER[i] ** 2
        patch[0, i] += patch[1, i] * slope
        patch[1, i] = max(patch[1, i] / (1 + patch[1, i] * curvature), 0.3 * PATCH_SPREAD[i] ** 2)
