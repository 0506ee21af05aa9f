"""From a flood to the next stop on the way."""

from collections.abc import Callable

import numpy as np

from cnmd.planning.ways import Flood
from cnmd.robot.profile import Body
from cnmd.space import Array, Move, Vector, between

TURNS = np.radians(np.r_[np.arange(-24, 25, 2), np.arange(30, 181, 6), np.arange(-174, -29, 6)])
SHARES = np.array([1.0, 0.6, 0.3])  # of the safe distance
SHORTEST_M = 0.03
WASTE = 1.3  # a detour costs its length again, and a little more for the scans along it
BACKING_M = 0.25  # backing blind-side first is for where the robot cannot turn
CREEP_M = 0.2  # a shorter best move means a tight gap
AIM_M, ROOMY_M = 0.7, 0.11
CENTRING = 1.4  # a centimetre of room is worth this much progress

Reach = Callable[[Vector, bool], Vector]


def steer(
    pose: Vector, flood: Flood, reach: Reach, body: Body, waste: float = WASTE
) -> Move | None:
    """The safe move that gains the most for its time, or None if none gains anything."""
    x, y, _ = between(pose, np.r_[flood.source[:2], 0])
    turns = np.r_[TURNS, np.arctan2(y, x)]
    runs = np.minimum(reach(turns, False), np.hypot(x, y))
    turns, runs = np.r_[turns, 0.0], np.r_[runs, -reach(np.zeros(1), True).clip(0)]
    allowed = np.r_[runs[:-1] > 0, runs[-1] < 0]
    turns, runs = np.repeat(turns[allowed], len(SHARES)), np.outer(runs[allowed], SHARES).ravel()
    turns, runs = turns[np.abs(runs) >= SHORTEST_M], runs[np.abs(runs) >= SHORTEST_M]
    if not len(runs):
        return None

    strides = runs[:, None] * np.c_[np.cos(pose[2] + turns), np.sin(pose[2] + turns)]
    along = pose[:2] + strides[:, None] * np.linspace(0.1, 0.9, 5)[:, None]
    fare = flood.between_cells(flood.price, along).mean(axis=1) * np.abs(runs)
    gain = flood.at(pose) - flood.at(pose[:2] + strides)
    useful = (gain > 0.005) & np.isfinite(fare)
    if not useful.any():
        return None
    # Turning is priced low: it has to be done sooner or later.
    turning = np.degrees(np.abs(turns)) / body.turn_speed_deg * body.speed / 10
    worth = np.abs(runs) - turning - 0.01 * (turns != 0) - BACKING_M * (runs < 0)
    worth[useful] -= waste * (fare[useful] - gain[useful]) * np.abs(runs[useful]) / fare[useful]
    best = np.flatnonzero(useful)[worth[useful].argmax()]
    return Move(float(turns[best]), float(runs[best]))


def thread(pose: Vector, path: Vector, reach: Reach, feet: Array, body: Body) -> Move | None:
    """For gaps too tight for the map's cells: head along the path, centring on the raw echoes."""
    gaps = np.hypot(*(path - pose[:2]).T)
    x, y, _ = between(pose, np.r_[path[np.argmax(np.r_[gaps[:-1] > AIM_M, True])], 0])
    turns = np.repeat(TURNS, len(SHARES))
    runs = np.outer(np.minimum(reach(TURNS, False), np.hypot(x, y)), SHARES).ravel()
    ends = np.r_[0, runs * np.exp(1j * turns)]
    room = np.abs(ends[:, None] - feet).min(axis=1, initial=body.radius + ROOMY_M)
    worth = CENTRING * room - np.abs(ends - complex(x, y))
    worth = np.where(runs >= SHORTEST_M / 2, worth[1:] - worth[0] - 0.004 * np.abs(turns), 0)
    best = int(worth.argmax())
    return Move(float(turns[best]), float(runs[best])) if worth[best] > 0.005 else None


def widest(reach: Reach) -> Move:
    """The longest safe move, straight on if that is nearly as long."""
    runs = reach(TURNS, False)
    best = int((runs - 0.03 * np.abs(TURNS)).argmax())
    back = float(reach(np.zeros(1), True)[0])
    if back > max(2 * runs[best], SHORTEST_M):
        return Move(0.0, -back)
    return Move(float(TURNS[best]), float(runs[best])) if runs[best] >= SHORTEST_M else Move()
