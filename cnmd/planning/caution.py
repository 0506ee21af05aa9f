"""What the map adds to the guard: solids that the sonar may miss, and keep-out zones."""

import numpy as np

from cnmd.orienting.belief import Hypothesis
from cnmd.planning.ways import ZONE_MARGIN_M
from cnmd.robot.guard import free_run
from cnmd.space import Array, Vector

SOLID_SLACK_M = 0.02  # the map draws solids a little large
HEARD_M = 0.06  # a solid no farther than this in front of a wall's tangent is part of that wall
BESIDE_M = 0.22  # and one this near its foot is that very thing, drawn a little off
# A sharp, smooth corner is silent from its diagonal, and may stand out beyond what the map has
# of it. Near one the robot gives a wide berth, or else creeps, so as to hear its faces in time.
BERTH_M, CREEPING_BERTH_M, CREEP_M = 0.15, 0.045, 0.15
PLAUSIBLE = 9.0  # nats behind the best; such hypotheses must all be kept out of zones
STRAY = 0.1  # metres a metre


def short_of_solids(
    pose: Vector, solid: Vector, feet: Array, radius: float, courses: Vector
) -> Vector:
    """`feet` are the nearest points of the walls that the sonar hears now."""
    points = _near(pose, solid, radius + 0.7)
    points = points[np.abs(points) > radius - 2 * SOLID_SLACK_M]
    beyond = (points[:, None] * np.exp(-1j * np.angle(feet))).real - np.abs(feet)
    heard = (beyond > -HEARD_M) | (np.abs(points[:, None] - feet) < BESIDE_M)
    silent = points[~heard.any(axis=1)]
    creeping = np.minimum(CREEP_M, free_run(silent, courses, radius + CREEPING_BERTH_M))
    wary = np.maximum(creeping, free_run(silent, courses, radius + BERTH_M))
    return np.minimum(wary, free_run(points, courses, radius - SOLID_SLACK_M))


def short_of_zones(live: list[Hypothesis], fence: Vector, radius: float, courses: Vector) -> Vector:
    reach = np.full(len(courses), np.inf if live or not len(fence) else 0.0)
    for hypothesis in live if len(fence) else ():
        if hypothesis.weight > live[0].weight - PLAUSIBLE:
            posts = _near(hypothesis.pose, fence, radius + 1.0)
            reach = np.minimum(reach, free_run(posts, courses, radius + ZONE_MARGIN_M / 2, STRAY))
    return reach


def _near(pose: Vector, points: Vector, within: float) -> Array:
    """The points near a pose, as complex numbers in its frame."""
    local = (points - pose[:2]) @ [1, 1j]
    return np.asarray(local[np.abs(local) < within] * np.exp(-1j * pose[2]))
