"""A generated floor, which knows its rooms, doors and furniture and so can be rearranged."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from cnmd.plan import FREE, OCCUPIED, FloorPlan
from cnmd.space import Vector

CELL_M = 0.025
WALL_M = 0.15
AISLE_M = 0.95
"""Furniture leaves a way this wide between all doors and the open floor of a room."""
APRON_M = 0.9
"""Furniture keeps this far from a doorway."""
FLOOR_PER_PIECE_M2 = 3.5


class Box(NamedTuple):
    left: float
    bottom: float
    right: float
    top: float

    @property
    def centre(self) -> Vector:
        return np.array([(self.left + self.right) / 2, (self.bottom + self.top) / 2])

    @property
    def size(self) -> tuple[float, float]:
        return self.right - self.left, self.top - self.bottom

    @property
    def cells(self) -> tuple[slice, slice]:
        left, bottom, right, top = (max(0, round(edge / CELL_M)) for edge in self)
        return slice(bottom, top), slice(left, right)

    def grown(self, by: float) -> "Box":
        return Box(self.left - by, self.bottom - by, self.right + by, self.top + by)

    def overlaps(self, other: "Box") -> bool:
        across = self.left < other.right and other.left < self.right
        return across and self.bottom < other.top and other.bottom < self.top


@dataclass(frozen=True, eq=False)
class Building(FloorPlan):
    rooms: tuple[Box, ...]
    doors: tuple[Box, ...]
    furniture: tuple[Box, ...]

    @property
    def area(self) -> float:
        return float(np.count_nonzero(self.cells == FREE)) * CELL_M**2

    def furnished(self, rng: np.random.Generator) -> "Building":
        cells, pieces = self.cells.copy(), list(self.furniture)
        for room in self.rooms:
            width, depth = room.size
            for _ in range(round(width * depth / FLOOR_PER_PIECE_M2 * rng.uniform(0.7, 1.2))):
                size = rng.uniform(0.4, 1.6), rng.uniform(0.3, 0.8)
                if piece := self._place(cells, room, size, self.doors, rng):
                    pieces.append(piece)
        return self._with(cells, pieces)

    def rearranged(self, share: float, rng: np.random.Generator, spare: Box) -> "Building":
        """With `share` of the furniture elsewhere in its room, and none of that near `spare`."""
        cells, pieces = self.cells.copy(), list(self.furniture)
        wanted = max(1, round(share * len(pieces))) if share else 0
        for index in rng.permutation(len(pieces)):
            if wanted == 0:
                break
            old = pieces[index]
            room = next(room for room in self.rooms if room.overlaps(old))
            cells[old.cells] = FREE
            if new := self._place(cells, room, old.size, (*self.doors, spare), rng):
                pieces[index] = new
                wanted -= 1
            else:
                cells[old.cells] = OCCUPIED
        return self._with(cells, pieces)

    def _with(self, cells: NDArray[np.int8], pieces: list[Box]) -> "Building":
        return Building(cells, CELL_M, self.origin, self.rooms, self.doors, tuple(pieces))

    def _place(
        self,
        cells: NDArray[np.int8],
        room: Box,
        size: tuple[float, float],
        spared: Sequence[Box],
        rng: np.random.Generator,
    ) -> Box | None:
        """Draw a piece into `cells` where it shuts nothing in, if a few tries find a place."""
        for _ in range(12):
            piece = _somewhere_in(room, size, rng)
            if any(piece.overlaps(box.grown(APRON_M)) for box in spared):
                continue
            if not room.overlaps(piece) or (cells[piece.cells] != FREE).any():
                continue
            cells[piece.cells] = OCCUPIED
            if _all_one_aisle(cells[room.cells]):
                return piece
            cells[piece.cells] = FREE
        return None


def _somewhere_in(room: Box, size: tuple[float, float], rng: np.random.Generator) -> Box:
    """Against one of the four walls, or one time in five standing free."""
    side = int(rng.integers(5))
    extent = np.array(size if side % 2 == 0 else size[::-1])
    along = rng.random(2)
    if side < 4:
        along[1 - side % 2] = side // 2
    corner = np.array(room[:2]) + along * (np.array(room.size) - extent)
    return Box(*corner.tolist(), *(corner + extent).tolist())


def _all_one_aisle(room: NDArray[np.int8]) -> bool:
    # Every other cell is enough to judge an aisle by, at a quarter of the cost.
    distance = ndimage.distance_transform_edt(np.pad(room[::2, ::2] == FREE, 1))
    return bool(ndimage.label((distance - 0.5) * 2 * CELL_M >= AISLE_M / 2)[1] == 1)


def build(rooms: Sequence[Box], doors: Sequence[Box], corridors: Sequence[Box] = ()) -> Building:
    """Carve the spaces out of solid ground."""
    spaces = [*rooms, *doors, *corridors]
    top, right = max(box.top for box in spaces), max(box.right for box in spaces)
    shape = round((top + WALL_M) / CELL_M), round((right + WALL_M) / CELL_M)
    cells = np.full(shape, OCCUPIED, np.int8)
    for box in spaces:
        cells[box.cells] = FREE
    return Building(cells, CELL_M, np.zeros(3), tuple(rooms), tuple(doors), ())
