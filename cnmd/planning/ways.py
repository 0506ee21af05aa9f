"""The price of crossing each cell of the floor, and the cheapest ways across it."""

import heapq
import math

import numpy as np

from cnmd.kernel import kernel
from cnmd.predictive.floor import CELL_M, DRIVEN, FARTHEST_M, SQUARE, Floor
from cnmd.space import Array, Vector

# A price is the time that a metre takes, over that on open floor. Near solids the guard allows
# only short moves, and each of them needs a scan.
GAPS_M = (-0.03, 0.03, 0.1, 0.2, 0.35)
PRICES = (16.0, 8.0, 2.0, 1.1, 1.0)
DOUBTFUL_PRICE = 30.0  # the map says solid, yet the robot has been there: worth a look at last
UNSEEN_PRICE = 1.0  # added beside what has been seen
BESIDE_BLOCK_PRICE = 2.0
UNPROVEN_M = 2.0  # from the robot; farther floor will have been looked at before it is reached
UNPROVEN_GAPS_M, UNPROVEN_PRICES = (0.0, 0.12, 0.3), (6.0, 2.0, 0.0)
ESCAPE_CELLS, STRAYED_CELLS = 2, 8  # around the robot, on known floor and off it
MARGIN_COST = 3.0  # a flood goes on this far past the robot, which may stray
ZONE_MARGIN_M = 0.12  # for the error of the pose
_NEIGHBOURS = np.array(
    [(r, c) for r in range(-2, 3) for c in range(-2, 3) if math.gcd(r, c) == 1], np.int64
)


def known_prices(
    floor: Floor, radius: float, blocks: Vector, fences: Vector, start: Vector, slack: float = 0.0
) -> Array:
    """Infinite where the robot cannot stand, or nothing has been seen.

    `slack` lets it try gaps that look that much too narrow, if a square pulse has passed them.
    """
    gaps = np.arange(round(FARTHEST_M * 100) + 1) / 100 - radius  # by centimetres of clearance
    least = GAPS_M[0] - np.array([[0], [slack]])
    table = np.where(gaps < least, np.inf, np.interp(gaps, GAPS_M, PRICES))
    price = np.full(floor.marks.shape, np.inf, np.float32)
    _price(price, floor.clearance, floor.marks, table)
    for points, margin in ((blocks, 0.0), (fences, ZONE_MARGIN_M)):
        if len(points):
            clearance = np.full_like(floor.clearance, FARTHEST_M)
            floor.stamp(clearance, points)
            price[clearance < min(radius + margin + 0.12, FARTHEST_M)] += BESIDE_BLOCK_PRICE
            price[clearance < min(radius + margin, FARTHEST_M)] = np.inf
    # Wherever it stands, the robot may work its way out.
    row, column = floor.cells(start)
    span = ESCAPE_CELLS if floor.marks[row, column] else STRAYED_CELLS
    around = price[max(row - span, 2) : row + span + 1, max(column - span, 2) : column + span + 1]
    np.minimum(around, DOUBTFUL_PRICE, out=around)
    price[-2:] = price[:, -2:] = np.inf
    return price


def add_unproven(price: Array, floor: Floor, radius: float, centre: Vector) -> None:
    """Make it dear to pass near floor that may hide a silent corner."""
    window = floor.window(centre, UNPROVEN_M)
    clearance = np.full_like(floor.clearance, FARTHEST_M)
    floor.stamp(clearance, floor.unproven(centre, UNPROVEN_M))
    price[window] += np.interp(clearance[window] - radius, UNPROVEN_GAPS_M, UNPROVEN_PRICES)


@kernel
def _price(price: Array, clearance: Array, marks: Array, table: Vector) -> None:
    for row in range(2, marks.shape[0] - 2):
        above, here, below = marks[row - 1], marks[row], marks[row + 1]
        for c in range(2, marks.shape[1] - 2):
            if here[c - 1] | here[c] | here[c + 1] | above[c] | below[c]:
                usual = table[int(here[c] & SQUARE > 0), int(clearance[row, c] * 100)]
                usual += UNSEEN_PRICE * (here[c] == 0)
                price[row, c] = min(usual, DOUBTFUL_PRICE) if here[c] & DRIVEN else usual


def toward(floor: Floor, price: Array, target: Vector, start: Vector) -> "Flood | None":
    """The flood from `target` as far as `start`, or None if there is no way."""
    row, column = floor.cells(target)
    around = np.s_[max(row - 1, 0) : row + 2, max(column - 1, 0) : column + 2]
    if np.isinf(price[row, column]):  # a goal beside a wall: get as near as can be
        rows, columns = np.nonzero(np.isfinite(price[around]))
        if not len(rows):
            return None
        target = floor.points(rows[:1] + row - 1, columns[:1] + column - 1)[0]
    here = np.zeros(price.shape, bool)
    here[floor.cells(start)] = True
    flood = Flood(floor, price, target[:2], here, MARGIN_COST)
    return flood if np.isfinite(flood.costs[floor.cells(start)]) else None


class Flood:
    """The cost of the cheapest way between a source and each cell."""

    def __init__(
        self,
        floor: Floor,
        price: Array,
        source: Vector,
        goals: Array | None = None,
        beyond: float = 0,
    ) -> None:
        """Spread until `beyond` past the nearest of the cells `goals`, or else everywhere."""
        self._floor, self._corner, self.price, self.source = floor, floor.corner, price, source
        row, column = floor.cells(source)
        goals = np.zeros(price.shape, bool) if goals is None else goals
        self.costs = np.full(price.shape, np.inf, np.float32)
        _flood(price, self.costs, int(row), int(column), goals, float(beyond), _NEIGHBOURS)

    def at(self, points: Vector) -> Vector:
        return self.between_cells(self.costs, points)

    def between_cells(self, grid: Array, points: Vector) -> Vector:
        """Bilinear; an infinite corner counts as a little worse than the best one."""
        where = (points[..., :2] - self._corner) / CELL_M - 0.5
        where = where.clip(0, np.array(grid.shape[::-1]) - 1.001)
        cells = where.astype(int)
        column, row = cells[..., 0], cells[..., 1]
        x, y = where[..., 0] - column, where[..., 1] - row
        corners = np.array([grid[row + r, column + c] for r in (0, 1) for c in (0, 1)], np.float64)
        corners = np.where(np.isinf(corners), corners.min(axis=0) + 3.0, corners)
        weights = np.array([(1 - y) * (1 - x), (1 - y) * x, y * (1 - x), y * x]) + 1e-9
        return np.asarray((corners * weights).sum(axis=0))

    def path(self, start: Vector) -> Vector:
        """From `start` down to the source."""
        row, column = self._floor.cells(start)
        cells = _descend(self.costs, self.price, int(row), int(column), _NEIGHBOURS)
        return np.vstack([start[:2], self._floor.points(*cells[1:-1].T), self.source[:2]])


def ahead(path: Vector, start: Vector, metres: float) -> Vector:
    """The first point of `path` that is more than `metres` from `start`, or else the farthest."""
    gaps = np.hypot(*(path - start[:2]).T)
    return np.asarray(path[np.argmax(gaps > min(metres, gaps.max() - 1e-6))])


def length(path: Vector) -> float:
    return float(np.hypot(*np.diff(path, axis=0).T).sum())


@kernel
def _fare(price: Array, row: int, column: int, up: int, right: int) -> float:
    fare: float = price[row, column] + price[row + up, column + right]
    if abs(up) + abs(right) == 3:  # a knight's move crosses the cells between
        down, left = int(up / 2), int(right / 2)
        fare += price[row + down, column + left] + price[row + up - down, column + right - left]
        fare /= 2
    return fare * (CELL_M / 2) * math.sqrt(up * up + right * right)


@kernel
def _flood(
    price: Array, costs: Array, row: int, column: int, goals: Array, beyond: float, near: Array
) -> None:
    width, limit = price.shape[1], np.inf
    # Millimetres of cost above the cell's number, so that the heap holds plain integers.
    heap = [row * width + column]
    costs[row, column] = 0
    while heap:
        key = heapq.heappop(heap)
        row, column = divmod(key & 0xFFFFFFFF, width)
        cost = costs[row, column]
        if cost > limit:
            break
        if key >> 32 > cost * 1000 + 1 or price[row, column] == np.inf:
            continue
        if goals[row, column]:
            limit = min(limit, cost + beyond)
        for n in range(len(near)):
            r, c = row + near[n, 0], column + near[n, 1]
            if costs[r, c] > cost:
                total = cost + _fare(price, row, column, near[n, 0], near[n, 1])
                if total < costs[r, c] - 1e-3:
                    costs[r, c] = total
                    heapq.heappush(heap, (int(total * 1000) << 32) + r * width + c)


@kernel
def _descend(costs: Array, price: Array, row: int, column: int, near: Array) -> Array:
    cells, count = np.empty((4 * (costs.shape[0] + costs.shape[1]), 2), np.int64), 0
    while count < len(cells):
        cells[count, 0], cells[count, 1] = row, column
        count += 1
        best, way = np.inf, -1
        for n in range(len(near) if price[row, column] < np.inf else 0):
            cost = costs[row + near[n, 0], column + near[n, 1]]
            total = cost + _fare(price, row, column, near[n, 0], near[n, 1])
            if cost < costs[row, column] and total < best:
                best, way = total, n
        if way < 0:
            break
        row, column = row + near[way, 0], column + near[way, 1]
    return cells[:count]
