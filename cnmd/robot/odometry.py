"""From two wheel counters to a step."""

import math

import numpy as np

from cnmd.robot.dialect import Odometry
from cnmd.space import Move, Vector


def rolled(before: Vector, after: Vector, odometry: Odometry) -> Vector:
    """Metres rolled by the left and right wheel, across a counter's limit in either direction."""
    counts = after - before
    if odometry.wrap:
        counts -= np.round(counts / odometry.wrap) * odometry.wrap
    return counts / odometry.counts_per_metre


def needed(move: Move, wheel_base: float) -> Vector:
    """Metres that the left and right wheel roll in a turn or a drive."""
    swing = move.turn * wheel_base / 2
    return np.array([move.forward - swing, move.forward + swing])


def arc(wheels: Vector, wheel_base: float) -> Vector:
    left, right = wheels
    turn = (right - left) / wheel_base
    chord = (left + right) / 2 * np.sinc(turn / math.tau)
    return np.array([chord * math.cos(turn / 2), chord * math.sin(turn / 2), turn])
