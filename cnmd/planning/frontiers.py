"""Where to go next, so as to know the whole floor in few scans."""

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from cnmd.planning.ways import Flood
from cnmd.predictive.floor import BOXED, CELL_M, COVERED, OPEN, SQUARE, Floor
from cnmd.space import Array, Vector

ROOM_M = 0.04  # cells with less to spare than this are not worth standing in
PASSABLE_M = 0.25  # unseen floor with less clearance is the inside of something
STEP_M = 0.45  # an edge nearer the track than this was in plain view from it

# A cell's credit: floor that only slanting pulses crossed, or that they reached through a narrow
# gap, is mostly behind a smooth wall.
BOXED_CREDIT, SLANTING_CREDIT, NARROW_CREDIT = 0.6, 0.04, 0.4
# Floor far from every scan is likely to lead on, and near floor to be the back of a corner.
DEPTHS_M, DEPTH_CREDITS = (0.9, 1.3, 1.9), (0.5, 1.0, 3.0)
EDGE_CREDIT = 1.5  # for each side on which the floor is unseen
# The farther a patch, the more it must promise. A room through its door mostly promises 1 to 3.
TRIPS_M, WORTH_M2 = (2.2, 8.0, 16.0), (0.02, 0.3, 0.6)
LAST_HOPE, LAST_TRIP_M = 12.0, 5.0  # the factor on a promise, and the reach, of a last look

CHOICE_M = 1.5  # frontiers this much farther than the nearest are considered too
CHOOSING_PRICE = 1.5  # a doorway is as dear later as now, so its price must not put it off
NOVEL_M, NOVELTY_M = 0.7, 1.5  # what a stop with nothing but new floor this near is worth
POCKET_M2, POCKET_M = 1.0, 1.5  # left behind, a pocket would cost a journey of its own
TURN_M = 0.25  # a radian

WEDGE_M2, MOST_TRIES = 0.6, 3  # a patch that may be the way into a room gets several tries
MISSED_M, GIVEN_UP_M = 0.4, 1.3  # a miss this near counts against a patch, and this much of it
NEARBY_M = 4.0  # a farther patch gets one try fewer


class Frontiers:
    def __init__(self, radius: float) -> None:
        self._radius = radius
        self._missed = np.empty((0, 2))
        self.remaining = 0.0
        """Square metres in sight that are worth a visit."""

    def give_up(self, target: Vector) -> None:
        """Leave a place that could not be reached, unless it may be the way into a room."""
        self._missed = np.vstack([self._missed, target])

    def next(self, floor: Floor, price: Array, track: Vector, last: bool = False) -> Vector | None:
        """The place to look from next, for a robot that has scanned from the poses `track`.

        For a `last` look, any patch nearby will do.
        """
        pose = track[-1]
        rows, columns, patches, promise = self._patches(floor, price, track)
        if last:
            promise = np.minimum(LAST_HOPE * promise, np.interp(LAST_TRIP_M, TRIPS_M, WORTH_M2))
        points = floor.points(rows, columns)
        distances = np.hypot(*(points - pose[:2]).T)
        keep = _worthwhile(promise, distances) & self._untried(points, patches, promise, distances)
        if not last:
            self.remaining = int(keep.sum()) * CELL_M**2

        level = np.where(np.isfinite(price), np.minimum(price, CHOOSING_PRICE), price)
        while keep.any():
            wanted = np.zeros(price.shape, bool)
            wanted[rows[keep], columns[keep]] = True
            costs = Flood(floor, level, pose, wanted, CHOICE_M).costs[rows, columns]
            reached = keep & np.isfinite(costs)
            if (choice := reached & _worthwhile(promise, costs)).any():
                near = points[choice]
                around = KDTree(points[keep]).query_ball_point(near, NOVEL_M, return_length=True)
                pocket = np.bincount(patches)[patches[choice]] * CELL_M**2 < POCKET_M2
                turn = np.abs(np.angle((near - pose[:2]) @ [1, 1j] * np.exp(-1j * pose[2])))
                worth = NOVELTY_M * around * CELL_M**2 / (np.pi * NOVEL_M**2) + POCKET_M * pocket
                return np.asarray(near[(worth - costs[choice] - TURN_M * turn).argmax()])
            if not reached.any():
                break
            keep &= ~np.isin(patches, patches[reached]) & _worthwhile(promise, costs[reached].min())
        return None

    def _patches(
        self, floor: Floor, price: Array, track: Vector
    ) -> tuple[Array, Array, Array, Vector]:
        """The row and column of each frontier cell, its patch, and what that promises."""
        frontier, sides = _frontier(floor.marks, floor.clearance)
        frontier &= (floor.clearance > self._radius + ROOM_M) & np.isfinite(price)
        rows, columns = np.divmod(np.flatnonzero(frontier), price.shape[1])
        depths = KDTree(track[:, :2]).query(floor.points(rows, columns))[0]
        frontier[rows, columns] = far = depths > STEP_M
        rows, columns = rows[far], columns[far]
        patches = ndimage.label(frontier, np.ones((3, 3)))[0][rows, columns]
        credit = _credit(floor.marks[rows, columns], sides[rows, columns], depths[far])
        return rows, columns, patches, np.bincount(patches, credit)[patches]

    def _untried(self, points: Vector, patches: Array, promise: Vector, distances: Vector) -> Array:
        if not len(self._missed) or not len(points):
            return np.ones(len(points), bool)
        gaps, nearest = KDTree(points).query(self._missed)
        tries = np.bincount(patches[nearest[gaps < MISSED_M]], minlength=patches.max() + 1)
        allowed = np.where(promise < WEDGE_M2, 1, np.where(distances < NEARBY_M, MOST_TRIES, 2))
        beside = KDTree(self._missed).query(points)[0] < GIVEN_UP_M
        return np.asarray((tries[patches] < allowed) | ~beside)


def is_frontier(floor: Floor, point: Vector) -> bool:
    row, column = floor.cells(point)
    around = np.s_[row - 2 : row + 3, column - 2 : column + 3]
    return bool(_frontier(floor.marks[around], floor.clearance[around])[0][2:3, 2:3].any())


def _frontier(marks: Array, clearance: Array) -> tuple[Array, Array]:
    """The seen cells that no scan came near or that border on the unseen, and on how many sides."""
    unseen = ((marks == 0) & (clearance > PASSABLE_M)).view(np.uint8)
    sides = np.zeros_like(unseen)
    sides[2:-2, 2:-2] = unseen[:-4, 2:-2] + unseen[4:, 2:-2] + unseen[2:-2, :-4] + unseen[2:-2, 4:]
    return (marks > 0) & ((marks & COVERED == 0) | (sides > 0)), sides


def _credit(marks: Array, sides: Array, depths: Vector) -> Vector:
    """The square metres that each cell promises."""
    trust = np.select([marks & SQUARE > 0, marks & BOXED > 0], [1, BOXED_CREDIT], SLANTING_CREDIT)
    trust *= np.where(marks & OPEN, 1, NARROW_CREDIT)
    new = np.interp(depths, DEPTHS_M, DEPTH_CREDITS) * (marks & COVERED == 0)
    return np.asarray(trust * (new + EDGE_CREDIT * sides) * CELL_M**2)


def _worthwhile(promise: Vector, trip: Array | float) -> Array:
    return np.asarray(promise >= np.interp(trip, TRIPS_M, WORTH_M2))
