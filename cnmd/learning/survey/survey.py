"""The survey of a floor: takes steps and sensations, and keeps a pose for each."""

import math
from collections.abc import Callable

import numpy as np

from cnmd.learning.survey.bundle import Bundle
from cnmd.learning.survey.calibration import Calibration, Wheels
from cnmd.learning.survey.reckoning import Reckoning
from cnmd.learning.survey.scans import Scans, Table
from cnmd.sonar import Sonar
from cnmd.space import Vector, between, compose, wrap


class Survey:
    def __init__(self, sonar: Sonar, heartbeat: Callable[[], None] = lambda: None) -> None:
        self._sonar, self._heartbeat = sonar, heartbeat
        self._scans, self._calibration = Scans(len(sonar)), Calibration(sonar.cone)
        self._reckoning = Reckoning(self._scans, self._calibration)
        self._poses = Table(3)
        self._stored, self._start = 0, np.zeros(3)

    @classmethod
    def resume(cls, sonar, poses, sensations, start_pose, heartbeat=lambda: None):
        survey = cls(sonar, heartbeat)
        for pose, sensation in zip(poses, sensations, strict=True):
            survey._scans.append(np.zeros(3), np.full(3, np.inf), sonar.mounts, sensation)
            survey._poses.append(pose)
            survey._reckoning.start(pose)
        survey._stored, survey._start = len(poses), start_pose
        return survey

    @property
    def poses(self) -> Vector:
        poses = self._poses.rows.copy()
        poses[:, 2] = wrap(poses[:, 2])
        return poses

    @property
    def wheels(self) -> Wheels:
        return self._calibration.wheels

    def add(self, step: Vector, sensation: Vector, certain: bool = True) -> Vector:
        self._heartbeat()
        count = len(self._scans)
        if count == self._stored:
            self._scans.append(step, np.full(3, np.inf), self._sonar.mounts, sensation)
            pose = compose(self._start, step) if count else np.zeros(3)
            self._poses.append(pose)
            self._reckoning.start(pose)
            return pose
        doubt = np.array([math.hypot(*step[:2]), 0, abs(step[2])]) * (not certain)
        self._scans.append(step, doubt, self._sonar.mounts, sensation)
        self._reckoning.advance()
        self._poses.append(compose(self._poses.rows[-1], between(*self._reckoning.poses.rows[-2:])))
        poses = self._poses.rows
        free = np.arange(max(self._stored + 1, count - 11), count + 1)
        near = np.flatnonzero(np.hypot(*(poses[: free[0], :2] - poses[-1, :2]).T) < 3.5)
        held = np.union1d(near[:: len(near) // 60 + 1], np.arange(max(0, free[0] - 15), free[0]))
        Bundle(self._scans, poses, free, held, self._calibration).adjust(0.04, 2)
        return compose(poses[-1], np.zeros(3))

    def refine(self) -> None:
        free = np.arange(self._stored + 1, len(self._scans))
        if len(free):
            held = np.arange(free[0])
            bundle = Bundle(self._scans, self._poses.rows, free, held, self._calibration)
            for slack in (0.08, 0.05, 0.03, 0.02, 0.01, 0.01):
                self._heartbeat()
                bundle.adjust(slack, 2)
