"""Finds the straight walls and the posts (corners, legs, door frames) that explain echoes.

A wall is met by the ray of a cone that is nearest its normal; a post, anywhere on the arc. Both are
seeded by Hough votes and grown greedily, and are found afresh whenever the poses have changed, so
that no echo stays bound to a wrong landmark.
"""

import math
from typing import NamedTuple

import numpy as np

from cnmd.kernel import kernel
from cnmd.learning.survey.scans import Echoes
from cnmd.space import Array, Vector, compose, wrap

EDGE_NOISE_RAD = 0.015
"""How sharply a cone ends. It matters for walls that are met at a slant."""
_GRAZING_COS = 0.3
"""A wall met more obliquely than 72 degrees says too little to be worth a wrong match."""
_GATE = 2.5
"""In standard deviations."""
_GAP_M = 1.2
"""A wall goes on past a door."""
_SHORTEST_WALL_M = 0.5
_LEAST_SCANS = 3
"""Any two arcs fit some landmark."""
_NORMALS = 60
_BIN_M = 0.25
KN = np.array([0.5, 0.8, 0, 1.5])
_VOTE_DEPTH_M, _VOTE_WIDTH_M, _VOTE_CELL_M = 0.07, 0.9, 0.08
_BUCKET_M = 0.7
"""The cell of the index of arcs, and the farthest that an arc's end is sought from its middle."""

# The columns of a table of arcs. Its cosine and sine are of the cone's axis.
_X, _Y, _COS, _SIN, _RANGE, _NOISE, _SLACK = range(7)


class Landmarks(NamedTuple):
    walls: Vector
    """x and y of the middle, the heading of a pulse that meets it squarely, half the length."""
    posts: Vector
    wall_of: Array
    """For each echo, or -1."""
    post_of: Array


def find_landmarks(
    echoes: Echoes, poses: Vector, half_cone: float, slack: Vector | float
) -> Landmarks:
    """`slack` is how far, in metres, the poses may have put each echo wrong."""
    count = len(echoes.ranges)
    wall_of, post_of = np.full(count, -1), np.full(count, -1)
    walls, posts = np.zeros((count, 4)), np.zeros((count, 2))
    if not count:
        return Landmarks(walls, posts, wall_of, post_of)
    arcs = _arcs(echoes, echoes.sonars(poses), slack)
    middles = arcs[:, :2] + arcs[:, _RANGE, None] * arcs[:, _COS : _SIN + 1]
    corner = middles.min(axis=0) - echoes.ranges.max() - 1
    arcs[:, :2] -= corner
    middles -= corner
    size = middles.max(axis=0) + echoes.ranges.max() + 1
    columns, rows = (size / _BUCKET_M).astype(int) + 1
    buckets = (middles / _BUCKET_M).astype(int) @ [rows, 1]
    order = np.argsort(buckets, kind="stable")
    starts = np.r_[0, np.bincount(buckets, minlength=columns * rows).cumsum()]
    arcs, scans, reach = arcs[order], echoes.scans[order], math.hypot(*size)
    scratch = np.empty(count, np.int64), np.zeros(count, np.bool_)

    votes = np.zeros((int(2 * reach / _VOTE_DEPTH_M) + 2, int(2 * reach / _VOTE_WIDTH_M) + 2), "f4")
    support, normals = np.zeros(count), np.zeros(count)
    _vote_for_walls(arcs, half_cone, reach, votes, np.empty((count, 2)), support, normals)
    seeds = np.argsort(-support, kind="stable")[: np.count_nonzero(support >= _LEAST_SCANS)]
    nw = _grow_walls(
        arcs,
        scans,
        starts,
        rows,
        half_cone,
        seeds,
        normals,
        *scratch,
        wall_of,
        post_of,
        walls,
        KN,
        2.5,
        0,
    )
    wseeds = seeds

    votes = np.zeros((size / _VOTE_CELL_M).astype(int) + 2, "f4")
    support[:], scratch[1][:], places = 0, False, np.zeros((count, 2))
    _vote_for_posts(arcs, half_cone, wall_of, votes, support, places)
    seeds = np.argsort(-support, kind="stable")[: np.count_nonzero(support >= _LEAST_SCANS - 1)]
    found = _grow_posts(
        arcs, scans, starts, rows, half_cone, seeds, places, *scratch, wall_of, post_of, posts
    )
    if 0:
        scratch[1][:] = (wall_of >= 0) | (post_of >= 0)
        nw = _grow_walls(
            arcs,
            scans,
            starts,
            rows,
            half_cone,
            wseeds,
            normals,
            *scratch,
            wall_of,
            post_of,
            walls,
            KN,
            0,
            nw,
        )
    walls = walls[:nw]
    walls[:, :2] += corner
    back = np.argsort(order)
    return Landmarks(walls, posts[:found] + corner, wall_of[back], post_of[back])


def explain(
    echoes: Echoes, poses: Vector, landmarks: Landmarks, half_cone: float, slack: float
) -> Vector:
    """For each of `poses`, about how many of one scan's echoes the landmarks explain from there."""
    counts = np.zeros(len(poses))
    arcs = _arcs(echoes, echoes.mounts, slack)
    x, y, normal, half_length = landmarks.walls.T
    walls = np.column_stack([x, y, np.cos(normal), np.sin(normal), half_length])
    _explain(arcs, np.empty((1, 7)), poses, walls, landmarks.posts, half_cone, counts)
    return counts


def contacts(echoes: Echoes, poses: Vector, landmarks: Landmarks, half_cone: float) -> Vector:
    """The point of each arc that touches its landmark, in its scan's frame; nan if none does."""
    x, y, bearings = echoes.sonars(poses).T
    headings = np.where(echoes.ranges < 1.5, bearings, np.nan)
    on = landmarks.wall_of >= 0
    headings[on] = landmarks.walls[landmarks.wall_of[on], 2]
    on = landmarks.post_of >= 0
    post_x, post_y = landmarks.posts[landmarks.post_of[on]].T
    headings[on] = np.arctan2(post_y - y[on], post_x - x[on])
    off_axis = wrap(headings - bearings)
    rays = np.clip(off_axis, -half_cone, half_cone)
    ahead, left = echoes.ranges * np.cos(rays), echoes.ranges * np.sin(rays)
    return compose(echoes.mounts, np.column_stack([ahead, left, off_axis]))


def _arcs(echoes: Echoes, sonars: Vector, slack: Vector | float) -> Vector:
    arcs = np.empty((len(sonars), 7))
    arcs[:, :2] = sonars[:, :2]
    arcs[:, _COS], arcs[:, _SIN] = np.cos(sonars[:, 2]), np.sin(sonars[:, 2])
    arcs[:, _RANGE], arcs[:, _NOISE], arcs[:, _SLACK] = echoes.ranges, echoes.noise, slack
    return arcs


@kernel
def _touch(
    arcs: Vector, i: int, nx: float, ny: float, cos: float, sin: float
) -> tuple[float, float, float]:
    """Where arc `i` meets a wall of normal `n`: depth along n, place across it, depth's variance.

    `cos` and `sin` are of the half cone. The variance is negative if the wall cannot echo.
    """
    facing = arcs[i, _COS] * nx + arcs[i, _SIN] * ny
    aside = arcs[i, _SIN] * nx - arcs[i, _COS] * ny
    square, slant = 1.0, 0.0
    if facing < cos:
        square = facing * cos + abs(aside) * sin
        slant = math.copysign(abs(aside) * cos - facing * sin, aside)
    if square < _GRAZING_COS:
        return 0.0, 0.0, -1.0
    x, y, r = arcs[i, _X], arcs[i, _Y], arcs[i, _RANGE]
    blur = r * slant * EDGE_NOISE_RAD
    variance = arcs[i, _NOISE] * arcs[i, _NOISE] + blur * blur + arcs[i, _SLACK] * arcs[i, _SLACK]
    return x * nx + y * ny + r * square, y * nx - x * ny + r * slant, variance


@kernel
def _miss(arcs: Vector, i: int, x: float, y: float, cos: float, sin: float) -> float:
    """The squared distance from a post to arc `i`, in variances."""
    dx, dy = x - arcs[i, _X], y - arcs[i, _Y]
    ahead = dx * arcs[i, _COS] + dy * arcs[i, _SIN]
    outside = max(0.0, abs(dy * arcs[i, _COS] - dx * arcs[i, _SIN]) * cos - ahead * sin)
    error = math.sqrt(dx * dx + dy * dy) - arcs[i, _RANGE]
    variance = arcs[i, _NOISE] * arcs[i, _NOISE] + arcs[i, _SLACK] * arcs[i, _SLACK]
    return (error * error + outside * outside / 2) / variance


@kernel
def _vote_for_walls(
    arcs: Vector,
    half_cone: float,
    reach: float,
    votes: Array,
    cells: Vector,
    support: Vector,
    normals: Vector,
) -> None:
    """Give each arc the normal for which most other arcs touch the same stretch of wall."""
    cos, sin = math.cos(half_cone), math.sin(half_cone)
    for turn in range(_NORMALS):
        normal = turn * math.tau / _NORMALS
        nx, ny = math.cos(normal), math.sin(normal)
        for i in range(len(arcs)):
            depth, across, variance = _touch(arcs, i, nx, ny, cos, sin)
            cells[i, 0] = -1.0
            if variance > 0:
                cells[i, 0] = (depth + reach) / _VOTE_DEPTH_M
                cells[i, 1] = (across + reach) / _VOTE_WIDTH_M
                row, column = int(cells[i, 0]), int(cells[i, 1])
                votes[row, column] += 1 + row - cells[i, 0]
                votes[row + 1, column] += cells[i, 0] - row
        for i in range(len(arcs)):
            if cells[i, 0] >= 0:
                row, column, share = int(cells[i, 0]), int(cells[i, 1]), cells[i, 0] % 1
                total = 0.0
                for near in range(column - 1, column + 2):
                    total += (1 - share) * votes[row, near] + share * votes[row + 1, near]
                total *= 1.5  # Sharing a vote between two cells, twice, leaves two thirds of it.
                if total > support[i]:
                    support[i], normals[i] = total, normal
        for i in range(len(arcs)):
            if cells[i, 0] >= 0:
                row, column = int(cells[i, 0]), int(cells[i, 1])
                votes[row, column] = votes[row + 1, column] = 0


@kernel
def _enough_scans(scans: Array, members: Array, count: int) -> bool:
    first, second = scans[members[0]], -1
    for k in range(count):
        scan = scans[members[k]]
        if scan != first and scan != second:
            if second >= 0:
                return True
            second = scan
    return False


@kernel
def _grow_walls(
    arcs: Vector,
    scans: Array,
    starts: Array,
    rows: int,
    half_cone: float,
    seeds: Array,
    normals: Vector,
    members: Array,
    tried: Array,
    wall_of: Array,
    post_of: Array,
    walls: Vector,
    knobs,
    least,
    found,
) -> int:
    gains, fits = np.zeros(4000), np.zeros((len(arcs), 3))
    cos, sin = math.cos(half_cone), math.sin(half_cone)
    columns = (len(starts) - 1) // rows
    for seed in seeds:
        if tried[seed]:
            continue
        normal = normals[seed]
        nx, ny = math.cos(normal), math.sin(normal)
        depth, across, _ = _touch(arcs, seed, nx, ny, cos, sin)
        x, y = depth * nx - across * ny, depth * ny + across * nx
        half, count, gain = 0.0, 0, 0.0
        for attempt in range(100):
            depth, across, reach = x * nx + y * ny, y * nx - x * ny, half + knobs[3]
            wide, high = reach * abs(ny) + _BUCKET_M / 2, reach * abs(nx) + _BUCKET_M / 2
            bottom = max(0, int((y - high) / _BUCKET_M))
            top = min(rows, int((y + high) / _BUCKET_M) + 1)
            left, right = int((x - wide) / _BUCKET_M), int((x + wide) / _BUCKET_M) + 1
            near, bins = 0, int(2 * reach / _BIN_M) + 1
            gains[:bins] = -knobs[0]
            for column in range(max(0, left), min(columns, right)):
                for i in range(starts[column * rows + bottom], starts[column * rows + top]):
                    if wall_of[i] >= 0 or post_of[i] >= 0:
                        continue
                    e, t, variance = _touch(arcs, i, nx, ny, cos, sin)
                    e, t = e - depth, t - across
                    if e * e > _GATE * _GATE * variance or abs(t) > reach:
                        continue
                    members[near], fits[near, 0], fits[near, 1], fits[near, 2] = i, e, t, variance
                    near += 1
                    b = int((t + reach) / _BIN_M)
                    gains[b] = min(
                        1.0, max(0.0, gains[b]) + knobs[1] * math.exp(-e * e / variance / 2)
                    )
            gain, run, start, first, last = 0.0, 0.0, 0, 0, 0
            for b in range(bins):
                if run <= 0:
                    run, start = 0.0, b
                run += gains[b]
                if run > gain:
                    gain, first, last = run, start, b
            count, low_end, high_end = 0, reach, -reach
            total = sum_t = sum_tt = sum_e = sum_te = 0.0
            for k in range(near):
                e, t, variance = fits[k, 0], fits[k, 1], fits[k, 2]
                if first <= int((t + reach) / _BIN_M) <= last:
                    members[count] = members[k]
                    count += 1
                    weight = 1 / (variance + e * e / 2)
                    total, sum_t = total + weight, sum_t + weight * t
                    sum_tt, sum_e = sum_tt + weight * t * t, sum_e + weight * e
                    sum_te += weight * t * e
                    low_end, high_end = min(low_end, t), max(high_end, t)
            if count < _LEAST_SCANS:
                break
            spread = sum_tt / total - (sum_t / total) * (sum_t / total)
            slope = (sum_te - sum_t * sum_e / total) / (total * (spread + 1e-3))
            t = (low_end + high_end) / 2
            e = (sum_e - slope * sum_t) / total + slope * t
            x, y = x + e * nx - t * ny, y + e * ny + t * nx
            normal -= slope
            nx, ny = math.cos(normal), math.sin(normal)
            grown, half = (high_end - low_end) / 2 - half, (high_end - low_end) / 2
            if attempt and grown < 0.05:
                break
        for k in range(count):
            tried[members[k]] = True
        long_enough = gain > least
        if count > _LEAST_SCANS + 1 and long_enough and _enough_scans(scans, members, count):
            for k in range(count):
                wall_of[members[k]] = found
            walls[found, 0], walls[found, 1], walls[found, 2], walls[found, 3] = x, y, normal, half
            found += 1
    return found


@kernel
def _vote_for_posts(
    arcs: Vector, half_cone: float, wall_of: Array, votes: Array, support: Vector, places: Vector
) -> None:
    """Give each arc that is on no wall the place on it that most other such arcs cross."""
    for counting in range(2):
        for i in range(len(arcs)):
            if wall_of[i] >= 0:
                continue
            r = arcs[i, _RANGE]
            samples = int(r * half_cone / _VOTE_CELL_M)
            for k in range(-samples, samples + 1):
                aside = k * _VOTE_CELL_M
                ahead = math.sqrt(r * r - aside * aside)
                x = arcs[i, _X] + ahead * arcs[i, _COS] - aside * arcs[i, _SIN]
                y = arcs[i, _Y] + ahead * arcs[i, _SIN] + aside * arcs[i, _COS]
                row, column = int(x / _VOTE_CELL_M), int(y / _VOTE_CELL_M)
                if not counting:
                    votes[row, column] += 1
                    continue
                total = votes[row, column] + 0.4 * (
                    votes[row - 1, column]
                    + votes[row + 1, column]
                    + votes[row, column - 1]
                    + votes[row, column + 1]
                )
                if total > support[i]:
                    support[i], places[i, 0], places[i, 1] = total, x, y


@kernel
def _grow_posts(
    arcs: Vector,
    scans: Array,
    starts: Array,
    rows: int,
    half_cone: float,
    seeds: Array,
    places: Vector,
    members: Array,
    tried: Array,
    wall_of: Array,
    post_of: Array,
    posts: Vector,
) -> int:
    cos, sin = math.cos(half_cone), math.sin(half_cone)
    found = 0
    for seed in seeds:
        if tried[seed]:
            continue
        x, y, count = places[seed, 0], places[seed, 1], 0
        column, row = int(x / _BUCKET_M), int(y / _BUCKET_M)
        for near in range(column - 1, column + 2):
            for i in range(starts[near * rows + row - 1], starts[near * rows + row + 2]):
                if wall_of[i] < 0 and post_of[i] < 0 and _miss(arcs, i, x, y, cos, sin) < _GATE**2:
                    members[count] = i
                    count += 1
        if count >= _LEAST_SCANS and _enough_scans(scans, members, count):
            for k in range(count):
                post_of[members[k]], tried[members[k]] = found, True
            posts[found, 0], posts[found, 1] = x, y
            found += 1
    return found


@kernel
def _explain(
    arcs: Vector,
    arc: Vector,
    poses: Vector,
    walls: Vector,
    posts: Vector,
    half_cone: float,
    counts: Vector,
) -> None:
    cos, sin = math.cos(half_cone), math.sin(half_cone)
    for k in range(len(poses)):
        c, s = math.cos(poses[k, 2]), math.sin(poses[k, 2])
        for i in range(len(arcs)):
            arc[0, _X] = poses[k, 0] + c * arcs[i, _X] - s * arcs[i, _Y]
            arc[0, _Y] = poses[k, 1] + s * arcs[i, _X] + c * arcs[i, _Y]
            arc[0, _COS] = c * arcs[i, _COS] - s * arcs[i, _SIN]
            arc[0, _SIN] = s * arcs[i, _COS] + c * arcs[i, _SIN]
            for column in range(_RANGE, _SLACK + 1):
                arc[0, column] = arcs[i, column]
            least = 20.0
            for w in range(len(walls)):
                x, y, nx, ny = walls[w, 0], walls[w, 1], walls[w, 2], walls[w, 3]
                depth, across, variance = _touch(arc, np.int64(0), nx, ny, cos, sin)
                if variance > 0 and abs(across - y * nx + x * ny) < walls[w, 4] + _GAP_M:
                    error = depth - x * nx - y * ny
                    least = min(least, error * error / variance)
            for p in range(len(posts)):
                # An arc meets a post by chance more readily than a wall.
                least = min(least, 1 + _miss(arc, np.int64(0), posts[p, 0], posts[p, 1], cos, sin))
            counts[k] += math.exp(-least / 2)
