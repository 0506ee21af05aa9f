"""More samples of a floor that is already explored, for the methods that need them."""

from collections.abc import Callable

import numpy as np
from scipy.spatial import KDTree

from cnmd.jobs.job import Steps
from cnmd.planning import local
from cnmd.session import Session
from cnmd.space import Vector, between, compose

MOST_SAMPLES = 3000
NEIGHBOURHOOD_M = 0.3
BOUT_SCANS = 20
"""Between trips to the sparsest part of the floor."""


def gather(session: Session, go: Callable[[Vector], Steps[object]]) -> Steps[None]:
    """Fill the gaps between the samples, until there are as many as the methods ask for."""
    chart = session.map

    def nearness(steps: Vector) -> Vector:
        """A corner is seldom heard, but the map may hold the faces that meet there."""
        gaps = chart.floor.clearance[chart.floor.cells(compose(session.pose, steps))]
        return np.asarray(session.nearness(steps) + session.costmap.inflation(gaps) - 1)

    while len(chart.samples) < (
        wanted := min(session.parts.scans_m2 * chart.floor.area, MOST_SAMPLES)
    ):
        places = chart.samples.poses[:, :2]
        session.progress |= {"stage": "gathering", "fraction": round(len(places) / wanted, 3)}
        crowding = KDTree(places).query_ball_point(places, NEIGHBOURHOOD_M, return_length=True)
        yield from go(places[session.rng.choice(np.argsort(crowding)[: len(places) // 10 + 1])])
        for _ in range(BOUT_SCANS):
            track = between(session.pose, chart.samples.poses)
            yield local.by_feel(None, track, session.reach, session.body, nearness)
