"""A home drawn from a seed: rooms off a hall, with slanted and curved walls and narrow doors."""

import math
from itertools import pairwise

import numpy as np
import shapely
from shapely import Polygon

from cnmd.mock.building import WALL_M, Building, Circle, Door, build, polygon
from cnmd.mock.furniture import HOME, furnished
from cnmd.space import Array

AREA_M2 = (50, 120)
DOOR_M = (0.76, 0.9)
SMALLEST_M2 = 40
JAMB_M = 0.25
MARGIN_M = 1.0
"""From the plan's edge to the outer walls, which lean and bulge into it."""


def home(seed: int, area: float | None = None, door: float | None = None) -> Building:
    """`area` is between its walls, to within a tenth. `door` makes every door that wide."""
    rng = np.random.default_rng([seed, 3])
    drawn = rng.uniform(1.06 * AREA_M2[0], 0.94 * AREA_M2[1])
    area = max(drawn if area is None else area, SMALLEST_M2)
    south, hall, north = rng.uniform(2.8, 3.7), rng.uniform(1.15, 1.6), rng.uniform(2.8, 3.7)
    floor, ceiling = MARGIN_M + south + WALL_M, MARGIN_M + south + WALL_M + hall
    top = ceiling + WALL_M + north
    length = 1.04 * area / (south + hall + north)
    east = MARGIN_M + length
    parting = east - min(max(0.33 * length, 3.0), 5.5)
    living, curves = _living_room(parting, east, top, rng)
    corridor = shapely.box(MARGIN_M, floor, parting - WALL_M, ceiling)

    def hung(start: complex, end: complex, depth: complex) -> Door:
        return _door(start, end, depth, door or rng.uniform(*DOOR_M), rng)

    rooms = [living]
    doors = [hung(complex(parting, floor - 0.15), complex(parting, ceiling + 0.15), -WALL_M)]
    for near, far in (floor - WALL_M, MARGIN_M), (ceiling + WALL_M, top):
        row = _row(MARGIN_M, parting - WALL_M, near, far, rng)
        rooms += [polygon(corners) for corners in row]
        doors += [hung(c[0], c[1], 1j * math.copysign(WALL_M, near - far)) for c in row]
        if rng.random() < 0.4:  # A second way in makes a loop.
            start, end = row[-1][1:3] + WALL_M
            doors.append(hung(start + 0.3 * (end - start), end + 0.1 * (start - end), -WALL_M))
    return furnished(build(rooms, doors, [corridor], curves), HOME, rng)


def _row(
    west: float, east: float, near: float, far: float, rng: np.random.Generator
) -> list[Array]:
    """The corners of each room on one side of the hall, the two by the hall first."""
    shares = rng.uniform(0.8, 1.25, max(1, round((east - west) / 2.9)))
    feet = west + (east + WALL_M - west) * np.append(0, shares.cumsum()) / shares.sum()
    leans = rng.uniform(-0.6, 0.6, len(feet)) * (rng.random(len(feet)) < 0.6)
    leans[-1] = 0
    heads = feet + leans + 1j * (far + rng.uniform(-0.35, 0.35) * (feet - east) / (east - west))
    walls = zip(feet + 1j * near, heads, strict=True)
    return [np.array([a, c - WALL_M, d - WALL_M, b]) for (a, b), (c, d) in pairwise(walls)]


def _living_room(
    west: float, east: float, top: float, rng: np.random.Generator
) -> tuple[Polygon, list[Circle]]:
    """With one corner cut off, one rounded, and a bay."""
    cut, round_ = rng.uniform(0.7, 1.5, 2), rng.uniform(0.6, 1.2)
    corner = Circle(east - round_, MARGIN_M + round_, round_)
    outline = [(west, MARGIN_M), (corner.x, MARGIN_M), corner[:2], (east, corner.y)]
    outline += [(east, top - cut[0]), (east - cut[1], top), (west, top)]
    radius, bulge = rng.uniform(1.1, 1.7), rng.uniform(0.4, 0.7)
    bay = Circle(east + bulge - radius, (corner.y + top - cut[0]) / 2, radius)
    room = shapely.union_all([Polygon(outline), corner.outline, bay.outline])
    assert isinstance(room, Polygon)
    return room, [corner, bay]


def _door(
    start: complex, end: complex, depth: complex, width: float, rng: np.random.Generator
) -> Door:
    """In the wall from `start` to `end`. Its leaf swings towards the nearer corner."""
    length, along = abs(end - start), (end - start) / abs(end - start)
    if rng.random() < 0.5:
        start, along = end, -along
    before = JAMB_M + rng.random() * max(0.0, (length - width) / 2 - JAMB_M)
    # A leaf that opens past square needs room behind it.
    widest = math.pi / 2 + math.asin(min(max(before - 0.45, 0) / width, 0.95))
    angle = rng.uniform(math.radians(75), widest) if rng.random() < 0.7 else None
    return Door(start + along * before, start + along * (before + width), depth, angle)
