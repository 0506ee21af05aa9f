"""More samples of a floor that is already explored, for the methods that need them."""

from collections.abc import Callable

import numpy as np
from scipy.spatial import KDTree

from cnmd.jobs.job import Steps
from cnmd.jobs.navigator import Navigator
from cnmd.planning import steering
from cnmd.space import Move, Vector

MOST_SAMPLES = 3000
NEIGHBOURHOOD_M = 0.3
BOUT_SCANS = 20  # between journeys to the sparsest part of the floor
SHARES = np.array([1.0, 0.6])  # of the safe distance
ELBOW_ROOM_M = 0.04  # kept in hand, since a robot that ends against a wall cannot turn


def gather(nav: Navigator, go: Callable[[Vector], Steps[object]]) -> Steps[None]:
    """Fill the gaps between the samples, until there are as many as the methods ask for."""
    while len(nav.map.samples) < (
        wanted := min(nav.parts.scans_m2 * nav.map.floor.area, MOST_SAMPLES)
    ):
        places = nav.map.samples.poses[:, :2]
        nav.progress |= {"stage": "gathering", "fraction": round(len(places) / wanted, 3)}
        sparse = np.argsort(_crowding(nav, places))[: len(places) // 10 + 1]
        yield from go(places[nav.rng.choice(sparse)])
        for _ in range(BOUT_SCANS):
            yield _into_a_gap(nav)


def _into_a_gap(nav: Navigator) -> Move:
    runs = np.outer(nav.reach(steering.TURNS) - ELBOW_ROOM_M, SHARES).ravel()
    turns = np.repeat(steering.TURNS, len(SHARES))[runs > 0.1]
    runs = runs[runs > 0.1]
    if not len(runs):
        return steering.widest(nav.reach)
    courses = nav.pose[2] + turns
    ends = nav.pose[:2] + runs[:, None] * np.c_[np.cos(courses), np.sin(courses)]
    # Wheels err most in a turn, so going on is a little cheaper than going back.
    best = (_crowding(nav, ends) + np.abs(turns) + nav.rng.random(len(runs))).argmin()
    return Move(float(turns[best]), float(runs[best]))


def _crowding(nav: Navigator, places: Vector) -> Vector:
    tree = KDTree(nav.map.samples.poses[:, :2])
    return np.asarray(tree.query_ball_point(places, NEIGHBOURHOOD_M, return_length=True), float)
