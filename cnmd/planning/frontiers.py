"""Where to go next, so as to know the whole floor in few scans."""

import numpy as np
from scipy import ndimage

from cnmd.planning.ways import Flood
from cnmd.predictive.floor import CELL_M, OPEN, SEEN, Floor
from cnmd.space import Array, Vector

ROOM_M = 0.06  # cells with less to spare than this are not worth standing in
CHOICE_M = 1.5  # frontiers this much farther than the nearest are considered too
NOVELTY_M = 1.5  # what a stop with nothing but new floor around it is worth
TURN_M = 0.25  # a radian
SCRAP_M2 = 0.04  # a smaller patch is in plain view of the scans around it
WEDGE_M2, MOST_TRIES = 0.3, 4  # what shows of a room through its door, and the tries it gets
POCKET_M2 = 1.0
WORTH_A_TRIP_M2 = 0.15
BEHIND_DOOR_M2 = 0.15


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
        roomy = (floor.clearance > self._radius + ROOM_M) & np.isfinite(price)
        wanted = roomy & unvisited(floor.marks, doubtful)
        patches, _ = ndimage.label(wanted)
        sizes = np.bincount(patches.ravel()) * CELL_M**2
        for point in self._missed:
            row, column = floor.cells(point)
            around = np.s_[max(row - 5, 0) : row + 6, max(column - 5, 0) : column + 6]
            tries = np.count_nonzero(np.hypot(*(self._missed - point).T) < 0.7)
            wanted[around] &= (sizes[patches[around]] >= WEDGE_M2) & (tries < MOST_TRIES)
        self.remaining = int(np.count_nonzero(wanted)) * CELL_M**2
        wanted &= (sizes >= (BEHIND_DOOR_M2 if doubtful else SCRAP_M2))[patches]
        far = np.ones(wanted.shape, bool)
        row, column = floor.cells(pose)
        far[max(row - 25, 0) : row + 26, max(column - 25, 0) : column + 26] = False
        wanted &= ~far | (sizes >= WORTH_A_TRIP_M2)[patches]

        costs = Flood(floor, price, pose, wanted, CHOICE_M).costs
        rows, columns = np.nonzero(wanted & np.isfinite(costs))
        if not len(rows):
            return None
        top, left = max(rows.min() - 8, 0), max(columns.min() - 8, 0)
        window = wanted[top : rows.max() + 9, left : columns.max() + 9].astype(np.float32)
        novelty = ndimage.uniform_filter(window, 13)[rows - top, columns - left]
        # Pockets come first: left behind, each would cost a journey of its own.
        pocket = sizes[patches[rows, columns]] < POCKET_M2
        points = floor.points(rows, columns)
        turn = np.abs(np.angle((points - pose[:2]) @ [1, 1j] * np.exp(-1j * pose[2])))
        worth = NOVELTY_M * (novelty + pocket) - costs[rows, columns] - TURN_M * turn
        return np.asarray(points[worth.argmax()])
