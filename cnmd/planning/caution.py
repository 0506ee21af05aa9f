"""What the map adds to the guard: solids that the sonar may miss, and keep-out zones."""

import numpy as np

from cnmd.orienting.belief import Hypothesis
from cnmd.planning.ways import ZONE_MARGIN_M
from cnmd.predictive.map import PredictiveMap
from cnmd.robot.guard import free_run
from cnmd.space import LONGEST_MOVE_M, Array, Vector

SOLID_SLACK_M = 0.02  # the map draws solids a little large
HEARD_M = 0.06  # a solid no farther than this in front of a wall's tangent is part of that wall
BESIDE_M = 0.22  # and one this near its foot is that very thing, drawn a little off

Berths = tuple[tuple[float, float], ...]  # a gap to keep, and the longest move that may keep it
# A sharp, smooth corner is silent from its diagonal, and may stand out beyond what the map has
# of it. Near one the robot gives a wide berth, or else creeps, so as to hear its faces in time.
BERTHS: Berths = ((0.15, np.inf), (0.045, 0.15))
# Such a corner may also stand 0.15 m out from floor that no square pulse has crossed. What lies
# just beyond a door can never be proven, so the robot must be able to creep into it.
VENTURES: Berths = ((0.2, np.inf), (0.12, 0.2), (-0.25, 0.08))
# On new ground the narrow berths are kept for the middle of a gap, and these hold elsewhere.
NEW_BERTHS: Berths = ((0.17, np.inf), (0.11, 0.15))
NEW_VENTURES: Berths = ((0.22, np.inf), (0.17, 0.2))
ABREAST_M, OFF_CENTRE_M = 0.15, 0.16  # how far ahead a gap's sides count, and may differ

PLAUSIBLE = 9.0  # nats behind the best; such hypotheses must all be kept out of zones
STRAY = 0.1  # metres a metre


def corners_may_be_silent(chart: PredictiveMap) -> bool:
    """An imported plan shows them all, heard or not."""
    return chart.audibility.doubtful and not chart.imported


class Hazards:
    """What may stand around a pose unheard, as complex numbers in its frame."""

    def __init__(
        self, chart: PredictiveMap, pose: Vector, snags: Vector, feet: Array, radius: float
    ) -> None:
        """`feet` are the nearest points of the walls that the sonar hears now."""
        self._radius = radius
        within = radius + LONGEST_MOVE_M + 0.25
        solid = _near(pose, np.concatenate([chart.field.solid_near(pose, within), snags]), within)
        self._solid = solid[np.abs(solid) > radius - 2 * SOLID_SLACK_M]
        self._silent = _unheard(self._solid, feet)
        self._wary_of_corners = corners_may_be_silent(chart)
        unproven = chart.floor.unproven(pose, within) if self._wary_of_corners else np.empty((0, 2))
        self._unproven = _unheard(_near(pose, unproven, within), feet)

    def reach(self, courses: Vector, new_ground: bool) -> Vector:
        reach = np.minimum(
            self._wary(self._silent, courses, BERTHS), self._wary(self._unproven, courses, VENTURES)
        )
        if new_ground and self._wary_of_corners:
            strict = np.minimum(
                self._wary(self._silent, courses, NEW_BERTHS),
                self._wary(self._unproven, courses, NEW_VENTURES),
            )
            reach = np.where(self._midway(courses), reach, strict)
        return np.minimum(reach, free_run(self._solid, courses, self._radius - SOLID_SLACK_M))

    def _midway(self, courses: Vector) -> Array:
        """Which courses lead through the middle of a gap, where no wider berth is to be had."""
        local = np.r_[self._solid, self._unproven] * np.exp(-1j * courses)[:, None]
        abreast = (local.real > 0) & (local.real < self._radius + ABREAST_M)
        left, right = (
            aside.min(axis=1, where=abreast & (aside >= 0), initial=np.inf)
            for aside in (local.imag, -local.imag)
        )
        return np.asarray(np.isclose(left, right, rtol=0, atol=OFF_CENTRE_M) & np.isfinite(left))

    def _wary(self, points: Array, courses: Vector, berths: Berths) -> Vector:
        runs = [free_run(points, courses, self._radius + gap).clip(0, most) for gap, most in berths]
        return np.asarray(np.max(runs, axis=0))


def _unheard(points: Array, feet: Array) -> Array:
    beyond = (points[:, None] * np.exp(-1j * np.angle(feet))).real - np.abs(feet)
    heard = (beyond > -HEARD_M) | (np.abs(points[:, None] - feet) < BESIDE_M)
    return np.asarray(points[~heard.any(axis=1)])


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
