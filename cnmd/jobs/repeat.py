"""Keeping to the way points of a taught route, and round whatever now stands on it."""

import math

import numpy as np

from cnmd.faults import Fault
from cnmd.jobs.job import Steps
from cnmd.jobs.navigator import Navigator
from cnmd.jobs.travel import GHOST_SCANS, OBSTACLES, Journey
from cnmd.planning import ways
from cnmd.space import LONGEST_MOVE_M, Move, Vector

PASSED_M = 0.1
BESIDE_M = 0.035  # the way to the next point passes this near, so this one needs no stop
STRAYED_M = 1.2  # farther from a point than this, the way to it has to be planned
SHORTEST_M = 0.08
SHARP_M = 0.9  # turn times drive; after more, a scan checks the heading before the drive
RETRIES = 7


class Repeat:
    """Recovers from each miss as the method says (Chrisley 1990, section 5.1)."""

    def __init__(self, nav: Navigator) -> None:
        self._nav, self.journey = nav, Journey(nav)
        self._intended: Vector | None = None
        self._open: ways.Flood | None = None
        """What could still be reached, when last a point could not."""

    def pass_by(self, point: Vector, following: Vector) -> Steps[bool]:
        """Return False if the point had to be left out."""
        nav, journey, recovery = self._nav, self.journey, self._nav.methods.recovery
        if self._open and not np.isfinite(self._open.at(point)):
            return False
        waits = 0
        for _ in range(RETRIES):
            yield from journey.settle()
            state = nav.pose if self._intended is None else self._intended
            if _on_the_way(state, point, following):
                return True
            gap, move = math.dist(state[:2], point[:2]), journey.toward(point, state)
            room = nav.reach(np.array([move.turn]), move.forward < 0)[0]
            if gap > STRAYED_M or journey.bars(point):
                break
            if room < min(gap / 3, SHORTEST_M):
                if (waits := waits + 1) > GHOST_SCANS:
                    break
                yield Move()
                continue
            sharp = abs(move.turn) * min(gap, LONGEST_MOVE_M) > SHARP_M
            yield Move(move.turn, 0.0 if sharp else min(move.forward, room))
            if recovery == "ignore":
                self._intended = nav.map.topology.move(state, nav.last_step)
            if recovery != "retry" and not sharp:
                return True
        self._intended = None
        try:
            yield from journey.go(point, PASSED_M, lambda: self._needless(point, following))
        except Fault as fault:  # a later point may still be open
            if fault.kind not in OBSTACLES:
                raise
            self._open = ways.Flood(nav.map.floor, journey.prices(), nav.pose)
        return math.dist(nav.pose[:2], point[:2]) < LONGEST_MOVE_M

    def _needless(self, point: Vector, following: Vector) -> bool:
        return self.journey.bars(point) or _on_the_way(self._nav.pose, point, following)


def _on_the_way(state: Vector, point: Vector, following: Vector) -> bool:
    to_point, onward = (complex(*(target - state)[:2]) for target in (point, following))
    if abs(to_point) < PASSED_M:
        return True
    if not abs(to_point) < min(0.7 * LONGEST_MOVE_M, abs(onward)):
        return False
    local = to_point * abs(onward) / onward
    return local.real > 0 and abs(local.imag) < BESIDE_M
