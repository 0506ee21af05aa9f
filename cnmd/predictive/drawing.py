"""The map as a floor plan."""

import numpy as np
from scipy import ndimage

from cnmd.plan import FREE, OCCUPIED, UNKNOWN, FloorPlan
from cnmd.predictive.map import PredictiveMap
from cnmd.predictive.occupancy import CELL_M, Occupancy

BORDER_M = 0.6
RIM_CELLS = 3
"""A sweep's free floor stops about so far short of a wall."""
WALL_M = 0.3
"""The edge of the free floor is drawn as wall if an echo came from this near."""


def floor_plan(chart: PredictiveMap) -> FloorPlan:
    """An imported plan comes back as it was, but for what the robot has since found otherwise."""
    floor = chart.floor
    if chart.imported:
        return _revised(chart, chart.imported)
    free = ndimage.binary_propagation(floor.trodden, mask=floor.free)
    free = ndimage.binary_closing(free, iterations=2) & ~floor.solid
    walls = ndimage.binary_dilation(free) & ~free & (floor.clearance < WALL_M)
    walls |= floor.solid & ndimage.binary_dilation(free, iterations=RIM_CELLS)
    cells = np.select([walls, free], [OCCUPIED, FREE], UNKNOWN).astype(np.int8)
    rows, columns = floor.window(
        np.r_[floor.points(*np.nonzero(free)), chart.samples.poses[:, :2]], BORDER_M
    )
    corner = floor.corner + CELL_M * np.array([columns.start, rows.start])
    return FloorPlan(cells[rows, columns], CELL_M, np.r_[corner, 0])


def _revised(chart: PredictiveMap, imported: FloorPlan) -> FloorPlan:
    plan = FloorPlan(imported.cells.copy(), imported.resolution, imported.origin)
    floor, drawn = chart.floor, Occupancy(chart.sonar, imported)
    # Only the cells under the grid: a plan may have millions of unknown ones.
    corners = floor.corner + np.mgrid[:2, :2].reshape(2, 4).T * floor.free.shape[::-1] * CELL_M
    under = np.zeros(plan.cells.shape, bool)
    under[plan.window(corners)] = True
    rows, columns = np.nonzero(under & (plan.cells != FREE))
    points = plan.points(rows, columns)
    cells = floor.cells(points)
    gone = floor.free[cells] & (floor.clearance[cells] > 2 * CELL_M)
    plan.cells[rows[gone], columns[gone]] = FREE
    solid = floor.points(*np.nonzero(floor.solid))
    plan.cells[plan.cells_of(solid[drawn.clearance[drawn.cells(solid)] > 2 * CELL_M])] = OCCUPIED
    return plan
