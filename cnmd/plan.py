"""A floor plan as people draw it: free, occupied and unknown cells."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from cnmd.faults import BadInput
from cnmd.space import Array, Vector, between, compose

FREE, OCCUPIED, UNKNOWN = 0, 100, -1
WIDEST_M = 500.0
"""Of a floor, along x or y. Its grids cover the whole rectangle round it."""


@dataclass(frozen=True, eq=False)
class FloorPlan:
    cells: NDArray[np.int8]
    """Indexed `[row, column]`; row 0 is the bottom."""
    resolution: float
    origin: Vector
    """The pose of the outer corner of cell (0, 0). Its heading may be other than zero."""

    def points(self, rows: Array, columns: Array) -> Vector:
        """The centres of cells."""
        local = (np.c_[columns, rows, np.zeros(len(rows))] + 0.5) * self.resolution
        return compose(self.origin, local)[:, :2]

    def cells_of(self, points: Vector) -> tuple[Array, Array]:
        """The rows and columns of those points that are on the plan."""
        cells = self._cells(points)
        rows, columns = cells[((cells >= 0) & (cells < self.cells.shape)).all(axis=1)].T
        return rows, columns

    def window(self, points: Vector) -> tuple[slice, slice]:
        """The rows and columns of the rectangle round `points`."""
        cells = self._cells(points)
        low, high = cells.min(axis=0).clip(0), (cells.max(axis=0) + 1).clip(0)
        return slice(low[0], high[0]), slice(low[1], high[1])

    def _cells(self, points: Vector) -> Array:
        local = between(self.origin, np.c_[points, np.zeros(len(points))])
        return np.asarray(np.floor(local[:, 1::-1] / self.resolution), int)


def check_width(points: Vector, what: str, remedy: str) -> None:
    width = float(np.ptp(points[:, :2], axis=0).max())
    if width > WIDEST_M:
        raise BadInput(f"{what} is {width:.0f} m across, and the limit is {WIDEST_M:.0f}. {remedy}")
