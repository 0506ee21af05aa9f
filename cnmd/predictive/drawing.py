"""The map as a floor plan."""

import numpy as np
from scipy import ndimage

from cnmd.plan import FREE, OCCUPIED, UNKNOWN, FloorPlan
from cnmd.predictive.floor import CELL_M, COVERED, DRIVEN, SEEN, Floor
from cnmd.predictive.map import PredictiveMap
from cnmd.space import Vector

RESOLUTION_M = 0.05
BORDER_CELLS = 6
GAP_CELLS = 2  # solid units this close are drawn as one wall


def floor_plan(chart: PredictiveMap) -> FloorPlan:
    """An imported plan comes back as it was, but for what the robot has since found otherwise."""
    floor, solid = chart.floor, chart.field.solid()
    if chart.imported:
        return _revised(chart, chart.imported, solid)
    rows, columns = np.nonzero(floor.marks)
    low = np.array([rows.min(), columns.min()]).clip(BORDER_CELLS) - BORDER_CELLS
    window = np.s_[low[0] : rows.max() + BORDER_CELLS, low[1] : columns.max() + BORDER_CELLS]
    fine = round(CELL_M / RESOLUTION_M)
    # Pulses that glanced off a smooth wall seem to have crossed floor behind it.
    roomy = floor.marked(SEEN)[window] & (floor.clearance[window] > 2.5 * CELL_M)
    reached = ndimage.binary_propagation(floor.marked(DRIVEN)[window], mask=roomy)
    seen = ndimage.binary_dilation(reached, np.ones((3, 3)), 4, mask=floor.marked(SEEN)[window])
    seen = seen.repeat(fine, axis=0).repeat(fine, axis=1)
    plan = FloorPlan(
        np.full(seen.shape, UNKNOWN, np.int8),
        RESOLUTION_M,
        np.r_[floor.corner + low[::-1] * CELL_M, 0],
    )
    walls = np.zeros_like(seen)
    walls[plan.cells_of(solid)] = True
    plan.cells[ndimage.binary_dilation(seen)] = FREE
    plan.cells[walls | ndimage.binary_closing(walls, np.ones((GAP_CELLS + 1,) * 2))] = OCCUPIED
    return plan


def _revised(chart: PredictiveMap, imported: FloorPlan, solid: Vector) -> FloorPlan:
    plan = FloorPlan(imported.cells.copy(), imported.resolution, imported.origin)
    sensed = chart.samples[chart.samples.sensed]
    if len(sensed):
        floor = Floor(chart.sonar, sensed.poses, sensed.sensations, solid)
        # Only the cells under the grid: a plan may have millions of unknown ones.
        corners = floor.corner + np.mgrid[:2, :2].reshape(2, 4).T * floor.marks.shape[::-1] * CELL_M
        under = np.zeros(plan.cells.shape, bool)
        under[plan.window(corners)] = True
        rows, columns = np.nonzero(under & (plan.cells != FREE))
        cells = floor.cells(plan.points(rows, columns))
        gone = floor.marked(COVERED)[cells] & (floor.clearance[cells] > 2 * CELL_M)
        plan.cells[rows[gone], columns[gone]] = FREE
        near = ndimage.binary_dilation(floor.marked(COVERED), iterations=2)
        plan.cells[plan.cells_of(solid[near[floor.cells(solid)]])] = OCCUPIED
    return plan
