"""Chrisley 1990, section 3.3 and figure 5: does chaining undo the mistake of figure 4?"""

from functools import partial

import numpy as np

from cnmd.papers.chrisley.chaining import WINDOW, Chain
from cnmd.papers.chrisley.descent import BLURS_M
from cnmd.papers.chrisley.network import RangeNetwork
from cnmd.papers.chrisley.rivals import Means, Rivals
from cnmd.papers.experiments import bays
from cnmd.papers.experiments.report import Axes, Report, Row, Table
from cnmd.predictive.geometry import Geometry
from cnmd.space import Vector

NETWORKS = 20
STEPS = np.array([bays.at(0, 0), *[bays.at(0, 11)] * 6, *[bays.at(5, 0)] * 4])
"""Up out of the bay, where the two sides begin to differ, and then along the top."""
FOUND = 15
"""In the paper's units. The look-alike is 50 away."""
_DOUBT = np.diag([30 * bays.UNIT_M, 30 * bays.UNIT_M, 1e-3]) ** 2
_LOOSE = np.diag([10 * bays.UNIT_M, 10 * bays.UNIT_M, 1e-3]) ** 2


def experiment(seed: int) -> Report:
    rng = np.random.default_rng(seed)
    truth = bays.ACTUAL + STEPS.cumsum(axis=0)
    sensations = [bays.sense(place) for place in truth]
    networks = [bays.trained(rng)[0] for _ in range(NETWORKS)]
    ways = {
        "descent": partial(_one_chain, 1, None),
        "one chain": partial(_one_chain, len(STEPS), None),
        "one chain, loose ties": partial(_one_chain, len(STEPS), _LOOSE),
        "rival chains": partial(_rival_chains, bays.wander(rng, 40)),
    }
    trails = {name: [way(net, sensations) for net in networks] for name, way in ways.items()}
    errors = {
        name: np.hypot(*(np.array(runs) - truth).T[:2]).T / bays.UNIT_M
        for name, runs in trails.items()
    }
    rows: list[Row] = [
        [
            name,
            *np.median(runs[:, [0, 6, -1]], axis=0).round(1).tolist(),
            int(sum(runs[:, -1] < FOUND)),
        ]
        for name, runs in errors.items()
    ]

    def curves(axes: Axes) -> None:
        for name, runs in errors.items():
            axes.plot(np.median(runs, axis=0), label=name)
        axes.set(title="Median error", xlabel="move", ylabel="the paper's units", ylim=(0, 80))
        axes.legend(loc="upper center", ncols=2, fontsize=7)

    table = Table(
        "Chaining constraints, from the poor guess of figure 4",
        ["method", "error at first", "after 6 moves", "after 10", f"found, of {NETWORKS}"],
        rows,
        ["Rival chains are what the daemon runs: they also start descents from other guesses."],
    )
    typical = np.argsort(errors["one chain"][:, -1])[NETWORKS // 2]
    shown = {name: runs[typical] for name, runs in trails.items()}
    return Report(
        table,
        [bays.panel("Estimates along the way, by a typical network", truth[-1], shown), curves],
    )


def _one_chain(
    window: int, noise: Vector | None, network: RangeNetwork, sensations: list[Vector]
) -> Vector:
    chain, trail = Chain(Geometry(False), network, bays.POOR_GUESS, _DOUBT, window), []
    for step, sensation in zip(STEPS, sensations, strict=True):
        chain.advance(step, sensation, noise, BLURS_M)
        trail.append(chain.state)
    return np.array(trail)


def _rival_chains(guesses: Vector, network: RangeNetwork, sensations: list[Vector]) -> Vector:
    usual = float(np.median([network.match(place, bays.sense(place)).score for place in guesses]))
    belief = Rivals(lambda: Means(Geometry(False), network, usual, lambda _: guesses), WINDOW)
    trail = []
    for step, sensation in zip(STEPS, sensations, strict=True):
        belief.update(step, sensation)
        trail.append(belief.hypotheses[0].pose)
    return np.array(trail)
