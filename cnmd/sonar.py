"""The sonars of a robot, and what they report.

A sensation is one range a bearing: `inf` is no echo, and `nan` is a bearing of which nothing is
said (a partial goal, or a sonar that cannot be trusted).
"""

from dataclasses import dataclass

from cnmd.space import Vector


@dataclass(frozen=True, eq=False)
class Sonar:
    mounts: Vector
    """The pose of each sonar on the robot, one row each: x, y, bearing."""
    cone: float
    """The full width of a beam, in radians."""
    min_range: float
    max_range: float

    @property
    def bearings(self) -> Vector:
        return self.mounts[:, 2]

    def __len__(self) -> int:
        return len(self.mounts)
