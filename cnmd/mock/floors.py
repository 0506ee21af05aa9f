"""Floors drawn from a seed."""

import math
from collections.abc import Callable, Sequence
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
import shapely

from cnmd.faults import BadInput
from cnmd.files.rosmap import read_plan
from cnmd.mock.building import CELL_M, WALL_M, Building, Door, build
from cnmd.mock.furniture import OFFICE, furnished
from cnmd.mock.home import home
from cnmd.plan import FloorPlan

DOOR_M = (0.9, 1.0)
JAMB_M = 0.3
"""The least wall between a door and a corner."""
Widths = float | tuple[float, float]


class Box(NamedTuple):
    left: float
    bottom: float
    right: float
    top: float


def _bare(
    rooms: Sequence[Box], doors: Sequence[Door] = (), corridors: Sequence[Box] = ()
) -> Building:
    rooms_, corridors_ = ([shapely.box(*box) for box in boxes] for boxes in (rooms, corridors))
    return build(rooms_, doors, corridors_)


def office(seed: int, area: float = 170, door: Widths = DOOR_M) -> Building:
    """Rooms on both sides of a ring corridor, with at least `area` square metres of free floor.

    A larger one has more rings. `door` is the doors' width, or the range to draw it from.
    """
    rings = max(1, round(math.sqrt(area / 170)))
    length = area / (4 + 9 * rings)
    while True:
        floor = _office(np.random.default_rng(seed), max(length, 11.0), rings, door)
        if floor.area >= area:
            return floor
        length *= 1.01 * area / floor.area


def _office(rng: np.random.Generator, length: float, rings: int, door: Widths) -> Building:
    """Bands from south to north: rooms, then corridors with cores between them, then rooms."""
    west, east = WALL_M, WALL_M + length
    rooms: list[Box] = []
    doors: list[Door] = []
    corridors: list[Box] = []

    def row(left: float, right: float, bottom: float, top: float, faces: list[bool]) -> None:
        made = _divided(Box(left, bottom, right, top), rng)
        rooms.extend(made)
        for room in made:
            wall = top if rng.choice(faces) else bottom - WALL_M
            start, end = _opening(room.left, room.right, door, rng)
            doors.append(Door(complex(start, wall), complex(end, wall), 1j * WALL_M))
        doors.extend(_east_door(room, door, rng) for room in made[:-1] if rng.random() < 0.2)

    def corridor(above: float) -> float:
        corridors.append(Box(west, above + WALL_M, east, above + WALL_M + rng.uniform(1.5, 2.0)))
        return corridors[-1].top + WALL_M

    y = WALL_M + rng.uniform(2.9, 4.0)
    row(west, east, WALL_M, y, [True])
    y = corridor(y)
    for _ in range(rings):
        depth = rng.uniform(2.8, 3.8)
        backs = [True] if rings == 1 else [False, True]
        top = y + len(backs) * (depth + WALL_M) - WALL_M
        crossings = []
        for share in np.linspace(0, 1, rings + 1):
            width = rng.uniform(1.5, 2.0)
            left = west + share * (length - width)
            crossings.append(Box(left, y - 2 * WALL_M, left + width, top + 2 * WALL_M))
        for one, other in pairwise(crossings):
            for index, north in enumerate(backs):
                bottom = y + index * (depth + WALL_M)
                faces = [True, False] if rings == 1 else [north]
                row(one.right + WALL_M, other.left - WALL_M, bottom, bottom + depth, faces)
        corridors.extend(crossings)
        y = corridor(top)
    row(west, east, y, y + rng.uniform(2.9, 4.0), [False])
    return furnished(_bare(rooms, doors, corridors), OFFICE, rng)


def _divided(band: Box, rng: np.random.Generator) -> list[Box]:
    length = band.right - band.left + WALL_M
    shares = rng.uniform(0.8, 1.25, max(1, round(length / 4.1)))
    edges = band.left + length * np.append(0, shares.cumsum()) / shares.sum()
    return [Box(a, band.bottom, b - WALL_M, band.top) for a, b in pairwise(edges.tolist())]


def _opening(
    start: float, end: float, door: Widths, rng: np.random.Generator
) -> tuple[float, float]:
    """Where a door begins and ends, in whole cells so that it is no narrower than asked."""
    least, most = door if isinstance(door, tuple) else (door, door)
    width = math.ceil(round(rng.uniform(least, most) / CELL_M, 6)) * CELL_M
    first = round(rng.uniform(start + JAMB_M, end - JAMB_M - width) / CELL_M) * CELL_M
    return first, first + width


def _east_door(room: Box, door: Widths, rng: np.random.Generator) -> Door:
    start, end = _opening(room.bottom, room.top, door, rng)
    return Door(complex(room.right, start), complex(room.right, end), WALL_M)


def _rectangle(area: float, aspect: float) -> Box:
    length = math.sqrt(area * aspect)
    return Box(WALL_M, WALL_M, WALL_M + length, WALL_M + area / length)


def room(seed: int, area: float = 20) -> Building:
    """One furnished room, of `area` square metres between its walls."""
    rng = np.random.default_rng(seed)
    return furnished(_bare([_rectangle(area, rng.uniform(1.1, 1.5))]), OFFICE, rng)


def flat(seed: int, area: float = 36, door: Widths = DOOR_M) -> Building:
    """A few furnished rooms in a row: three, at the default area."""
    rng = np.random.default_rng(seed)
    depth = min(rng.uniform(3.0, 3.3), math.sqrt(area))
    rooms = _divided(_rectangle(area, area / depth**2), rng)
    doors = [_east_door(one, door, rng) for one in rooms[:-1]]
    return furnished(_bare(rooms, doors), OFFICE, rng)


def hall(seed: int, area: float = 150) -> Building:
    """A bare hall, whose middle is out of the sonar's reach of any wall."""
    return _bare([_rectangle(area, np.random.default_rng(seed).uniform(1.0, 1.4))])


def symmetric_room(seed: int, area: float = 16) -> Building:
    """A bare rectangle, whose shape is the same after half a turn about its centre."""
    return hall(seed, area)


FLOORS: dict[str, Callable[..., Building]] = {
    "office": office,
    "home": home,
    "flat": flat,
    "room": room,
    "hall": hall,
    "symmetric": symmetric_room,
}


def load_floor(name_or_path: str | Path, seed: int = 0, area: float | None = None) -> FloorPlan:
    """A generated floor by its name, or a ROS floor plan by the path of its YAML file."""
    if generate := FLOORS.get(str(name_or_path).lower()):
        return generate(seed) if area is None else generate(seed, area)
    if not Path(name_or_path).suffix:
        raise BadInput(
            f"There is no floor {str(name_or_path)!r}. "
            f"Give a floor plan's YAML file, or one of: {', '.join(FLOORS)}."
        )
    return read_plan(Path(name_or_path))
