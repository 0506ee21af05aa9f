"""A journey across floor that is still being mapped."""

import math
from collections.abc import Callable

import numpy as np

from cnmd.jobs.job import Steps
from cnmd.jobs.travel import GHOST_SCANS, Headway, Journey
from cnmd.planning import caution, steering, ways
from cnmd.space import Array, Vector

DETOUR_M = 1.0  # a way that grows by this much is chosen again
WEDGING_SCANS, WEDGING_M = 10, 0.15  # even a narrow door is passed faster
ROOMY_M = 0.15  # to spare, for the robot to be out of an alley
RETREAT_SCANS = 80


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
            if self._wedging():
                self._block()
                return (yield from self.retreat())
            if not (yield from self._advance(flood, headway)):
                if remaining >= DETOUR_M:
                    self._block()
                return

    def retreat(self) -> Steps[None]:
        """Creep out of an alley along the track that led in, whatever the map makes of it."""
        nav = self._nav
        track, floor = nav.map.samples.poses[:, :2].copy(), nav.map.floor
        roomy = floor.clearance[floor.cells(track)] > nav.body.radius + ROOMY_M
        track = track[np.flatnonzero(roomy).max(initial=0) :]
        for _ in range(RETREAT_SCANS):
            yield from self.settle()
            gaps = np.hypot(*(track - nav.pose[:2]).T)
            if gaps[0] < ROOMY_M or not self.boxed_in():
                return
            first = int(np.argmax(gaps < gaps.min() + ROOMY_M))
            nav.path = np.vstack([nav.pose[:2], track[first::-1]])
            yield self._back_out() or steering.widest(nav.reach)

    def _wedging(self) -> bool:
        """Where it gains a centimetre a scan on new ground, the guard may never let it back."""
        track = self._nav.map.samples.poses[:, :2]
        if len(track) <= WEDGING_SCANS or not self.boxed_in():
            return False
        slow = math.dist(track[-1], track[-WEDGING_SCANS]) < WEDGING_M
        ahead = ways.ahead(self._nav.path, track[-1], 2 * WEDGING_M)
        return slow and bool(np.hypot(*(track - ahead).T).min() > WEDGING_M)

    def _intruded(self) -> bool:
        return False
