"""Furnishes a building's rooms, and rearranges them, without shutting anything in."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import shapely
from shapely import Polygon
from shapely.geometry.base import BaseGeometry

from cnmd.mock.building import Building, Circle, Piece, polygon
from cnmd.mock.physics import Material
from cnmd.space import Array

FLOOR_PER_PIECE_M2 = 3.5
APRON_M = 0.9
"""Furniture keeps this far from a doorway."""
TRIES = 12


class Style(NamedTuple):
    draw: Callable[[np.random.Generator], Piece]
    """A piece about the origin, with its back along x."""
    aisle: float
    """Furniture leaves a way this wide between all doors and the open floor of a room."""
    turned: float
    """The share of pieces that stand at any angle."""


def _corners(length: float, depth: float) -> Array:
    return np.array(
        [complex(x * length, y * depth) / 2 for x, y in ((-1, -1), (1, -1), (1, 1), (-1, 1))]
    )


def _block(rng: np.random.Generator, materials: Sequence[Material], longest: float) -> Piece:
    outline = polygon(_corners(rng.uniform(0.4, longest), rng.uniform(0.3, 0.8)))
    return Piece(outline, materials[int(rng.integers(len(materials)))])


def _on_legs(rng: np.random.Generator, length: float, depth: float) -> Piece:
    radius, feet = rng.uniform(0.018, 0.035), _corners(length - 0.1, depth - 0.1)
    legs = tuple(Circle(foot.real, foot.imag, radius) for foot in feet)
    return Piece(polygon(_corners(length, depth)), "hard", legs)


def _of_an_office(rng: np.random.Generator) -> Piece:
    return _block(rng, ["hard", "rough"], 1.6)


def _of_a_home(rng: np.random.Generator) -> Piece:
    match rng.choice(["block", "table", "chair", "round"], p=[0.6, 0.13, 0.13, 0.14]):
        case "block":
            return _block(rng, ["hard", "rough", "soft"], 2.0)
        case "table":
            return _on_legs(rng, rng.uniform(0.8, 1.5), rng.uniform(0.6, 0.9))
        case "chair":
            return _on_legs(rng, rng.uniform(0.42, 0.55), rng.uniform(0.42, 0.55))
        case _:
            disc = Circle(0, 0, rng.uniform(0.12, 0.3))
            return Piece(disc.outline, "soft" if disc.radius > 0.22 else "hard", (disc,))


OFFICE = Style(_of_an_office, aisle=0.95, turned=0.0)
HOME = Style(_of_a_home, aisle=0.9, turned=0.4)


def furnished(building: Building, style: Style, rng: np.random.Generator) -> Building:
    pieces = list(building.furniture)
    for room in building.rooms:
        for _ in range(round(room.area / FLOOR_PER_PIECE_M2 * rng.uniform(0.7, 1.2))):
            if piece := _placed(
                style.draw(rng), room, [*pieces, *building.leaves], _aprons(building), style, rng
            ):
                pieces.append(piece)
    return building.holding(pieces)


def rearranged(
    building: Building, share: float, rng: np.random.Generator, spare: Circle
) -> Building:
    """With `share` of the furniture elsewhere in its room, some of it askew, none near `spare`."""
    pieces = list(building.furniture)
    spared = _aprons(building).union(spare.outline.buffer(APRON_M - spare.radius / 2))
    wanted = max(1, round(share * len(pieces))) if share else 0
    for index in rng.permutation(len(pieces)):
        if wanted == 0:
            break
        old, others = pieces[index], pieces[:index] + pieces[index + 1 :]
        room = min(building.rooms, key=old.outline.centroid.distance)
        if new := _placed(_at_origin(old), room, [*others, *building.leaves], spared, HOME, rng):
            pieces[index] = new
            wanted -= 1
    return building.holding(pieces)


def _aprons(building: Building) -> BaseGeometry:
    return shapely.GeometryCollection([door.opening for door in building.doors]).buffer(APRON_M, 2)


def _placed(
    piece: Piece,
    room: Polygon,
    others: Sequence[Piece],
    spared: BaseGeometry,
    style: Style,
    rng: np.random.Generator,
) -> Piece | None:
    """Somewhere in `room` where it shuts nothing in, if a few tries find a place."""
    taken = [other.outline for other in others if other.outline.intersects(room)]
    floor = room.difference(shapely.union_all(taken))
    roomy = floor.buffer(1e-6)
    for _ in range(TRIES):
        moved = _somewhere_in(room, piece, style, rng)
        if roomy.contains(moved.outline) and not spared.intersects(moved.outline):
            aisles = floor.difference(moved.outline).buffer(-style.aisle / 2)
            if isinstance(aisles, Polygon) and not aisles.is_empty:
                return moved
    return None


def _somewhere_in(room: Polygon, piece: Piece, style: Style, rng: np.random.Generator) -> Piece:
    """By a wall, or one time in five standing free."""
    wall, along = shapely.orient_polygons(room).exterior, rng.uniform(0, room.length - 0.01)
    foot, further = (complex(*wall.interpolate(along + by).coords[0]) for by in (0, 0.01))
    forward = (further - foot) / abs(further - foot)
    turn = np.exp(1j * rng.uniform(0, math.tau)) if rng.random() < style.turned else 1
    back = -_moved(piece, 0, turn).outline.bounds[1]
    out = rng.uniform(0.9, 2.0) if rng.random() < 0.2 else 0.0
    return _moved(piece, foot + 1j * forward * (back + out), forward * turn)


def _at_origin(piece: Piece) -> Piece:
    first, second = shapely.get_coordinates(piece.outline)[:2] @ [1, 1j]
    unturn = np.exp(-1j * np.angle(second - first))
    return _moved(piece, -complex(*piece.outline.centroid.coords[0]) * unturn, unturn)


def _moved(piece: Piece, shift: complex, turn: complex) -> Piece:
    outline = polygon(shapely.get_coordinates(piece.outline) @ [1, 1j] * turn + shift)
    centres = [complex(x, y) * turn + shift for x, y, _ in piece.discs]
    discs = (Circle(c.real, c.imag, d.radius) for c, d in zip(centres, piece.discs, strict=True))
    return Piece(outline, piece.material, tuple(discs))
