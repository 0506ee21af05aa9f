"""Active orienting: going where the hypotheses predict different sensations."""

import numpy as np

from cnmd.orienting.belief import Hypothesis
from cnmd.planning.ways import Flood
from cnmd.predictive.map import PredictiveMap
from cnmd.space import Array, Vector, between, compose

RIVALS = 6
PLACES = 1200  # considered at most; a large floor is sampled
FLAWS = 0.12  # the share of beams in which the map tells true twins apart, by its own flaws
TELLING = 0.35  # the share that settles a rival at one scan
STEP_M = 1.0  # what any look costs, even next door


def telling_place(
    chart: PredictiveMap, hypotheses: list[Hypothesis], price: Array, visited: Vector
) -> Vector | None:
    """Where, if the best hypothesis is right, most is learned a metre. None if nowhere tells."""
    best, table = hypotheses[0], chart.panorama
    costs = Flood(chart.floor, price, best.pose).costs
    cells = chart.floor.cells(table.places)
    cost = costs[cells]
    usable = np.isfinite(cost) & (price[cells] < 1.7) & (cost > 0.35)
    for point in visited:
        usable &= np.hypot(*(table.places - point[:2]).T) > 0.35
    order = np.flatnonzero(usable)[np.argsort(cost[usable])]
    # Every near place, and ever fewer of the far ones.
    order = order[
        np.unique(np.geomspace(1, max(len(order), 1), PLACES).astype(int))[: len(order)] - 1
    ]
    if not len(order):
        return None
    poses = np.c_[table.places[order], np.zeros(len(order))]
    _, ranges, chances = table.expect(poses)
    learned = np.zeros(len(poses))
    for rival in hypotheses[1 : RIVALS + 1]:
        known, other, odds = table.expect(compose(rival.pose, between(best.pose, poses)))
        apart = np.abs(ranges - other) > 0.25
        differing = (np.abs(chances - odds) > 0.5) | (apart & (np.minimum(chances, odds) > 0.5))
        share = np.where(known, differing.mean(axis=1), 1.0)
        weight = np.exp(0.5 * (rival.weight - best.weight))
        learned += weight * ((share - FLAWS) / (TELLING - FLAWS)).clip(0, 1)
    if not learned.any():
        return None
    return np.asarray(poses[(learned**2 / (STEP_M + cost[order])).argmax(), :2])
