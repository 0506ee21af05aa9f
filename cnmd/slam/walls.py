"""Finds straight walls: seeded by Hough votes, and grown greedily.

The nearest echo in a cone wins, so a wall is met by the ray that is nearest its normal. A wall's
normal is here the heading of a pulse that meets it squarely.
"""

import math

import numpy as np

from cnmd.kernel import kernel
from cnmd.slam.arcs import (
    BUCKET_M,
    CELL_M,
    COS,
    GATE,
    LEAST_SPAN,
    NOISE,
    RANGE,
    SIN,
    SLACK,
    Arcs,
    X,
    Y,
    strongest,
)
from cnmd.space import Array, Vector

EDGE_NOISE_RAD = 0.015
"""How sharply a cone ends. It matters for walls that are met at a slant."""
_GRAZING_COS = 0.3
"""A wall met more obliquely than 72 degrees says too little to be worth a wrong match."""
_NORMALS, _VOTE_DEPTH_M, _VOTE_WIDTH_M = 60, 0.07, 0.9
"""The Hough cells. Half a step of the normal moves a cell's end by less than its depth."""
_LEAST_ARCS = 5
_BIN_M, _HIT, _MISS, _LEAST_GAIN = 0.25, 0.8, 0.5, 2.5
"""Along a wall, a bin gains up to 1 from its echoes or loses _MISS for having none. A wall is the
run that gains most, so it goes on past a door but not from one chair leg to the next."""
_REACH_M = 1.5
"""How far beyond its ends a wall is sought: more than a door."""
_GROWTHS = 100
_DIRECTIONS = 32
_SURE_CONE, _SURE_MARGIN_M = 0.6, 0.04
"""The part of a cone that is taken to be clear, and how far short of its echo that ends."""


def find_walls(arcs: Arcs) -> tuple[Vector, Array]:
    """Each wall (x and y of its middle, normal, half its length), and each arc's wall or -1."""
    count, reach = len(arcs.table), math.hypot(*arcs.size)
    crossed = arcs.raster(np.uint32)
    _sweep(arcs.table, _SURE_CONE * arcs.cone[1], crossed)
    votes = np.zeros((int(2 * reach / _VOTE_DEPTH_M) + 2, int(2 * reach / _VOTE_WIDTH_M) + 2), "f4")
    support, normals = np.zeros(count), np.zeros(count)
    _vote(arcs.table, arcs.cone, reach, votes, np.empty((count, 3)), support, normals)
    walls, wall_of = np.empty((count, 4)), np.full(count, -1)
    scratch = (
        np.zeros(count, bool),
        np.empty(count, int),
        np.empty((count, 3)),
        np.empty(int(4 * (reach + _REACH_M) / _BIN_M)),
    )
    found = _grow(
        arcs.table,
        arcs.cone,
        arcs.scans,
        arcs.starts,
        arcs.rows,
        crossed,
        strongest(support, 3),
        normals,
        scratch,
        wall_of,
        walls,
    )
    return walls[:found], wall_of


@kernel
def _touch(
    arcs: Vector, i: int, cone: tuple[float, float], nx: float, ny: float
) -> tuple[float, float, float]:
    """Where arc `i` meets a wall of normal n: depth along n, place across it, depth's variance.

    The variance is negative if such a wall cannot echo.
    """
    facing = arcs[i, COS] * nx + arcs[i, SIN] * ny
    aside = arcs[i, SIN] * nx - arcs[i, COS] * ny
    square, slant = 1.0, 0.0
    if facing < cone[0]:
        square = facing * cone[0] + abs(aside) * cone[1]
        slant = math.copysign(abs(aside) * cone[0] - facing * cone[1], aside)
    if square < _GRAZING_COS:
        return 0.0, 0.0, -1.0
    x, y, r = arcs[i, X], arcs[i, Y], arcs[i, RANGE]
    blur = r * slant * EDGE_NOISE_RAD
    variance = arcs[i, NOISE] * arcs[i, NOISE] + blur * blur + arcs[i, SLACK] * arcs[i, SLACK]
    return x * nx + y * ny + r * square, y * nx - x * ny + r * slant, variance


@kernel
def wall_misfits(arcs: Vector, cone: tuple[float, float], walls: Vector, least: Vector) -> None:
    """Lower each arc's `least` to its squared distance from the nearest wall, in variances."""
    for w in range(len(walls)):
        x, y, nx, ny = walls[w, 0], walls[w, 1], math.cos(walls[w, 2]), math.sin(walls[w, 2])
        for i in range(len(arcs)):
            depth, across, variance = _touch(arcs, i, cone, nx, ny)
            if variance > 0 and abs(across - y * nx + x * ny) < walls[w, 3] + _REACH_M:
                error = depth - x * nx - y * ny
                least[i] = min(least[i], error * error / variance)


@kernel
def _sweep(arcs: Vector, spread: float, crossed: Array) -> None:
    """Set in each cell a bit for each direction in which a pulse has crossed it."""
    for i in range(len(arcs)):
        x, y, cos, sin = arcs[i, X] / CELL_M, arcs[i, Y] / CELL_M, arcs[i, COS], arcs[i, SIN]
        bit = 1 << round(math.atan2(sin, cos) * _DIRECTIONS / math.tau) % _DIRECTIONS
        clear = arcs[i, RANGE] - _SURE_MARGIN_M - 2 * (arcs[i, NOISE] + arcs[i, SLACK])
        for ahead in range(int(clear / CELL_M) + 1):
            width = int(ahead * spread + 0.3)
            for left in range(-width, width + 1):
                crossed[int(x + ahead * cos - left * sin), int(y + ahead * sin + left * cos)] |= bit


@kernel
def _vote(
    arcs: Vector,
    cone: tuple[float, float],
    reach: float,
    votes: Array,
    cast: Vector,
    support: Vector,
    normals: Vector,
) -> None:
    """Give each arc the normal for which most other arcs touch the same stretch of wall."""
    for turn in range(_NORMALS):
        normal = turn * math.tau / _NORMALS
        nx, ny = math.cos(normal), math.sin(normal)
        count = 0
        for i in range(len(arcs)):
            depth, across, variance = _touch(arcs, i, cone, nx, ny)
            if variance > 0:
                level = (depth + reach) / _VOTE_DEPTH_M
                row, column = int(level), int((across + reach) / _VOTE_WIDTH_M)
                votes[row, column] += 1 + row - level
                votes[row + 1, column] += level - row
                cast[count, 0], cast[count, 1], cast[count, 2] = i, level, column
                count += 1
        for k in range(count):
            i, row, column = int(cast[k, 0]), int(cast[k, 1]), int(cast[k, 2])
            total, share = 0.0, cast[k, 1] - row
            for near in range(column - 1, column + 2):
                total += (1 - share) * votes[row, near] + share * votes[row + 1, near]
            total *= 1.5  # Sharing a vote between two cells, twice, leaves two thirds of it.
            if total > support[i]:
                support[i], normals[i] = total, normal
        for k in range(count):
            row, column = int(cast[k, 1]), int(cast[k, 2])
            votes[row, column] = votes[row + 1, column] = 0


@kernel
def _gather(
    arcs: Vector,
    cone: tuple[float, float],
    starts: Array,
    rows: int,
    crossed: Array,
    wall_of: Array,
    line: tuple[float, float, float, float],
    members: Array,
    fits: Vector,
) -> int:
    """List the unclaimed arcs that touch a line, with each one's error, place and variance."""
    x, y, normal, reach = line
    nx, ny, direction = math.cos(normal), math.sin(normal), round(normal * _DIRECTIONS / math.tau)
    wide, high = reach * abs(ny) + BUCKET_M / 2, reach * abs(nx) + BUCKET_M / 2
    bottom, top = max(0, int((y - high) / BUCKET_M)), min(rows, int((y + high) / BUCKET_M) + 1)
    left, right = max(0, int((x - wide) / BUCKET_M)), int((x + wide) / BUCKET_M) + 1
    count = 0
    for column in range(left, min(right, (len(starts) - 1) // rows)):
        for i in range(starts[column * rows + bottom], starts[column * rows + top]):
            if wall_of[i] >= 0:
                continue
            depth, across, variance = _touch(arcs, i, cone, nx, ny)
            error, place = depth - x * nx - y * ny, across - y * nx + x * ny
            if error * error > GATE * GATE * variance or abs(place) > reach:
                continue
            # A smooth wall lets slanting pulses by, so only those as square as this disprove it.
            slant = math.acos(min(1.0, arcs[i, COS] * nx + arcs[i, SIN] * ny))
            width = max(1, int(slant * _DIRECTIONS / math.tau))
            ways = ((1 << 2 * width + 1) - 1) << (direction - width) % _DIRECTIONS
            at_x, at_y = depth * nx - across * ny, depth * ny + across * nx
            if not crossed[int(at_x / CELL_M), int(at_y / CELL_M)] & (ways | ways >> _DIRECTIONS):
                members[count] = i
                fits[count, 0], fits[count, 1], fits[count, 2] = error, place, variance
                count += 1
    return count


@kernel
def _trim(
    members: Array, fits: Vector, count: int, reach: float, gains: Vector
) -> tuple[int, float]:
    """Keep the members in the run of bins that gains most. Returns their count and that gain."""
    bins = int(2 * reach / _BIN_M) + 1
    for b in range(bins):
        gains[b] = -_MISS
    for k in range(count):
        b, fit = (
            int((fits[k, 1] + reach) / _BIN_M),
            math.exp(-fits[k, 0] * fits[k, 0] / fits[k, 2] / 2),
        )
        gains[b] = min(1.0, max(0.0, gains[b]) + _HIT * fit)
    gain, run, start, first, last = 0.0, 0.0, 0, 0, 0
    for b in range(bins):
        if run <= 0:
            run, start = 0.0, b
        run += gains[b]
        if run > gain:
            gain, first, last = run, start, b
    kept = 0
    for k in range(count):
        if first <= int((fits[k, 1] + reach) / _BIN_M) <= last:
            members[kept] = members[k]
            fits[kept, 0], fits[kept, 1], fits[kept, 2] = fits[k, 0], fits[k, 1], fits[k, 2]
            kept += 1
    return kept, gain


@kernel
def _regress(fits: Vector, count: int) -> tuple[float, float, float, float]:
    """The members' error at their middle, its slope, that middle, and half their extent."""
    total = sum_t = sum_tt = sum_e = sum_te = 0.0
    low = high = fits[0, 1]
    for k in range(count):
        e, t = fits[k, 0], fits[k, 1]
        weight = 1 / (fits[k, 2] + e * e / 2)
        total, sum_t, sum_tt = total + weight, sum_t + weight * t, sum_tt + weight * t * t
        sum_e, sum_te = sum_e + weight * e, sum_te + weight * t * e
        low, high = min(low, t), max(high, t)
    slope = (sum_te - sum_t * sum_e / total) / (sum_tt - sum_t * sum_t / total + 1e-3 * total)
    middle = (low + high) / 2
    return (sum_e - slope * sum_t) / total + slope * middle, slope, middle, (high - low) / 2


@kernel
def _grow(
    arcs: Vector,
    cone: tuple[float, float],
    scans: Array,
    starts: Array,
    rows: int,
    crossed: Array,
    seeds: Array,
    normals: Vector,
    scratch: tuple[Array, Array, Vector, Vector],
    wall_of: Array,
    walls: Vector,
) -> int:
    tried, members, fits, gains = scratch
    found = 0
    for seed in seeds:
        if tried[seed]:
            continue
        normal = normals[seed]
        nx, ny = math.cos(normal), math.sin(normal)
        depth, across, _ = _touch(arcs, seed, cone, nx, ny)
        x, y = depth * nx - across * ny, depth * ny + across * nx
        half, count, gain = 0.0, 0, 0.0
        for growth in range(_GROWTHS):
            reach, before = half + _REACH_M, half
            near = _gather(
                arcs, cone, starts, rows, crossed, wall_of, (x, y, normal, reach), members, fits
            )
            count, gain = _trim(members, fits, near, reach, gains)
            if count < 3:
                break
            error, slope, middle, half = _regress(fits, count)
            x, y, normal = (
                x + error * nx - middle * ny,
                y + error * ny + middle * nx,
                normal - slope,
            )
            nx, ny = math.cos(normal), math.sin(normal)
            if growth and half < before + 0.05:
                break
        first, last = 1 << 60, 0
        for k in range(count):
            tried[members[k]] = True
            first, last = min(first, scans[members[k]]), max(last, scans[members[k]])
        if count >= _LEAST_ARCS and gain > _LEAST_GAIN and last - first >= LEAST_SPAN:
            for k in range(count):
                wall_of[members[k]] = found
            walls[found, 0], walls[found, 1], walls[found, 2], walls[found, 3] = x, y, normal, half
            found += 1
    return found
