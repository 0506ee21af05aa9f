"""Tells whether two floor plans are in the same frame, by whether their walls coincide.

Their headers cannot tell: a cropped plan has another origin in the same frame, and a picture that
has been turned round has the same origin in another.
"""

import itertools
from collections.abc import Callable

import numpy as np
from scipy import fft, ndimage
from scipy.spatial import KDTree

from cnmd.plan import FREE, OCCUPIED, FloorPlan
from cnmd.space import Array, Vector

NEAR_M = 0.08  # walls that lie within a cell of each other, diagonally too, are the same wall
SHARED = 0.7  # of the walls must coincide; the rest may have been edited, or moved
BETTER = 0.05  # if this much more coincides after a shift or a turn, the frame has moved
CELL_M, MOST_CELLS = 0.05, 600  # the grid on which shifts are tried, and its longest side
MOST_POINTS = 20_000


def same_frame(one: FloorPlan, other: FloorPlan, heartbeat: Callable[[], None]) -> bool:
    # The plan with fewer walls may show only a part of the floor.
    part, whole = sorted((_walls(one), _walls(other)), key=len)
    if not len(part):
        return False
    part = part[:: len(part) // MOST_POINTS + 1]
    tree, near = KDTree(whole), max(NEAR_M, 0.75 * max(one.resolution, other.resolution))

    def share(points: Vector) -> float:
        return float(np.isfinite(tree.query(points, distance_upper_bound=near)[0]).mean())

    if (as_it_lies := share(part)) < SHARED:
        return False
    for axes, *signs in itertools.product(([0, 1], [1, 0]), (1, -1), (1, -1)):
        heartbeat()
        if share(_best_shifted(part[:, axes] * signs, whole)) > as_it_lies + BETTER:
            return False
    return True


def _walls(plan: FloorPlan) -> Vector:
    """The faces of the occupied cells or, in a plan with none, the edge of the floor."""
    occupied = plan.cells == OCCUPIED
    drawn = occupied if occupied.any() else plan.cells == FREE
    faces = drawn & ~ndimage.binary_erosion(drawn, border_value=int(occupied.any()))
    return plan.points(*np.nonzero(faces))


def _best_shifted(part: Vector, whole: Vector) -> Vector:
    """`part`, moved to where it covers most of `whole`: the peak of their cross-correlation."""
    cell = max(CELL_M, max(np.ptp(part, axis=0).max(), np.ptp(whole, axis=0).max()) / MOST_CELLS)
    moving, fixed = _raster(part, cell), _raster(whole, cell)
    # Anywhere near a wall counts, and right on it counts a little more.
    wide = ndimage.binary_dilation(fixed, np.ones((3, 3))) + 0.1 * fixed
    shape = [fft.next_fast_len(int(side)) for side in np.add(moving.shape, fixed.shape)]
    overlap = fft.irfft2(fft.rfft2(wide, shape) * fft.rfft2(moving[::-1, ::-1], shape), shape)
    shift = np.array(np.unravel_index(overlap.argmax(), shape)) - moving.shape + 1
    return np.asarray(part - part.min(axis=0) + whole.min(axis=0) + shift * cell)


def _raster(points: Vector, cell: float) -> Array:
    cells = np.rint((points - points.min(axis=0)) / cell).astype(int) + 1
    grid = np.zeros(cells.max(axis=0) + 2, np.float32)
    grid[tuple(cells.T)] = 1
    return grid
