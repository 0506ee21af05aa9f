"""Where, in one job, something that the sonar cannot hear has held the robot back."""

import math

import numpy as np

from cnmd.faults import Fault
from cnmd.space import Vector

MOST_SNAGS = 3
RIM_M = 0.05  # outside the body
FRONT = np.linspace(-0.8, 0.8, 9)  # radians; it may have touched anywhere on this arc


class Snags:
    def __init__(self, radius: float) -> None:
        self._radius, self._count = radius, 0
        self.points: Vector = np.empty((0, 2))

    def note(self, pose: Vector | None, step: Vector) -> None:
        self._count += 1
        if self._count == MOST_SNAGS:
            raise Fault(
                "caught",
                "The robot keeps driving without getting anywhere. Look for something that its "
                "sonar cannot hear, such as a low box or a smooth corner, or for a stalled wheel.",
            )
        if pose is not None:
            ahead = pose[2] + math.atan2(step[1], step[0]) + FRONT
            rim = (self._radius + RIM_M) * np.c_[np.cos(ahead), np.sin(ahead)]
            self.points = np.concatenate([self.points, pose[:2] + rim])
