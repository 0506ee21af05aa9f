"""Where to go next, so as to know the whole floor in few scans."""

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from cnmd.planning.ways import Flood
from cnmd.predictive.floor import CELL_M, OPEN, SEEN, Floor
from cnmd.space import Array, Vector

ROOM_M = 0.06  # cells with less to spare than this are not worth standing in
CHOICE_M = 1.5  # frontiers this much farther than the nearest are considered too
NOVELTY_M = 1.5  # what a stop with nothing but new floor around it is worth
TURN_M = 0.25  # a radian
SCRAP_M2 = 0.02  # a smaller patch is in plain view of the scans around it
WEDGE_M2, MOST_TRIES = 0.3, 3  # what shows of a room through its door, and the tries it gets
TOIL_M, TOIL_A_M2 = 2.0, 40.0  # of creeping or going round that a small patch is worth
POCKET_M2 = 1.0
WORTH_A_TRIP_M2, TRIP_M = 0.2, 7.0  # the farther a patch, the larger it must be
NARROW_CREDIT = 0.5  # floor seen through a narrow gap is as often a flaw of the map
MISSED_M, GIVEN_UP_M = 0.4, 1.3  # a miss this near counts against a patch, and this much of it
NOVEL_M = 0.7


def unvisited(marks: Array, doubtful: bool) -> Array:
    """A doubtful place is one that pulses reached only through what looks a narrow gap."""
    return np.asarray((marks == SEEN + OPEN) | (doubtful & (marks == SEEN)))


class Frontiers:
    def __init__(self, radius: float) -> None:
        self._radius = radius
        self._missed = np.empty((0, 2))
        self.remaining = 0.0
        """Square metres in sight that no scan has come near."""

    def give_up(self, target: Vector) -> None:
        """Leave a place that could not be reached, unless it may be the way into a room."""
        self._missed = np.vstack([self._missed, target])

    def next(
        self, floor: Floor, price: Array, pose: Vector, doubtful: bool = False
    ) -> Vector | None:
        """A place that a pulse has crossed and no scan has come near."""
        cells = np.flatnonzero(unvisited(floor.marks, doubtful))
        rows, columns = np.divmod(cells, floor.marks.shape[1])
        roomy = floor.clearance[rows, columns] > self._radius + ROOM_M
        roomy &= np.isfinite(price[rows, columns])
        rows, columns = rows[roomy], columns[roomy]
        wanted = np.zeros(price.shape, bool)
        wanted[rows, columns] = True
        patches = ndimage.label(wanted)[0][rows, columns]
        credit = np.where(floor.marks[rows, columns] & OPEN, 1.0, NARROW_CREDIT) * CELL_M**2
        sizes, points = np.bincount(patches, credit)[patches], floor.points(rows, columns)

        trip = np.minimum(np.hypot(*(points - pose[:2]).T) / TRIP_M, 1.0)
        keep = sizes >= SCRAP_M2 + trip * (WEDGE_M2 if doubtful else WORTH_A_TRIP_M2)
        if len(self._missed) and len(points):
            gaps, nearest = KDTree(points).query(self._missed)
            tries = np.bincount(patches[nearest[gaps < MISSED_M]], minlength=patches.max() + 1)
            allowed = np.where(sizes < WEDGE_M2, 1, np.where(trip < 0.5, MOST_TRIES, 2))
            beside = KDTree(self._missed).query(points)[0] < GIVEN_UP_M
            keep &= (tries[patches] < allowed) | ~beside
        wanted[rows[~keep], columns[~keep]] = False
        self.remaining = int(keep.sum()) * CELL_M**2

        costs = Flood(floor, price, pose, wanted, CHOICE_M).costs[rows, columns]
        choice = keep & np.isfinite(costs)
        if not choice.any():
            return None
        near = points[choice]
        around = KDTree(points[keep]).query_ball_point(near, NOVEL_M, return_length=True)
        novelty = around * CELL_M**2 / (np.pi * NOVEL_M**2)
        # Pockets come first: left behind, each would cost a journey of its own.
        pocket = sizes[choice] < POCKET_M2
        turn = np.abs(np.angle((near - pose[:2]) @ [1, 1j] * np.exp(-1j * pose[2])))
        worth = NOVELTY_M * (novelty + pocket) - costs[choice] - TURN_M * turn
        best = int(worth.argmax())
        toil = costs[choice][best] - 2 * np.hypot(*(near[best] - pose[:2]))
        if toil > TOIL_M + TOIL_A_M2 * sizes[choice][best] and sizes[choice][best] < WEDGE_M2:
            self._missed = np.vstack([self._missed, near[best]])
            return self.next(floor, price, pose, doubtful)
        return np.asarray(near[best])
