"""What the loop needs of a robot, be it on a serial line or simulated in place."""

import math
from typing import NamedTuple, Protocol

from cnmd.space import Move, Vector


class Scan(NamedTuple):
    ranges: Vector
    bumped: bool = False
    low_range: float = math.inf
    """From the front of the body to what a sonar near the floor sees straight ahead."""
    battery_low: bool = False


class Motion(NamedTuple):
    step: Vector
    """From odometry if the robot has any; otherwise the move as it was sent, after rounding."""
    certain: bool = True
    """False if any part of the move, from none to all, may have run."""


class Robot(Protocol):
    def scan(self) -> Scan: ...

    def move(self, move: Move) -> Motion: ...

    def wait(self, seconds: float) -> None: ...
