"""Chrisley 1990, section 5.1: three things to do when a move misses its state."""

from itertools import product

from cnmd.experiments.bench import REPEAT_COLUMNS, WEAR, Bench, summary
from cnmd.experiments.report import Report, Row, Table, bars
from cnmd.methods import CHOICES
from cnmd.mock import flat

REPEATS, LEGS = 5, 2


def experiment(seed: int) -> Report:
    bench = Bench(flat(seed), seed)
    bench.learn()
    route, way = bench.teach(LEGS)
    bench.world.wear = WEAR
    bench.world.lay_patches(bench.rng, 2)
    rows: list[Row] = []
    for topology, recovery in product(("fixed", "variable"), CHOICES["recovery"]):
        bench.restart(topology=topology, recovery=recovery)
        repeats = [bench.repeat(route, way) for _ in range(REPEATS)]
        rows.append([f"{recovery}, {topology} T", *summary(repeats)])
    table = Table(
        f"A route of {len(route.sensations)} states, with {WEAR:.0%} wear, a carpet and a slope",
        ["recovery", *REPEAT_COLUMNS],
        rows,
        [
            "Under any recovery it re-orients when a move is blocked, and for the last stop.",
            f"Collisions: {bench.world.collisions}.",
        ],
    )
    return Report(table, [bars(table, "cm RMS off the way"), bars(table, "scans")])
