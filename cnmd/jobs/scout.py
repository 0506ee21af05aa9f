"""A journey across floor that is still being mapped."""

import math
from collections.abc import Callable

from cnmd.jobs.job import Steps
from cnmd.jobs.travel import GHOST_SCANS, Headway, Journey
from cnmd.planning import caution, steering, ways
from cnmd.space import Array, Vector

DETOUR_M = 1.0


class Scout(Journey):
    """Plans anew after each scan, and gives a target up rather than wait or go far round."""

    patience, pause_s, waste = GHOST_SCANS, 0.0, steering.WASTE

    def prices(self) -> Array:
        nav, price = self._nav, super().prices()
        if caution.corners_may_be_silent(nav.map):
            ways.add_unproven(price, nav.map.floor, nav.body.radius, nav.pose)
        return price

    def go(self, target: Vector, within: float, until: Callable[[], bool] = bool) -> Steps[None]:
        nav, headway = self._nav, Headway()
        while True:
            yield from self.settle()
            if math.dist(nav.pose[:2], target[:2]) <= within or until():
                return
            if (flood := ways.toward(nav.map.floor, self.prices(), target, nav.pose)) is None:
                return
            nav.path = flood.path(nav.pose)
            headway.note(remaining := ways.length(nav.path))
            if remaining > headway.nearest + DETOUR_M:
                return  # a wall has turned up on the way, and something nearer may be better now
            if not (yield from self._advance(flood, headway)):
                if remaining >= DETOUR_M:
                    self._block()
                return

    def _intruded(self) -> bool:
        return False
