"""The steps of a recorded route that has only its ranges, worked out from the scans themselves."""

from collections.abc import Callable

import numpy as np

from cnmd.planning.goals import is_partial
from cnmd.predictive.echo_field import EchoField
from cnmd.sonar import Sonar
from cnmd.space import LONGEST_MOVE_M, Vector, compose

REMEMBERED = 4  # scans that the next is compared with
BLUR_M = 0.06  # bridges the gaps between the moves that are tried
LEAST_SCORE, MOST_STRANGE = 0.0, 0.25  # if more scans than this score less, they are not a route

# Prices, in nats. A room after half a turn senses much the same, and so does a corridor farther
# on: a scan like the last most likely came from a whole move along one.
TURNING, PER_RAD, BACKWARDS = 2.0, 6.0, 4.0
PER_M_SHORT, STANDING = 15.0, 15.0
REAL_TURN_RAD = 0.2


def _moves() -> tuple[Vector, Vector]:
    """Every turn and drive as a step, and its price."""
    grid = np.meshgrid(
        np.radians(np.arange(-180, 180, 4)), np.arange(-10, 11) / 10 * LONGEST_MOVE_M
    )
    turns, runs = (axis.ravel() for axis in grid)
    short = PER_M_SHORT * np.maximum(0.9 * LONGEST_MOVE_M - np.abs(runs), 0)
    prices = np.where(runs == 0, STANDING * (np.abs(turns) < REAL_TURN_RAD), short)
    prices += TURNING * (turns != 0) + PER_RAD * np.abs(turns) + BACKWARDS * (runs < 0)
    return np.c_[runs * np.cos(turns), runs * np.sin(turns), turns], prices


def steps_between(sonar: Sonar, sensations: Vector, heartbeat: Callable[[], None]) -> Vector | None:
    """Each is a turn and a drive. None if the sensations do not follow one another."""
    (moves, prices), poses, steps, strange = _moves(), [np.zeros(3)], [np.zeros(3)], 0
    for index, sensation in enumerate(sensations[1:], 1):
        field = EchoField(sonar)
        for earlier in range(max(0, index - REMEMBERED), index):
            field.learn(poses[earlier], sensations[earlier])
        tried = np.ascontiguousarray(compose(poses[-1], moves))
        scores = field.scores(poses[-1], tried, sensation, BLUR_M)
        best = int(np.argmax(scores - prices))
        strange += bool(scores[best] <= LEAST_SCORE or is_partial(sensation))
        poses.append(tried[best])
        steps.append(moves[best])
        heartbeat()
    return None if strange > MOST_STRANGE * (len(sensations) - 1) else np.array(steps)
