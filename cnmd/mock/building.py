"""A generated floor: exact shapes, and the rooms, doors and furniture that they make."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import shapely
from numpy.typing import NDArray
from shapely import Polygon
from shapely.geometry.base import BaseGeometry

from cnmd.mock.physics import Material
from cnmd.plan import FREE, OCCUPIED, FloorPlan
from cnmd.space import Array, Vector

CELL_M = 0.025
WALL_M = 0.15
LEAF_M = 0.04


class Circle(NamedTuple):
    x: float
    y: float
    radius: float

    @property
    def outline(self) -> Polygon:
        # Chords of under 4 degrees lie within 2 mm of any curve in a house.
        return polygon(complex(self.x, self.y) + self.radius * 1j ** (np.arange(96) / 24))


class Piece(NamedTuple):
    outline: Polygon
    """Seen from above."""
    material: Material = "hard"
    discs: tuple[Circle, ...] = ()
    """If any, all that stands at the robot's height: its legs, or itself if it is round."""


class Door(NamedTuple):
    hinge: complex
    latch: complex
    """The two jambs, on the face of the wall towards which a leaf swings."""
    depth: complex
    """From there through the wall."""
    angle: float | None = None
    """By which its leaf stands open; None if it has none."""

    @property
    def centre(self) -> Vector:
        middle = (self.hinge + self.latch + self.depth) / 2
        return np.array([middle.real, middle.imag])

    @property
    def width(self) -> float:
        return abs(self.latch - self.hinge)

    @property
    def opening(self) -> Polygon:
        """A little deeper than the wall, so that it joins the floor on both sides."""
        across = self.latch - self.hinge
        return parallelogram(self.hinge - 0.01 * self.depth, across, 1.02 * self.depth)

    @property
    def leaf(self) -> Piece:
        across = self.latch - self.hinge
        swing = -math.copysign(self.angle or 0.0, (self.depth / across).imag)
        turned = np.exp(1j * swing)
        return Piece(
            parallelogram(
                self.hinge, across * turned, -self.depth / abs(self.depth) * turned * LEAF_M
            )
        )


def parallelogram(corner: complex, side: complex, other: complex) -> Polygon:
    return polygon(corner + np.array([0, side, side + other, other]))


def polygon(corners: Array) -> Polygon:
    return Polygon(np.column_stack([corners.real, corners.imag]))


@dataclass(frozen=True, eq=False)
class Building(FloorPlan):
    """Its `cells` are a picture of the shapes, which alone are heard and hit."""

    air: BaseGeometry
    """All the floor, when bare."""
    bare_cells: NDArray[np.int8]
    curves: tuple[Circle, ...]
    """The circles that its curved walls follow."""
    rooms: tuple[Polygon, ...]
    doors: tuple[Door, ...]
    furniture: tuple[Piece, ...] = ()

    @property
    def area(self) -> float:
        """Of free floor."""
        return float(np.count_nonzero(self.cells == FREE)) * CELL_M**2

    @property
    def leaves(self) -> tuple[Piece, ...]:
        return tuple(door.leaf for door in self.doors if door.angle is not None)

    @property
    def pieces(self) -> tuple[Piece, ...]:
        return self.furniture + self.leaves

    def holding(
        self, furniture: Sequence[Piece] | None = None, doors: Sequence[Door] | None = None
    ) -> "Building":
        changed = replace(
            self,
            cells=self.bare_cells.copy(),
            furniture=tuple(self.furniture if furniture is None else furniture),
            doors=tuple(self.doors if doors is None else doors),
        )
        for piece in changed.pieces:
            for solid in [disc.outline for disc in piece.discs] or [piece.outline]:
                _paint(changed.cells, solid, OCCUPIED)
        return changed


def build(
    rooms: Sequence[Polygon],
    doors: Sequence[Door] = (),
    corridors: Sequence[Polygon] = (),
    curves: Sequence[Circle] = (),
) -> Building:
    """Carve the spaces out of solid ground."""
    spaces = [*rooms, *corridors, *(door.opening for door in doors)]
    air = shapely.union_all(spaces).simplify(1e-6)
    right, top = air.bounds[2:]
    shape = round((top + WALL_M) / CELL_M), round((right + WALL_M) / CELL_M)
    cells = np.full(shape, OCCUPIED, np.int8)
    for space in spaces:
        _paint(cells, space, FREE)
    parts = air, cells, tuple(curves), tuple(rooms), tuple(doors)
    return Building(cells, CELL_M, np.zeros(3), *parts).holding()


def _paint(cells: NDArray[np.int8], shape: Polygon, value: int) -> None:
    left, bottom, right, top = (max(0, int(edge / CELL_M)) for edge in shape.bounds)
    window = cells[bottom : top + 1, left : right + 1]
    rows, columns = np.indices(window.shape) + 0.5
    shapely.prepare(shape)
    window[shapely.intersects_xy(shape, (left + columns) * CELL_M, (bottom + rows) * CELL_M)] = (
        value
    )
