"""Heading for a point with no plan of the floor: round things by feel."""

import math

import numpy as np

from cnmd.planning import steering
from cnmd.sonar import Sonar
from cnmd.space import Move, Vector, between, wrap

SHARES = np.array([1.0, 0.6])  # of the safe distance
WEAR_M, TRODDEN_M = 0.45, 0.3  # what each earlier stop adds to the way, and how far around it
NEIGHBOURS_RAD, LEVEL_M = 0.4, 0.02  # beams this close that read this alike hear one wall
NORMAL_DOUBT_RAD = 0.1
WALL_MARGIN_M, SQUEEZE_M = 0.04, 0.015  # the second lets it creep along a wall that is too near


def short_of_walls(sensation: Vector, sonar: Sonar, radius: float, courses: Vector) -> Vector:
    """How far the robot can go if each locally nearest echo is a wall that runs on to either side.

    A smooth wall is silent to every beam that meets it at a slant, such as the one ahead.
    """
    ranges = np.nan_to_num(sensation, nan=np.inf, posinf=np.inf)
    beside = np.cos(sonar.bearings[:, None] - sonar.bearings) > math.cos(NEIGHBOURS_RAD)
    square = np.isfinite(ranges) & (ranges <= np.where(beside, ranges, np.inf).min(1) + LEVEL_M)
    x, y, normals = sonar.mounts[square].T
    gaps = ranges[square] + x * np.cos(normals) + y * np.sin(normals) - radius - WALL_MARGIN_M
    closing = np.cos(np.maximum(np.abs(wrap(courses[:, None] - normals)) - NORMAL_DOUBT_RAD, 0))
    runs = np.maximum(gaps, SQUEEZE_M) / np.maximum(closing, 1e-9)
    return np.asarray(runs.min(axis=1, initial=np.inf))


def sidestep(aim: Vector, track: Vector, reach: steering.Reach) -> Move:
    """The safe move that ends nearest `aim`, which is given in the robot's frame.

    `track` is the dead-reckoned way so far. Trodden floor grows dearer, so that the robot works
    its way out of a dead end.
    """
    target = complex(aim[0], aim[1])
    turns = np.append(steering.TURNS, np.angle(target))
    runs = np.outer(np.minimum(reach(turns, False), abs(target)), SHARES).ravel()
    turns = np.repeat(turns, len(SHARES))
    usable = runs > 2 * steering.SHORTEST_M
    if not usable.any():
        return steering.widest(reach)
    ends, been = runs * np.exp(1j * turns), between(track[-1], track)[:, :2] @ [1, 1j]
    trodden = np.exp(-((np.abs(ends[:, None] - been) / TRODDEN_M) ** 2)).sum(axis=1)
    cost = np.abs(target - ends) + WEAR_M * min(1.0, abs(target)) * trodden
    best = np.where(usable, cost, np.inf).argmin()
    return Move(float(turns[best]), float(runs[best]))
