"""Poses from drifting wheels and sparse sonar. docs/survey.md describes the method."""

from cnmd.learning.survey.calibration import Wheels
from cnmd.learning.survey.survey import Survey

__all__ = ["Survey", "Wheels"]
