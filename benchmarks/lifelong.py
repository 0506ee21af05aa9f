"""Months of errands on one floor, while furniture moves, people pass and the treads wear."""

import argparse
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np

from benchmarks.bench import Bench
from benchmarks.routes import WEAR, outcome
from benchmarks.targets import Target, print_targets
from cnmd.files.maps import write_map
from cnmd.mock.floors import load_floor

MOVED_SHARE = 0.2  # of the furniture, each time
CROWD, CROWDED_EVERY = 0.1, 10  # one errand in so many has passers-by on this share of the beams
PERIODS = 10
FALSE_SOLID_M, WRONG_M = 0.2, 1.0


def file_size(session):
    with tempfile.TemporaryDirectory() as folder:
        write_map(path := Path(folder, "map"), session.arrays())
        return path.stat().st_size


def alignment(believed, true):
    """The rigid motion that best takes the map's points to the world's, both complex."""
    turn = np.exp(1j * np.angle(np.vdot(believed - believed.mean(), true - true.mean())))
    return lambda points: (points - believed.mean()) * turn + true.mean()


def period(bench, errands, worn, outcomes):
    """The believed and the true position at each scan at which the robot was oriented."""
    world, pairs = bench.world, []

    def note():
        if bench.session.oriented:
            pairs.append([bench.session.pose[:2] @ [1, 1j], world.pose[:2] @ [1, 1j]])

    for number in range(errands):
        goal, route = bench.goal()
        world.wear, world.crowd = worn(number), CROWD * (number % CROWDED_EVERY == 1)
        outcomes[outcome(bench, goal, bench.goto(route, note))] += 1
        world.crowd = 0.0
    return np.array(pairs).T


def false_solids(bench, placed):
    solid = placed(bench.session.map.field.solid() @ [1, 1j])
    return 100 * np.mean(bench.world.clearance(np.c_[solid.real, solid.imag]) > FALSE_SOLID_M)


def measures(bench, errands):
    """Errors are taken in the frame of the first period, so that a drifting frame shows in them."""
    size, each, outcomes, errors = file_size(bench.session), errands // PERIODS, Counter(), []
    for number in range(PERIODS):
        if number:
            bench.world.move_furniture(MOVED_SHARE, bench.rng)
            bench.carry()  # it may have been walled in
        believed, true = period(
            bench, each, lambda n, done=number * each: WEAR * (done + n) / errands, outcomes
        )
        if not number:
            placed = alignment(believed, true)
            yield Target("solids on open floor, first period", false_solids(bench, placed), "%")
        errors.append(np.abs(placed(believed) - true))
    first, last = errors[0], errors[-1]
    right = last < WRONG_M  # a scan at the wrong place altogether says nothing of the frame
    drift = np.median(np.abs(alignment(believed[right], true[right])(believed) - placed(believed)))
    wrong = 100 * np.mean(np.concatenate(errors) > WRONG_M)
    yield Target("scans at which it claimed a place a metre or more off", wrong, "%")
    yield Target("solids on open floor, last period", false_solids(bench, placed), "%")
    yield Target("median tracking error, first period", 100 * np.median(first), "cm")
    yield Target("median tracking error, last period", 100 * np.median(last), "cm")
    yield Target("last over first, medians", np.median(last) / np.median(first), "x", at_most=1.5)
    ratio = np.percentile(last, 95) / np.percentile(first, 95)
    yield Target("last over first, 95th percentiles", ratio, "x", at_most=1.5)
    yield Target("drift of the frame", 100 * drift, "cm")
    yield Target("map file over its first size", file_size(bench.session) / size, "x", at_most=2)
    share = 100 * outcomes["arrived"] / (each * PERIODS)
    yield Target(f"{each * PERIODS} errands, furniture moved every {each}: arrive", share, "%")
    yield Target("false arrivals", outcomes["false"], at_most=0)
    yield Target("collisions", bench.world.collisions, at_most=0)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1000)
    parser.add_argument("--floor", default="office")
    parser.add_argument("--errands", type=int, default=1000)
    options = parser.parse_args()
    bench = Bench(load_floor(options.floor, options.seed), options.seed)
    bench.learn()
    print_targets(measures(bench, options.errands))


if __name__ == "__main__":
    main()
