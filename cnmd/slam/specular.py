"""Finds the walls and points that explain reflectors.

A reflector has a sharp range and a vague bearing. It is the foot of a wall's normal or a point, and
only other spots can tell which, so both are tried for each, and the likeliest claims its fellows.
"""

import heapq
import math

import numpy as np
from scipy.spatial import KDTree

from cnmd.kernel import kernel
from cnmd.slam.scans import Echoes
from cnmd.space import Array, Vector

X, Y, BEARING, RANGE, VARIANCE, SPREAD, COS, SIN = range(8)
"""The columns of a table of reflectors. VARIANCE is the range's, and SPREAD the bearing's."""
_REACH_M = 1.2
"""Between two reflectors of one landmark: a wall goes on past a door."""
_MOST_NEIGHBOURS = 64
_MATCH = 4.0
"""In nats: how much likelier a perfect fit is on a landmark than by chance."""
_LEAST_SCORE, _LEAST_MEMBERS = 7.0, 3
"""Any two ranges fit some wall."""
_DIRECTIONS = np.linspace(-2, 2, 15)
"""In spreads from a reflector's bearing."""
_GROWTHS = 30


def find_landmarks(
    echoes: Echoes, poses: Vector, slack: float
) -> tuple[Vector, Array, Vector, Array]:
    """The walls and each reflector's or -1, as in `find_walls`; then the points likewise."""
    sonars, count = echoes.sonars(poses), len(echoes.ranges)
    facings = np.cos(sonars[:, 2]), np.sin(sonars[:, 2])
    variances = echoes.noise**2 + slack**2
    table = np.column_stack([sonars, echoes.ranges, variances, echoes.spreads, *facings]).copy()
    ends = table[:, [X, Y]] + table[:, [RANGE]] * table[:, [COS, SIN]]
    # The facing counts as distance, which keeps the two sides of a wall apart.
    places = np.c_[ends, table[:, [COS, SIN]] / 2]
    _, neighbours = KDTree(places).query(places, _MOST_NEIGHBOURS, distance_upper_bound=_REACH_M)
    found, owners = np.zeros((count, 5)), np.full(count, -1)
    found = found[: _claim(table, echoes.scans, neighbours, owners, found)]
    flat = found[:, 4] > 0
    wall_of, point_of = (
        np.r_[np.where(kind, kind.cumsum() - 1, -1), -1][owners] for kind in (flat, ~flat)
    )
    return found[flat, :4], wall_of, found[~flat, :2], point_of


@kernel
def _errors(
    table: Vector, i: int, flat: bool, x: float, y: float, nx: float, ny: float
) -> tuple[float, float, float, float]:
    """How far a landmark lies beyond a reflector and to its left, and the direction to it."""
    dx, dy = x - table[i, X], y - table[i, Y]
    if flat:
        distance = dx * nx + dy * ny
    else:
        distance = math.sqrt(dx * dx + dy * dy) + 1e-9
        nx, ny = dx / distance, dy / distance
    ahead, left = table[i, COS] * nx + table[i, SIN] * ny, table[i, COS] * ny - table[i, SIN] * nx
    # The chord between two directions is nearly their angle, and much cheaper.
    chord = left / math.sqrt((1 + ahead) / 2) if ahead > 0 else math.pi
    return distance - table[i, RANGE], chord, nx, ny


@kernel
def _misfit(table: Vector, i: int, flat: bool, x: float, y: float, nx: float, ny: float) -> float:
    beyond, left, _, _ = _errors(table, i, flat, x, y, nx, ny)
    return float(beyond * beyond / table[i, VARIANCE] + (left / table[i, SPREAD]) ** 2)


@kernel
def _best_guess(
    table: Vector, seed: int, neighbours: Array, owners: Array
) -> tuple[float, bool, float]:
    """The score, kind and direction of the best landmark that passes through a reflector."""
    best = 0.0, False, 0.0
    for turn in _DIRECTIONS:
        direction = table[seed, BEARING] + turn * table[seed, SPREAD]
        nx, ny = math.cos(direction), math.sin(direction)
        x, y = table[seed, X] + table[seed, RANGE] * nx, table[seed, Y] + table[seed, RANGE] * ny
        wall = point = 0.0
        for i in neighbours[seed]:
            if i == len(table):
                break
            if owners[i] < 0:
                wall += max(0.0, _MATCH - _misfit(table, i, True, x, y, nx, ny) / 2)
                point += max(0.0, _MATCH - _misfit(table, i, False, x, y, nx, ny) / 2)
        if max(wall, point) > best[0]:
            best = max(wall, point), wall >= point, direction
    return best


@kernel
def _fit(
    table: Vector, members: list[int], flat: bool, x: float, y: float, normal: float
) -> tuple[float, float, float]:
    """One Gauss-Newton step: in a wall's depth and normal, or in a point's x and y."""
    nx, ny = math.cos(normal), math.sin(normal)
    aa = bb = 1.0
    ab = ae = be = 0.0
    for i in members:
        beyond, left, ux, uy = _errors(table, i, flat, x, y, nx, ny)
        if flat:
            along = (y - table[i, Y]) * nx - (x - table[i, X]) * ny
            slopes = 1.0, along, 0.0, 1.0
        else:
            slopes = ux, uy, -uy / table[i, RANGE], ux / table[i, RANGE]
        for a, b, error, variance in (
            (slopes[0], slopes[1], beyond, table[i, VARIANCE]),
            (slopes[2], slopes[3], left, table[i, SPREAD] ** 2),
        ):
            weight = 1 / (variance + error * error / 4)
            aa, ab, bb = aa + weight * a * a, ab + weight * a * b, bb + weight * b * b
            ae, be = ae + weight * a * error, be + weight * b * error
    determinant = aa * bb - ab * ab
    first, second = (ab * be - bb * ae) / determinant, (ab * ae - aa * be) / determinant
    if flat:
        return x + first * nx, y + first * ny, normal + second
    return x + first, y + second, normal


@kernel
def _grow(
    table: Vector,
    neighbours: Array,
    owners: Array,
    seed: int,
    flat: bool,
    normal: float,
    found: Vector,
) -> list[int]:
    """Fit a landmark to the reflectors that it reaches from a seed. Writes it to `found`."""
    x = table[seed, X] + table[seed, RANGE] * math.cos(normal)
    y = table[seed, Y] + table[seed, RANGE] * math.sin(normal)
    members, near = [seed], [seed]
    listed, opened = np.zeros(len(table) + 1, np.bool_), np.zeros(len(table), np.bool_)
    listed[seed] = listed[-1] = True
    for growth in range(_GROWTHS):
        before = len(near)
        for member in members:
            if not opened[member]:
                opened[member] = True
                for i in neighbours[member]:
                    if not listed[i] and owners[i] < 0:
                        listed[i] = True
                        near.append(i)
        nx, ny = math.cos(normal), math.sin(normal)
        members = [i for i in near if _misfit(table, i, flat, x, y, nx, ny) < 2 * _MATCH]
        x, y, normal = _fit(table, members, flat, x, y, normal)
        if growth and len(near) == before:
            break
    low = high = 0.0
    nx, ny = math.cos(normal), math.sin(normal)
    for i in members:
        along = flat * ((table[i, Y] - y) * nx - (table[i, X] - x) * ny)
        low, high = min(low, along), max(high, along)
    middle = (low + high) / 2
    found[0], found[1], found[2] = x - middle * ny, y + middle * nx, normal
    found[3], found[4] = (high - low) / 2, flat
    return members


@kernel
def _claim(table: Vector, scans: Array, neighbours: Array, owners: Array, found: Vector) -> int:
    queue = [(-_best_guess(table, i, neighbours, owners)[0], i) for i in range(len(table))]
    heapq.heapify(queue)
    count = 0
    while queue:
        promised, seed = heapq.heappop(queue)
        if -promised < _LEAST_SCORE:
            break
        if owners[seed] >= 0:
            continue
        score, flat, direction = _best_guess(table, seed, neighbours, owners)
        if score < -promised - 1:  # Others have claimed some of its fellows.
            heapq.heappush(queue, (-score, seed))
            continue
        members = _grow(table, neighbours, owners, seed, flat, direction, found[count])
        if len(np.unique(scans[np.array(members)])) >= _LEAST_MEMBERS:
            for i in members:
                owners[i] = count
            count += 1
    return count
