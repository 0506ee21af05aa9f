"""Pulses and bodies against a raster. Lengths here are in cells, in the raster's own frame.

`depth` holds each cell's distance to the centre of the nearest solid one, and has a solid border.
`people` has a row of x, y and radius for each.
"""

import math

import numpy as np

from cnmd.kernel import kernel
from cnmd.space import Array, Vector

RAY_SPACING = math.radians(2.0)
MOST_BOUNCES = 1
NORMAL_REACH = 4
_OFFSETS = np.arange(-NORMAL_REACH, NORMAL_REACH + 1.0)
_BLUR = np.exp(-(_OFFSETS**2) / (2 * 1.5**2))


@kernel
def _flight(depth: Array, x: float, y: float, dx: float, dy: float, reach: float) -> float:
    """The distance to the first solid cell, or more than `reach`."""
    flown = 0.0
    while flown <= reach:
        px, py = x + flown * dx, y + flown * dy
        column, row = int(px), int(py)
        room = depth[row, column]
        if room == 0:
            break
        if room > 2.5:
            flown += room - 1.5
        else:
            across = (column + 1 - px if dx > 0 else px - column) / max(abs(dx), 1e-9)
            up = (row + 1 - py if dy > 0 else py - row) / max(abs(dy), 1e-9)
            flown += min(across, up) + 1e-4
    return flown


@kernel
def _normal(depth: Array, x: float, y: float) -> tuple[float, float]:
    """Down the gradient of the blurred occupancy, taken just outside the surface."""
    nx = ny = 0.0
    for i in range(len(_OFFSETS)):
        row = min(max(int(y) + i - NORMAL_REACH, 0), depth.shape[0] - 1)
        for j in range(len(_OFFSETS)):
            column = min(max(int(x) + j - NORMAL_REACH, 0), depth.shape[1] - 1)
            if depth[row, column] == 0:
                nx -= _OFFSETS[j] * _BLUR[i] * _BLUR[j]
                ny -= _OFFSETS[i] * _BLUR[i] * _BLUR[j]
    length = max(math.sqrt(nx * nx + ny * ny), 1e-9)
    return nx / length, ny / length


@kernel
def _face(depth: Array, x: float, y: float, dx: float, dy: float) -> tuple[float, float]:
    """The normal of the cell's side that a ray from just outside it meets."""
    if depth[int(y), int(x + 0.02 * dx)] == 0:
        return -math.copysign(1.0, dx), 0.0
    return 0.0, -math.copysign(1.0, dy)


@kernel
def _to_person(people: Vector, x: float, y: float, dx: float, dy: float) -> float:
    nearest = math.inf
    for k in range(len(people)):
        px, py = people[k, 0] - x, people[k, 1] - y
        along = px * dx + py * dy
        inside = people[k, 2] ** 2 - (px * dy - py * dx) ** 2
        if along > 0 and inside > 0:
            nearest = min(nearest, max(along - math.sqrt(inside), 0.0))
    return nearest


@kernel
def echoes(
    depth: Array,
    smooth: Array,
    patch: float,
    people: Vector,
    sonars: Vector,
    cone: float,
    smooth_limit: float,
    rough_limit: float,
    sharp: bool,
    reach: float,
) -> Vector:
    """The nearest echo in each sonar's cone. `smooth` has one entry a square of side `patch`."""
    ranges = np.empty(len(sonars))
    rays = 2 * math.ceil(cone / RAY_SPACING / 2) + 1
    for beam in range(len(sonars)):
        nearest = reach
        inside = 0 <= sonars[beam, 0] < depth.shape[1] and 0 <= sonars[beam, 1] < depth.shape[0]
        for ray in range(rays if inside else 0):
            x, y = sonars[beam, 0], sonars[beam, 1]
            angle = sonars[beam, 2] + cone * (ray / (rays - 1) - 0.5)
            dx, dy = math.cos(angle), math.sin(angle)
            path = 0.0
            for _ in range(MOST_BOUNCES + 1):
                leg = _flight(depth, x, y, dx, dy, nearest - path)
                person = _to_person(people, x, y, dx, dy)
                path += min(leg, person)
                if path >= nearest:
                    break
                if person < leg or leg == 0:
                    nearest = path
                    break
                x, y = x + (leg - 0.01) * dx, y + (leg - 0.01) * dy
                nx, ny = _face(depth, x, y, dx, dy) if sharp else _normal(depth, x, y)
                facing = -(dx * nx + dy * ny)
                mirror = smooth[int(y / patch), int(x / patch)]
                if facing >= math.cos(smooth_limit if mirror else rough_limit):
                    nearest = path
                    break
                if not mirror or facing <= 0:
                    break
                dx, dy = dx + 2 * facing * nx, dy + 2 * facing * ny
        ranges[beam] = nearest if nearest < reach else math.inf
    return ranges


@kernel
def _gap(depth: Array, people: Vector, x: float, y: float, heading: float, body: Vector) -> float:
    """From the body to the nearest thing: exact below a cell, and negative where they overlap.

    `body` is a rectangle's half length and half width, and a radius around that.
    """
    cos, sin = math.cos(heading), math.sin(heading)
    gap = 1.0
    for k in range(len(people)):
        px, py = people[k, 0] - x, people[k, 1] - y
        ahead = max(abs(px * cos + py * sin) - body[0], 0.0)
        aside = max(abs(py * cos - px * sin) - body[1], 0.0)
        gap = min(gap, math.hypot(ahead, aside) - body[2] - people[k, 2])
    reach = int(math.hypot(body[0], body[1]) + body[2]) + 3
    if not (0 <= x < depth.shape[1] and 0 <= y < depth.shape[0]):
        return -math.inf
    if depth[int(y), int(x)] > reach:
        return gap
    for row in range(max(int(y) - reach, 0), min(int(y) + reach + 1, depth.shape[0])):
        for column in range(max(int(x) - reach, 0), min(int(x) + reach + 1, depth.shape[1])):
            if depth[row, column] == 0:
                # The point of the cell that is nearest the body's centre.
                px = min(max(x, column), column + 1.0) - x
                py = min(max(y, row), row + 1.0) - y
                ahead = abs(px * cos + py * sin) - body[0]
                aside = abs(py * cos - px * sin) - body[1]
                outside = math.sqrt(max(ahead, 0.0) ** 2 + max(aside, 0.0) ** 2)
                gap = min(gap, outside + min(max(ahead, aside), 0.0) - body[2])
    return gap


@kernel
def free_run(depth: Array, people: Vector, way: Vector, body: Vector) -> int:
    """How many of the poses on `way` the body reaches. One that starts in contact may back off."""
    least = min(_gap(depth, people, way[0, 0], way[0, 1], way[0, 2], body), 0.0) - 1e-6
    for k in range(1, len(way)):
        if _gap(depth, people, way[k, 0], way[k, 1], way[k, 2], body) < least:
            return k
    return len(way)
