"""Finds points (corners, legs, door frames): the places where arcs that are on no wall cross."""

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

_LEAST_ARCS = 3
"""Any two arcs cross somewhere."""
_NEXT_CELL = 0.4
"""The worth of a vote one cell away."""


def find_points(arcs: Arcs, taken: Array) -> tuple[Vector, Array]:
    """Each point's x and y, and each arc's point or -1. `taken` marks the arcs to leave out."""
    count = len(arcs.table)
    support, places = np.zeros(count), np.zeros((count, 2))
    _vote(arcs.table, arcs.cone[1], taken, arcs.raster(np.float32), support, places)
    points, point_of, seeds = np.empty((count, 2)), np.full(count, -1), strongest(support, 2)
    found = _claim(
        arcs.table,
        arcs.cone,
        arcs.scans,
        arcs.starts,
        arcs.rows,
        seeds,
        places,
        taken.copy(),
        np.empty(count, int),
        point_of,
        points,
    )
    return points[:found], point_of


@kernel
def _miss(arcs: Vector, i: int, cone: tuple[float, float], x: float, y: float) -> float:
    """The squared distance from a point to arc `i`, in variances."""
    dx, dy = x - arcs[i, X], y - arcs[i, Y]
    ahead = dx * arcs[i, COS] + dy * arcs[i, SIN]
    outside = max(0.0, abs(dy * arcs[i, COS] - dx * arcs[i, SIN]) * cone[0] - ahead * cone[1])
    error = math.sqrt(dx * dx + dy * dy) - arcs[i, RANGE]
    variance = arcs[i, NOISE] * arcs[i, NOISE] + arcs[i, SLACK] * arcs[i, SLACK]
    return float((error * error + outside * outside / 2) / variance)


@kernel
def point_misfits(arcs: Vector, cone: tuple[float, float], points: Vector, least: Vector) -> None:
    """As `wall_misfits`, but one more: an arc meets a point by chance more readily than a wall."""
    for p in range(len(points)):
        for i in range(len(arcs)):
            least[i] = min(least[i], 1 + _miss(arcs, i, cone, points[p, 0], points[p, 1]))


@kernel
def _vote(
    arcs: Vector, spread: float, taken: Array, votes: Array, support: Vector, places: Vector
) -> None:
    """Give each arc the place on it that most other arcs cross."""
    for counting in range(2):
        for i in range(len(arcs)):
            if taken[i]:
                continue
            samples = int(arcs[i, RANGE] * spread / CELL_M)
            for k in range(-samples, samples + 1):
                left = k * CELL_M
                ahead = math.sqrt(arcs[i, RANGE] * arcs[i, RANGE] - left * left)
                x = arcs[i, X] + ahead * arcs[i, COS] - left * arcs[i, SIN]
                y = arcs[i, Y] + ahead * arcs[i, SIN] + left * arcs[i, COS]
                a, b = int(x / CELL_M), int(y / CELL_M)
                if not counting:
                    votes[a, b] += 1
                    continue
                around = votes[a - 1, b] + votes[a + 1, b] + votes[a, b - 1] + votes[a, b + 1]
                total = votes[a, b] + _NEXT_CELL * around
                if total > support[i]:
                    support[i], places[i, 0], places[i, 1] = total, x, y


@kernel
def _claim(
    arcs: Vector,
    cone: tuple[float, float],
    scans: Array,
    starts: Array,
    rows: int,
    seeds: Array,
    places: Vector,
    taken: Array,
    members: Array,
    point_of: Array,
    points: Vector,
) -> int:
    found = 0
    for seed in seeds:
        if taken[seed]:
            continue
        x, y = places[seed, 0], places[seed, 1]
        column, row = int(x / BUCKET_M), int(y / BUCKET_M)
        count, first, last = 0, scans[seed], scans[seed]
        for near in range(column - 1, column + 2):
            for i in range(starts[near * rows + row - 1], starts[near * rows + row + 2]):
                if not taken[i] and _miss(arcs, i, cone, x, y) < GATE * GATE:
                    members[count] = i
                    count, first, last = count + 1, min(first, scans[i]), max(last, scans[i])
        if count >= _LEAST_ARCS and last - first >= LEAST_SPAN:
            for k in range(count):
                point_of[members[k]], taken[members[k]] = found, True
            points[found, 0], points[found, 1] = x, y
            found += 1
    return found
