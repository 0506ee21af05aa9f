"""The measures, taken from the mock's ground truth."""

import math
from collections import Counter
from typing import NamedTuple

import numpy as np
from scipy import spatial
from scipy.sparse import csgraph

from benchmarks.targets import Target
from cnmd.mock import World
from cnmd.papers.experiments.study import AT_GOAL_DEG, AT_GOAL_M
from cnmd.space import Vector, wrap

COVERED_M = 1.0
SAME_RANGE_M, SAME_SHARE = 0.1, 0.9


class Arrival(NamedTuple):
    metres: float
    degrees: float
    at_goal: bool
    senses_same: bool
    """Noiseless scans here and at the goal agree on 90% of the bearings, silent ones included."""


def arrival(world: World, goal: Vector) -> Arrival:
    metres = math.dist(world.pose[:2], goal[:2])
    degrees = abs(math.degrees(wrap(world.pose[2] - goal[2])))
    here, there = (np.minimum(world.expected(pose), 99) for pose in (world.pose, goal))
    same = np.mean(np.abs(here - there) < SAME_RANGE_M) >= SAME_SHARE
    return Arrival(metres, degrees, metres <= AT_GOAL_M and degrees <= AT_GOAL_DEG, bool(same))


def coverage(world: World, track: Vector) -> float:
    """Of where the robot's centre can go, the share within 1 m and in sight of a scan."""
    points = world.points(world.reachable())[::7]
    gaps, nearest = spatial.KDTree(track[:, :2]).query(points, k=4)
    covered = np.zeros(len(points), bool)
    for gap, index in zip(gaps.T, nearest.T, strict=True):
        sights = np.linspace(points, track[index.clip(0, len(track) - 1), :2], 25)
        clear = world.clearance(sights.reshape(-1, 2)).reshape(25, -1).min(axis=0) > 0.03
        covered |= clear & (gap <= COVERED_M)
    return float(covered.mean())


class Shortest:
    """The shortest ways that keep a gap between the body and everything else."""

    def __init__(self, world: World, radius: float, gap: float = 0.05) -> None:
        stride = max(1, round(0.075 / world.plan.resolution))
        safe = np.zeros(world.plan.cells.shape, bool)
        safe[::stride, ::stride] = world.reachable(radius + gap)[::stride, ::stride]
        self._tree = spatial.KDTree(world.points(safe))
        reach = 2.3 * stride * world.plan.resolution
        self._graph = self._tree.sparse_distance_matrix(
            self._tree, reach, output_type="coo_matrix"
        ).tocsr()

    def length(self, start: Vector, end: Vector) -> float:
        _, (first, last) = self._tree.query([start[:2], end[:2]])
        return float(csgraph.dijkstra(self._graph, indices=first)[last])


def trajectory_error(estimate: Vector, truth: Vector) -> float:
    """RMSE of position, after the rigid motion that fits best."""
    ours, true = (
        (poses[:, :2] - poses[:, :2].mean(axis=0)) @ [1, 1j] for poses in (estimate, truth)
    )
    turned = ours * np.exp(1j * np.angle(np.vdot(ours, true)))
    return float(np.sqrt(np.mean(np.abs(turned - true) ** 2)))


def errand_targets(ended, least_share):
    """`ended` pairs each errand's outcome, by the robot's word, with its `Arrival`."""
    claims = [truth for word, truth in ended if word == "arrived"]
    right = [truth for truth in claims if truth.at_goal or truth.senses_same]
    name = f"arrived at the goal or where it senses the same, of {len(ended)}"
    yield Target(name, 100 * len(right) / len(ended), "%", None, least_share)
    yield Target("of those, at a look-alike", sum(not truth.at_goal for truth in right))
    if claims:
        yield Target("from the goal, median", 100 * np.median([c.metres for c in claims]), "cm", 5)
        yield Target(
            "off its heading, median", np.median([c.degrees for c in claims]), "degrees", 3
        )
    yield Target("false arrivals", len(claims) - len(right), "", 0)
    for kind, count in Counter(word for word, _ in ended if word != "arrived").items():
        yield Target(f"failed as `{kind}`", count)
