"""Chrisley 1990, section 5.1: three things to do when a move misses its state."""

from itertools import product

from cnmd.methods import CHOICES
from cnmd.mock import flat
from cnmd.papers.experiments.report import Report, Row, Table, bars
from cnmd.papers.experiments.study import REPEAT_COLUMNS, WEAR, Study, summary

REPEATS, LEGS = 5, 2


def experiment(seed: int) -> Report:
    study = Study(flat(seed), seed)
    study.explore()
    route, way = study.teach(LEGS)
    study.world.wear = WEAR
    study.world.lay_patches(study.rng, 2)
    rows: list[Row] = []
    for topology, recovery in product(("fixed", "variable"), CHOICES["recovery"]):
        study.rewire(topology=topology, recovery=recovery)
        repeats = [study.repeat(route, way) for _ in range(REPEATS)]
        rows.append([f"{recovery}, {topology} T", *summary(repeats)])
    table = Table(
        f"A route of {len(route.sensations)} states, with {WEAR:.0%} wear, a carpet and a slope",
        ["recovery", *REPEAT_COLUMNS],
        rows,
        [
            "Under any recovery it re-orients when a move is blocked, and for the last stop.",
            f"Collisions: {study.world.collisions}.",
        ],
    )
    return Report(table, [bars(table, "cm RMS off the way"), bars(table, "scans")])
