"""`learn`, and then errands, on generated offices and real floor plans.

python -m benchmarks.exploring [--offices 20] [--errands 50] [--door 0.73] [--plans PLAN.yaml ...]

The daemon's own loop runs straight on the mock's world, without the serial line. Each errand
begins with a restart at a random place. The robot is round, of radius 0.29 m.
"""

import argparse
import sys
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks import judge
from benchmarks.bench import Bench
from benchmarks.targets import Target, print_targets
from cnmd.files.rosmap import read_plan
from cnmd.mock import office


class Learned(NamedTuple):
    covered: float
    scans_m2: float
    rmse: float
    cpu: float
    scans: int


def learn(bench):
    truth, begun = [], time.process_time()
    mapped = bench.session.map

    def note():  # a scan that is taken in doubt does not enter the map
        missing = len(mapped.samples) - len(truth)
        truth.extend(bench.track[len(bench.track) - missing :])

    result = bench.learn(note)
    cpu, plan, track = time.process_time() - begun, bench.world.plan, np.array(bench.track)
    area = np.count_nonzero(plan.cells == 0) * plan.resolution**2
    rmse = judge.trajectory_error(mapped.samples.poses, np.array(truth))
    learned = Learned(
        judge.coverage(bench.world, track), float(len(track) / area), rmse, cpu, len(track)
    )
    print(result.get("error", ""), learned, bench.world.collisions, file=sys.stderr, flush=True)
    return learned


def errand(bench, stored, shortest):
    """How it ended, the truth about that, and the metres driven and needed once oriented."""
    bench.restart(stored)
    goal, route = bench.goal()
    bench.carry()
    oriented = []

    def note():
        if bench.session.oriented and not oriented:
            oriented.extend([bench.world.pose.copy(), bench.world.travelled])

    word = bench.goto(route, note).get("error", "arrived")
    truth = judge.arrival(bench.world, goal)
    if word != "arrived" or not (truth.at_goal or truth.senses_same):
        print(word, truth, goal.round(2), file=sys.stderr, flush=True)
    if word != "arrived":
        return word, truth, 0, 0
    needed = shortest.length(oriented[0], bench.world.pose)
    return word, truth, bench.world.travelled - oriented[1], needed


def measure(name, plans, errands, seed):
    runs, ended, collisions, touched = [], [], 0, 0
    for index, plan in enumerate(plans):
        bench = Bench(plan, seed + index)
        runs.append(learn(bench))
        touched += bench.world.collisions > 0
        stored, shortest = bench.session.arrays(), judge.Shortest(bench.world, 0.29)
        ended += [errand(bench, stored, shortest) for _ in range(errands)]
        collisions += bench.world.collisions
    covered, density, rmse, cpu, scans = np.array(runs).T
    yield Target(f"{name}: covered, mean", 100 * covered.mean(), "%", None, 98)
    if len(runs) > 1:
        yield Target(f"{name}: covered, least", 100 * covered.min(), "%", None, 98)
        yield Target(f"{name}: scans a square metre, mean", density.mean(), "", 3)
        yield Target(f"{name}: scans a square metre, most", density.max(), "", 3)
        yield Target(f"{name}: trajectory RMSE, worst", 100 * rmse.max(), "cm")
    yield Target(f"{name}: trajectory RMSE, median", 100 * np.median(rmse), "cm")
    yield Target(f"{name}: CPU a scan, of {scans.mean():.0f}", 1000 * cpu.sum() / scans.sum(), "ms")
    if ended:
        yield from (
            t._replace(name=f"{name}: {t.name}")
            for t in judge.errand_targets([e[:2] for e in ended], 99)
        )
        driven, needed = np.array([e[2:] for e in ended if 0 < e[3] < np.inf]).T
        title = f"{name}: length over the shortest safe way"
        yield Target(f"{title}, in all", driven.sum() / needed.sum(), "", 1.15)
        yield Target(f"{title}, median", np.median(driven / needed), "", 1.15)
    yield Target(f"{name}: runs of learn that touched something", touched, "", 0)
    yield Target(f"{name}: collisions", collisions, "", 0)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--offices", type=int, default=20)
    parser.add_argument("--errands", type=int, default=50, help="on each floor")
    parser.add_argument("--door", type=float, nargs="+", default=[0.9, 1.0], help="width, or range")
    parser.add_argument("--plans", type=Path, nargs="*", default=[], help="ROS map_server files")
    parser.add_argument("--seed", type=int, default=1000, help="of the first floor")
    given = parser.parse_args()
    door = given.door[0], given.door[-1]
    offices = [office(given.seed + index, door=door) for index in range(given.offices)]
    floors = [(f"{len(offices)} offices", offices)] * bool(offices)
    floors += [(path.parent.name, [read_plan(path)]) for path in given.plans]
    print_targets(t for floor in floors for t in measure(*floor, given.errands, given.seed))


if __name__ == "__main__":
    main()
