"""Dead reckoning steadied by sonar: a sliding window that knows nothing of earlier visits."""

import numpy as np

from cnmd.learning.survey.bundle import Bundle, P
from cnmd.learning.survey.calibration import TERMS, Calibration
from cnmd.learning.survey.landmarks import Landmarks, explain
from cnmd.learning.survey.scans import Scans, Table
from cnmd.space import Vector, compose

WINDOW = int(P("W", 20))
_CONTEXT = int(P("CX", 30))
_SLACK_M = P("SL", 0.025)


class Reckoning:
    def __init__(self, scans: Scans, calibration: Calibration) -> None:
        self._scans, self._calibration = scans, calibration
        self.poses = Table(3)
        self._first = 0
        self._landmarks: Landmarks | None = None

    def start(self, pose: Vector) -> None:
        self._first, self._landmarks = len(self.poses.rows), None
        self.poses.append(pose)

    def advance(self) -> None:
        """Place the newest scan, and adjust the window that it ends."""
        self.poses.append(self._guess())
        count = len(self.poses.rows)
        edge = max(self._first + 1, count - WINDOW)
        held = np.arange(max(self._first, edge - _CONTEXT), edge)
        bundle = Bundle(self._scans, self.poses.rows, np.arange(edge, count), held, self._calibration)
        age = count - 1 - bundle.echoes.scans
        bundle.adjust(_SLACK_M * (1 + P("NS", 1) / (1 + age)), int(P("IT", 1)))
        self._landmarks = bundle.landmarks
        self._calibration.learn(bundle.terms, bundle.squares.covariance(np.arange(TERMS)), 1 / WINDOW)

    def _guess(self) -> Vector:
        newest = len(self.poses.rows)
        steps = self._scans.steps.rows[newest : newest + 1]
        step = self._calibration.corrected(steps)[0]
        pose = compose(self.poses.rows[-1], step)
        if self._landmarks is None:
            return pose
        noise = np.hypot(self._calibration.noise(steps)[0], self._scans.doubts.rows[newest])
        along, turn = np.meshgrid(np.linspace(-.6, .6, 17), np.linspace(-0.8, 0.8, 65))
        along, turn = along.ravel(), turn.ravel()
        prior = -2 * np.log1p((along / noise[0]) ** 2 / 3) - 2 * np.log1p((turn / noise[2]) ** 2 / 3)
        keep = prior > -P("PK", 11)
        poses = compose(pose, np.column_stack([along, 0 * along, turn])[keep])
        echoes = self._scans.echoes(np.array([newest]))
        fit = explain(echoes, np.ascontiguousarray(poses), self._landmarks, self._calibration.half_cone, 0.04)
        return poses[np.argmax(P("EV", 1.5) * fit + prior[keep])]
