"""Dead reckoning steadied by sonar: a sliding window that knows nothing of earlier visits."""

import numpy as np

from cnmd.slam.bundle import Bundle
from cnmd.slam.calibration import ACROSS, ALONG, HEADING, JITTER, Calibration, motion
from cnmd.slam.landmarks import Landmarks
from cnmd.slam.scans import Scans, Table
from cnmd.space import Vector

_WINDOW, _CONTEXT = 20, 50
"""The scans that may still move, and those before them that show where the walls are."""
_STEADY_WALL_M = 2.0
"""A wall so long holds the heading."""
_SLIPS, _TWISTS = np.meshgrid(np.linspace(-0.6, 0.6, 17), np.linspace(-3.15, 3.15, 253))
"""The errors of a step that are searched, in metres and radians: as fine as landmarks' gates."""
_SEARCH_SLACK_M = 0.04
_LEAST_PRIOR, _LEAST_STALL_PRIOR = -9.0, -2.5
"""In nats below the likeliest error."""
_POOR_FIT, _GOOD_FIT = 0.55, 0.8
"""As shares of the echoes that are usually explained."""
_STALL_MARGIN, _CONVINCING_FIT = 5.0, 10.5
"""In echoes. Fewer fit by chance somewhere, and a quarter turn would be taken for a stall."""


class SlidingWindow:
    def __init__(self, scans: Scans, calibration: Calibration) -> None:
        self._scans, self._calibration = scans, calibration
        self.poses = Table(4)
        self.steadiness = Table()
        """For each scan, how many of its echoes came from long walls."""
        self._landmarks: Landmarks | None = None
        self._usual_fit = 0.0

    def place(self, pose: Vector) -> None:
        self.poses.append(pose)
        self.steadiness.append(0)

    def advance(self) -> None:
        """Place the newest scan, and adjust the window that it ends."""
        self.place(self._guess())
        poses, first = self.poses.rows, self._scans.first
        edge = max(first + 1, len(poses) - _WINDOW)
        free, held = np.arange(edge, len(poses)), np.arange(max(first, edge - _CONTEXT), edge)
        bundle = Bundle(self._scans, poses, free, held, self._calibration)
        bundle.adjust(slack=0.0)
        bundle.teach(_WINDOW)
        echoes, landmarks = bundle.echoes, bundle.landmarks
        self._scans.contacts.rows[echoes.scans, echoes.beams] = landmarks.contacts(poses)
        steady = np.r_[2 * landmarks.walls[:, 3] > _STEADY_WALL_M, False][landmarks.wall_of]
        self.steadiness.rows[free] = np.bincount(echoes.scans[steady], minlength=len(poses))[free]
        self._landmarks = landmarks

    def _guess(self) -> Vector:
        """Search for the newest scan's pose, which least squares would not find after a slip."""
        newest = np.array([len(self.poses.rows)])
        steps, doubt = self._scans.steps.rows[newest], self._scans.doubts.rows[newest[0]]
        said, by_term = motion(steps, self._scans.turns(newest))
        step = said[0] + by_term[0] @ self._calibration.terms
        noise = self._calibration.noise(self._scans.sizes(newest))[0]
        poses, priors = self._candidates(step, np.hypot(noise, doubt), _LEAST_PRIOR)
        if self._landmarks is None:
            return np.asarray(poses[priors.argmax()])
        if doubt.any():
            # The move may have run in part, but not twice over, and not backwards.
            ran = poses[:, 2] - poses[priors.argmax(), 2] + step[HEADING] / 2
            possible = np.abs(ran) < abs(step[HEADING]) / 2 + 4 * np.hypot(*noise[HEADING:])
            poses, priors = poses[possible], priors[possible]
        echoes = self._scans.echoes(newest)
        fits = self._landmarks.explain(echoes, poses, _SEARCH_SLACK_M)
        best, usual = np.argmax(fits + priors), self._usual_fit
        self._usual_fit += (fits[best] - usual) / 10
        if fits[best] < _POOR_FIT * usual and len(echoes.ranges) > _CONVINCING_FIT:
            # With one wheel stalled, a drive turns the robot by up to a radian.
            stall = np.array([abs(step[ALONG]), 0, 1 + abs(step[HEADING]), 0]) / 2
            others, _ = self._candidates(step, np.hypot(noise, stall), _LEAST_STALL_PRIOR)
            rivals = self._landmarks.explain(echoes, others, _SEARCH_SLACK_M)
            if rivals.max() > max(fits[best] + _STALL_MARGIN, _GOOD_FIT * usual, _CONVINCING_FIT):
                doubt[:] = stall
                return np.asarray(others[rivals.argmax()])
        return np.asarray(poses[best])

    def _candidates(self, step: Vector, noise: Vector, least: float) -> tuple[Vector, Vector]:
        """Poses that the step may have led to, and their log priors (Student's t, 3 degrees)."""
        spread = np.hypot(noise[HEADING], noise[JITTER])
        priors = -2 * np.log1p((_SLIPS / noise[ALONG]) ** 2 / 3)
        priors -= 2 * np.log1p((_TWISTS / spread) ** 2 / 3)
        slips, twists, priors = (grid[priors > least] for grid in (_SLIPS, _TWISTS, priors))
        x, y, heading, last_jitter = self.poses.rows[-1]
        jitters = step[JITTER] + twists * (noise[JITTER] / spread) ** 2
        headings = heading - last_jitter + step[HEADING] + step[JITTER] + twists
        shifts = (step[ALONG] + slips + 1j * step[ACROSS]) * np.exp(1j * (headings - jitters))
        return np.column_stack([x + shifts.real, y + shifts.imag, headings, jitters]), priors
