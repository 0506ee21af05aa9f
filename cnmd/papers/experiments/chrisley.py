"""Chrisley 1990, sections 3.1 to 3.3: convergence, and figures 3 and 4."""

from collections.abc import Callable

import numpy as np

from cnmd.papers.chrisley.descent import descend, descend_activations
from cnmd.papers.experiments import bays
from cnmd.papers.experiments.report import Axes, Report, Row, Table
from cnmd.predictive.geometry import Geometry

NETWORKS = 10
LONG_TRIALS = 5000
"""Where the error is taken to be final."""


def experiment(seed: int) -> Report:
    rng = np.random.default_rng(seed)
    trainings = [bays.trained(rng, LONG_TRIALS) for _ in range(NETWORKS)]
    errors = np.array([errors for _, errors in trainings])
    weak = np.array([bays.trained(rng, LONG_TRIALS, bays.WEAK_DECAY)[1] for _ in range(NETWORKS)])
    final = errors[:, -1]
    places = bays.wander(rng, 100)
    misses = [
        np.abs(np.minimum(network.predict(place), bays.SONAR.max_range) - bays.sense(place)).mean()
        for network, _ in trainings
        for place in places
    ]

    def row(name: str, values: object) -> Row:
        spread = np.percentile(np.asarray(values), [50, 0, 100])
        return [name, *(round(float(value), 1) for value in spread)]

    rows = [
        row("% above the final error at trial 500", 100 * (errors[:, bays.TRIALS] / final - 1)),
        row("the same with a weak decay", 100 * (weak[:, bays.TRIALS] / weak[:, -1] - 1)),
        row(
            "trials to within 1% of the final error",
            (errors < 1.01 * final[:, None]).argmax(axis=1),
        ),
        row(
            "range error at fresh places", np.reshape(misses, (NETWORKS, -1)).mean(1) / bays.UNIT_M
        ),
    ]

    def convergence(axes: Axes) -> None:
        axes.loglog(np.arange(1, LONG_TRIALS + 1), errors.T, color="C0", lw=0.6)
        axes.axvline(bays.TRIALS, color="k", ls=":")
        axes.set(title="Quickprop, ten networks", xlabel="trial", ylabel="error")

    panels: list[Callable[[Axes], None]] = [convergence]
    sensed = bays.sense(bays.ACTUAL)
    for figure, guess in (("figure 3", bays.GOOD_GUESS), ("figure 4", bays.POOR_GUESS)):
        trails = {
            "paper's rule": [descend_activations(net, guess, sensed) for net, _ in trainings],
            "daemon's rule": [
                descend(Geometry(False), net, guess, sensed).trail for net, _ in trainings
            ],
        }
        targets = {"A": bays.ACTUAL} | (
            {"the look-alike": bays.LOOK_ALIKE} if guess is bays.POOR_GUESS else {}
        )
        for rule, runs in trails.items():
            for name, place in targets.items():
                ends = [bays.apart(trail[-1], place) for trail in runs]
                rows.append(row(f"{figure}, {rule}: from {name}", ends))
        first = {rule: runs[0] for rule, runs in trails.items()}
        panels.append(bays.panel(figure.capitalize(), bays.ACTUAL, first))

    # One pair of places may flatter, so each network is also tried on ten drawn at random.
    cases = [(trainings[index % NETWORKS][0], place) for index, place in enumerate(places)]
    ways = rng.uniform(0, 2 * np.pi, len(cases))
    guesses = places + 15 * bays.UNIT_M * np.c_[np.cos(ways), np.sin(ways), 0 * ways]
    found = [
        bays.apart(descend_activations(network, guess, bays.sense(place), 1000)[-1], place)
        for (network, place), guess in zip(cases, guesses, strict=True)
    ]
    rows.append(row("any place, guess 15 off, paper's rule: from A", found))

    table = Table(
        "Chrisley's simulation: 200 samples, an 8-8-32 network, Quickprop",
        ["measure", "median", "least", "most"],
        rows,
        [
            f"Over {NETWORKS} networks. Lengths are in his units: the world is 100 wide.",
            f"Figure 3's guess is {bays.apart(bays.GOOD_GUESS, bays.ACTUAL):.0f} from A.",
            "The world is our own: the paper's is only in figures that we do not have.",
        ],
    )
    return Report(table, panels)
