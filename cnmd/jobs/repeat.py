"""Keeping to the way points of a taught route, and round whatever now stands on it."""

import math

import numpy as np

from cnmd.faults import Fault
from cnmd.jobs.job import Steps
from cnmd.jobs.travel import OBSTACLES, Trip
from cnmd.planning.cost_to_go import CostToGo
from cnmd.session import Session
from cnmd.space import LONGEST_MOVE_M, Move, Vector

PASSED_M = 0.1
BESIDE_M = 0.035  # the way to the next point passes this near, so this one needs no stop
STRAYED_M = 1.2  # farther from a point than this, the way to it has to be planned
SHORTEST_M = 0.08
SHARP_M = 0.9  # turn times drive; after more, a scan checks the heading before the drive
RETRIES, GHOST_SCANS = 7, 2


class Repeat:
    """Recovers from each miss as the method says (Chrisley 1990, section 5.1)."""

    def __init__(self, session: Session) -> None:
        self._session, self.trip = session, Trip(session)
        self._intended: Vector | None = None
        self._open: CostToGo | None = None
        """What could still be reached, when last a point could not."""

    def pass_by(self, point: Vector, following: Vector) -> Steps[bool]:
        """Return False if the point had to be left out."""
        session, trip, recovery = self._session, self.trip, self._session.methods.recovery
        if self._open and not np.isfinite(self._open.at(point)):
            return False
        waits = 0
        for _ in range(RETRIES):
            yield from trip.prepare()
            state = session.pose if self._intended is None else self._intended
            if _on_the_way(state, point, following):
                return True
            gap, move = math.dist(state[:2], point[:2]), trip.toward(point, state)
            room = session.reach(np.array([move.turn]), move.forward < 0)[0]
            if gap > STRAYED_M or session.costmap.bars(point):
                break
            if room < min(gap / 3, SHORTEST_M):
                if (waits := waits + 1) > GHOST_SCANS:
                    break
                yield Move()
                continue
            sharp = abs(move.turn) * min(gap, LONGEST_MOVE_M) > SHARP_M
            yield Move(move.turn, 0.0 if sharp else min(move.forward, room))
            if recovery == "ignore":
                self._intended = session.map.topology.move(state, session.tick.step)
            if recovery != "retry" and not sharp:
                return True
        self._intended = None
        try:
            yield from trip.go(point, PASSED_M, lambda: self._needless(point, following))
        except Fault as fault:  # a later point may still be open
            if fault.kind not in OBSTACLES:
                raise
            self._open = CostToGo(session.map.floor, trip.costs(), session.pose)
        return math.dist(session.pose[:2], point[:2]) < LONGEST_MOVE_M

    def _needless(self, point: Vector, following: Vector) -> bool:
        return self._session.costmap.bars(point) or _on_the_way(
            self._session.pose, point, following
        )


def _on_the_way(state: Vector, point: Vector, following: Vector) -> bool:
    to_point, onward = (complex(*(target - state)[:2]) for target in (point, following))
    if abs(to_point) < PASSED_M:
        return True
    if not abs(to_point) < min(0.7 * LONGEST_MOVE_M, abs(onward)):
        return False
    local = to_point * abs(onward) / onward
    return local.real > 0 and abs(local.imag) < BESIDE_M
