"""Small moves in front of a wall, to measure a profile's units, signs and times by the sonar."""

from cnmd.robot.calibration.driving import LONGEST_M
from cnmd.robot.calibration.placement import ROOM_M
from cnmd.robot.calibration.procedure import Calibration

__all__ = ["LONGEST_M", "ROOM_M", "Calibration"]
