"""A floor plan as people draw it: free, occupied and unknown cells."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from cnmd.space import Array, Vector, between, compose

FREE, OCCUPIED, UNKNOWN = 0, 100, -1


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
        local = between(self.origin, np.c_[points, np.zeros(len(points))])
        cells = np.floor(local[:, 1::-1] / self.resolution).astype(int)
        rows, columns = cells[((cells >= 0) & (cells < self.cells.shape)).all(axis=1)].T
        return rows, columns
