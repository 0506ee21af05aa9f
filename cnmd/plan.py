"""A floor plan as people draw it: free, occupied and unknown cells."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from cnmd.space import Vector

FREE, OCCUPIED, UNKNOWN = 0, 100, -1


@dataclass(frozen=True, eq=False)
class FloorPlan:
    cells: NDArray[np.int8]
    """Indexed `[row, column]`; row 0 is the bottom."""
    resolution: float
    origin: Vector
    """The pose of the outer corner of cell (0, 0). Its heading may be other than zero."""
