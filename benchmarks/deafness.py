"""Sonars that die, all of them or those in front, before a job or at any scan of it.

python -m benchmarks.deafness [--homes 4] [--trials 4] [--robots hero2000 ...]
"""

import argparse
from collections import Counter

import numpy as np

from benchmarks.robots import ROBOTS, profile_of
from cnmd.jobs import learn, manual
from cnmd.jobs.goto import goto_sensation
from cnmd.mock import home
from cnmd.papers.experiments.bench import Bench
from cnmd.space import Move, wrap

AREA_M2 = 50
FRONTS_RAD = (0.3, 0.6, 1.0, 1.6)
"""The half widths of the dead sector."""


def dies(bench, job, scans):
    """How the job ends, and its collisions after the sonars died; None if it ended before."""
    world, before = bench.world, []
    half = bench.rng.choice([*FRONTS_RAD, *[4] * len(FRONTS_RAD)])
    beams = np.flatnonzero(np.abs(wrap(bench.profile.ring.bearings)) < half).tolist()

    def step():
        if not before and bench.session.scans >= scans:
            world.deafen(beams if half < 4 or bench.rng.random() < 0.5 else None)
            before.append(world.collisions)

    world.stuck, world.low_deaf, bench.session.scans = {}, False, 0
    step()
    result = bench.run(job, step)
    return (result.get("error", "done"), world.collisions - before[0]) if before else None


def trials(robot, seed, count):
    plan, profile = home(seed, AREA_M2), profile_of(robot)
    mapped = Bench(plan, seed, profile)
    mapped.learn(steps=300)
    place, stored = mapped.save_place(), mapped.session.arrays()
    for index in range(count):
        late = index % 2
        bench = Bench(plan, 100 * seed + index, profile)
        bench.carry()
        scans = late * bench.rng.integers(2, 6)
        yield "move", dies(bench, manual.move(bench.session, Move(0, 20.0)), scans)
        bench = Bench(plan, 100 * seed + index, profile)
        scans = late * bench.rng.integers(2, 60)
        yield "learn", dies(bench, learn.learn(bench.session, steps=scans + 300), scans)
        mapped.restart(stored)
        mapped.carry()
        scans = late * bench.rng.integers(2, 15)
        yield "goto", dies(mapped, goto_sensation(mapped.session, place), scans)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--homes", type=int, default=4)
    parser.add_argument("--trials", type=int, default=4, help="of each job in each home")
    parser.add_argument("--robots", nargs="+", choices=ROBOTS, default=list(ROBOTS))
    parser.add_argument("--seed", type=int, default=1000, help="of the first home")
    given = parser.parse_args()
    print("| robot | jobs | collisions | how they ended |\n|---|---|---|---|")
    for robot in given.robots:
        ends = [
            (job, *end)
            for seed in range(given.seed, given.seed + given.homes)
            for job, end in trials(robot, seed, given.trials)
            if end
        ]
        kinds = Counter(f"{job} `{kind}`" for job, kind, _ in ends)
        told = ", ".join(f"{count} {kind}" for kind, count in sorted(kinds.items()))
        print(f"| {robot} | {len(ends)} | {sum(end[2] for end in ends)} | {told} |", flush=True)


if __name__ == "__main__":
    main()
