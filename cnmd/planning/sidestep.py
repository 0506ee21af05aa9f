"""Heading for a point with no plan of the floor: round things by feel."""

import numpy as np

from cnmd.planning import steering
from cnmd.space import Move, Vector, between

SHARES = np.array([1.0, 0.6])  # of the safe distance
WEAR_M, TRODDEN_M = 0.45, 0.3  # what each earlier stop adds to the way, and how far around it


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
