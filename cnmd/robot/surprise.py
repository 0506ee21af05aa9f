"""Whether two scans bear out the move between them, judged with no map."""

import math

import numpy as np

from cnmd.robot import gains
from cnmd.sonar import Sonar
from cnmd.space import Array, Move, Vector

# Shares of the echoes that the scan before does not explain. An ordinary move leaves 0.4.
ELSEWHERE = 0.76
UNMOVED, UNMOVED_LEAD = 0.15, 0.25
TELLING_TURN, TELLING_DRIVE_M, HELD_BEAMS = 0.35, 0.14, 1.2
SAME_WALL_M = 0.06
FEWEST_ECHOES = 8
CARRIED = 0.45  # between jobs, the share of bearings that must change to suggest a new place


def _unexplained(before: Vector, step: Vector, after: Vector, sonar: Sonar) -> float:
    trial = gains.Trial(before, Move(float(step[2]), _driven(step)), after)
    return float(gains.mismatch(trial, np.ones(1), sonar)[0])


def _telling(before: Vector, after: Vector) -> bool:
    return bool(min(np.isfinite(before).sum(), np.isfinite(after).sum()) >= FEWEST_ECHOES)


def elsewhere(before: Vector, step: Vector, after: Vector, sonar: Sonar) -> bool:
    """The robot is not where the step leads: it was carried, or a wheel did not turn."""
    return _telling(before, after) and _unexplained(before, step, after, sonar) > ELSEWHERE


def walls_go_on(feet: Array, step: Vector, after: Vector, sonar: Sonar) -> bool:
    """Whether some wall, given by its foot before the step, is heard where it should now be."""
    normals = np.angle(feet)
    distances = np.abs(feet) - step[0] * np.cos(normals) - step[1] * np.sin(normals)
    facing = np.cos(sonar.bearings + step[2] - normals[:, None]) > math.cos(sonar.cone)
    ahead = (sonar.mounts[:, :2] @ [1, 1j] * np.exp(-1j * sonar.bearings)).real
    return bool((facing & (np.abs(after + ahead - distances[:, None]) < SAME_WALL_M)).any())


def unmoved(before: Vector, step: Vector, after: Vector, sonar: Sonar) -> bool:
    """The robot is where it was, though the step should have changed what it senses."""
    # Along a corridor a drive changes nothing, so only a turn can tell.
    if (
        abs(step[2]) < TELLING_TURN
        or not _telling(before, after)
        or changed(before, after) > UNMOVED
    ):
        return False
    still = _unexplained(before, np.zeros(3), after, sonar)
    return _unexplained(before, step, after, sonar) > still + UNMOVED_LEAD


def held(before: Vector, step: Vector, after: Vector, sonar: Sonar) -> bool:
    """A drive that left the walls ahead and behind where they were."""
    if abs(ahead := _driven(step)) < TELLING_DRIVE_M:
        return False
    turned = before[np.cos(sonar.bearings[:, None] + step[2] - sonar.bearings).argmax(axis=1)]
    trial = gains.Trial(turned, Move(0.0, ahead), after)
    none, half, whole = gains.drive_votes(trial, np.array([0, 0.5, 1]), sonar.bearings)
    if none < max(half, whole) + HELD_BEAMS:
        return False
    still = _unexplained(before, step * [0, 0, 1], after, sonar)
    return _unexplained(before, step, after, sonar) > still + UNMOVED_LEAD / 2


def _driven(step: Vector) -> float:
    return float(step[0] * math.cos(step[2]) + step[1] * math.sin(step[2]))


def changed(before: Vector, after: Vector) -> float:
    """Of the bearings with an echo in either scan, the share that differ."""
    heard = (np.isfinite(before) | np.isfinite(after)) & ~np.isnan(before + after)
    near, far = np.minimum(before, after)[heard], np.maximum(before, after)[heard]
    differing = far - near > gains.RANGE_SLACK_M + gains.RANGE_SLACK_SHARE * near
    return float(differing.sum() / max(heard.sum(), 5))
