"""Tours of a mock world, steered by the truth, so that mapping can be judged on its own."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import dijkstra
from scipy.spatial import KDTree

from cnmd.mock import World
from cnmd.plan import FloorPlan
from cnmd.robot.profile import Body, load_profile
from cnmd.sonar import Sonar
from cnmd.space import LONGEST_MOVE_M, Move, Vector, between

RADIUS_M = 0.29
SEEN_M = 1.3
"""A place needs no visit once the robot has been this near."""
PITCH_M = 0.1


class Tour(NamedTuple):
    sonar: Sonar
    steps: Vector
    ranges: Vector
    truth: Vector


def round_world(plan: FloorPlan, seed: int, profile: str = "hero2000") -> World:
    body = Body(radius=RADIUS_M)
    return World(plan, load_profile(profile).model_copy(update={"body": body}), seed)


def tour(world: World, scans: int, looks: Sequence[float] = ()) -> Tour:
    """`looks` are turns on the spot, made after each move."""
    made = (each for move in moves(world) for each in (move, *map(Move, looks)))
    steps, ranges, truth = [np.zeros(3)], [world.scan().ranges], [world.pose]
    for _, move in zip(range(scans - 1), made, strict=False):
        steps.append(world.move(move).step)
        ranges.append(world.scan().ranges)
        truth.append(world.pose)
    return Tour(world.profile.ring, np.array(steps), np.array(ranges), np.array(truth))


def moves(world: World) -> Iterator[Move]:
    """Head for the nearest place not yet seen; once all are, start again."""
    stride = max(1, round(PITCH_M / world.plan.resolution))
    floor = np.zeros(world.plan.cells.shape, bool)
    floor[::stride, ::stride] = world.reachable(RADIUS_M + 0.08)[::stride, ::stride]
    places = world.points(floor)
    tree = KDTree(places)
    starts, ends = tree.query_pairs(1.5 * stride * world.plan.resolution, output_type="ndarray").T
    prices = 1 + (0.6 / world.clearance(places)[ends]) ** 4
    lengths = np.hypot(*(places[starts] - places[ends]).T)
    ways = sparse.csr_matrix((lengths * prices, (starts, ends)), shape=(len(places),) * 2)
    unseen = np.ones(len(places), bool)
    while True:
        costs, previous = dijkstra(ways, False, tree.query(world.pose[:2])[1], True)
        if not np.isfinite(costs[unseen]).any():
            unseen[:] = True
        unseen[tree.query_ball_point(world.pose[:2], SEEN_M)] = False
        path = [int(np.argmin(np.where(unseen, costs, np.inf)))]
        while previous[path[-1]] >= 0:
            path.append(previous[path[-1]])
        for place in path[::-1]:
            if place == path[0] or math.dist(places[place], world.pose[:2]) > 0.4:
                ahead, left, _ = between(world.pose, np.r_[places[place], 0])
                yield Move(math.atan2(left, ahead), min(math.hypot(ahead, left), LONGEST_MOVE_M))
                unseen[tree.query_ball_point(world.pose[:2], SEEN_M)] = False
                if world.bumped:
                    yield Move(forward=-PITCH_M)
                    break
