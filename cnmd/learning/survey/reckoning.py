"""Dead reckoning steadied by sonar: a sliding window that knows nothing of earlier visits."""

import numpy as np

from cnmd.learning.survey.bundle import Bundle
from cnmd.learning.survey.calibration import ACROSS, ALONG, HEADING, JITTER, Calibration, motion
from cnmd.learning.survey.landmarks import Landmarks, explain
from cnmd.learning.survey.scans import Scans, Table
from cnmd.space import Vector

WINDOW = 20
_CONTEXT = 50
_SLACK_M = 0.0
_SLIPS, _TWISTS = np.meshgrid(np.linspace(-0.6, 0.6, 17), np.linspace(-2.5, 2.5, 201))
_LEAST_PRIOR = -9
_SEARCH_SLACK_M = 0.04
_POOR_FIT = 0.55
_CONVINCING_FIT = 10.5
_STALL_MARGIN = 5.0


class Reckoning:
    def __init__(self, scans: Scans, calibration: Calibration) -> None:
        self._scans, self._calibration = scans, calibration
        self.poses = Table(4)
        self._usual = 0.0
        self._landmarks: Landmarks | None = None

    def advance(self) -> None:
        """Place the newest scan, and adjust the window that it ends."""
        self.poses.append(self._guess())
        count = len(self.poses.rows)
        edge = max(self._scans.first + 1, count - WINDOW)
        held = np.arange(max(self._scans.first, edge - _CONTEXT), edge)
        bundle = Bundle(
            self._scans, self.poses.rows, np.arange(edge, count), held, self._calibration
        )
        age = count - 1 - bundle.echoes.scans
        bundle.adjust(_SLACK_M * (1 + 1 / (1 + age)), 1)
        self._landmarks = bundle.landmarks
        bundle.mark_contacts()
        bundle.teach(1 / WINDOW)

    def _guess(self) -> Vector:
        """Search for the newest scan's pose: least squares would not find it after a slip."""
        newest = len(self.poses.rows)
        steps, doubt = self._scans.steps.rows[newest:], self._scans.doubts.rows[newest]
        said, by_term = motion(steps, steps[:, 2])
        step = said[0] + by_term[0] @ self._calibration.terms
        noise = np.hypot(self._calibration.noise(steps)[0], doubt)
        echoes = self._scans.echoes(np.array([newest]))
        poses, priors = self._candidates(step, noise, _LEAST_PRIOR)
        if self._landmarks is None:
            return np.asarray(poses[priors.argmax()])
        fits = explain(echoes, poses, self._landmarks, self._calibration.half_cone, _SEARCH_SLACK_M)
        best = np.argmax(fits + priors)
        usual, self._usual = self._usual, 0.9 * self._usual + 0.1 * fits[best]
        if fits[best] < _POOR_FIT * usual:
            stall = np.array([abs(step[ALONG]), 0, 1 + abs(step[HEADING]), 0]) / 2
            others, _ = self._candidates(step, np.hypot(noise, stall), -2.5)
            rivals = explain(
                echoes, others, self._landmarks, self._calibration.half_cone, _SEARCH_SLACK_M
            )
            if rivals.max() > max(fits[best] + _STALL_MARGIN, 0.8 * usual, _CONVINCING_FIT):
                doubt[:] = stall
                return np.asarray(others[rivals.argmax()])
        return np.asarray(poses[best])

    def _candidates(self, step: Vector, noise: Vector, least: float) -> tuple[Vector, Vector]:
        """Poses that the step may have led to, and their log priors (Student's t, 3 degrees)."""
        spread = np.hypot(noise[HEADING], noise[JITTER])
        priors = -2 * np.log1p((_SLIPS / noise[ALONG]) ** 2 / 3) - 2 * np.log1p(
            (_TWISTS / spread) ** 2 / 3
        )
        slips, twists, priors = (grid[priors > least] for grid in (_SLIPS, _TWISTS, priors))
        x, y, heading, last_jitter = self.poses.rows[-1]
        jitters = step[JITTER] + twists * (noise[JITTER] / spread) ** 2
        headings = heading - last_jitter + step[HEADING] + step[JITTER] + twists
        places = (
            x
            + 1j * y
            + (step[ALONG] + slips + 1j * step[ACROSS]) * np.exp(1j * (headings - jitters))
        )
        return np.column_stack([places.real, places.imag, headings, jitters]), priors
