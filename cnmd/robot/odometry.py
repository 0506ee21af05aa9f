"""From two wheel counters to a step."""

import math

import numpy as np

from cnmd.robot.profile import Odometry
from cnmd.space import Move, Vector


def rolled(before: Vector, after: Vector, odometry: Odometry) -> Vector:
    """Metres rolled by the left and right wheel, across a counter's limit in either direction."""
    counts = after - before
    if odometry.wrap:
        counts -= np.round(counts / odometry.wrap) * odometry.wrap
    return counts / odometry.counts_per_metre


def needed(move: Move, odometry: Odometry) -> Vector:
    """Metres that the left and right wheel roll in a turn or a drive."""
    swing = move.turn * odometry.wheel_base / 2
    return np.array([move.forward - swing, move.forward + swing])


def arc(wheels: Vector, odometry: Odometry) -> Vector:
    left, right = wheels
    turn = (right - left) / odometry.wheel_base
    chord = (left + right) / 2 * np.sinc(turn / math.tau)
    return np.array([chord * math.cos(turn / 2), chord * math.sin(turn / 2), turn])
