"""The trial moves that open `learn`, on robots that their profile describes rightly and wrongly.

python -m benchmarks.trial [--starts 96]

The starts are spread over four kinds of floor, and the round, Hero and home-built robots.
Each is within earshot of a wall, since in silence no profile can be tried.
"""

import argparse
from dataclasses import dataclass

import numpy as np

from benchmarks.bench import HERO, ROUND, Bench
from cnmd.jobs.trial import check_profile
from cnmd.mock import flat, hall, office, room
from cnmd.robot.console import within_limits
from cnmd.robot.profile import load_profile
from cnmd.robot.protocol import Motion

FLOORS = room, flat, office, hall
ROBOTS = ROUND, HERO, load_profile("homebuilt")


@dataclass(frozen=True)
class Case:
    key: str | None = None
    """That the diagnosis must name. None if the profile is right."""
    turn: float = 1.0
    drive: float = 1.0
    scan: float = 1.0
    wear: float = 0.0
    crowd: float = 0.0

    def bench(self, plan, seed, profile=ROUND):
        bench = Bench(plan, seed, profile)
        world, scan = bench.world, bench.world.scan
        while world.clearance(world.pose[:2]) > profile.ring.max_range / 2:
            bench.carry()
        world.wear, world.crowd = self.wear, self.crowd

        def misdriven(move):
            sent = profile.rounded(move)
            if sent.turn:
                world.turn(sent.turn * self.turn)
            if sent.forward:
                world.drive(sent.forward * self.drive)
            return Motion(sent.step)

        def misread():
            true = scan()
            return true._replace(ranges=within_limits(true.ranges * self.scan, profile.ring))

        world.move, world.scan = misdriven, misread
        return bench


CASES = {
    "right": Case(),
    "right, on worn wheels": Case(wear=0.15),
    "right, in a crowd": Case(crowd=0.2),
    "turns the other way": Case("commands.turn.positive", turn=-1),
    "drives inches for cm": Case("commands.drive.unit", drive=2.54),
    "drives cm for inches": Case("commands.drive.unit", drive=1 / 2.54),
    "drives cm for mm": Case("commands.drive.unit", drive=10),
    "drives mm for cm": Case("commands.drive.unit", drive=0.1),
    "cm are read as inches": Case("commands.scan.unit", scan=2.54),
    "inches are read as cm": Case("commands.scan.unit", scan=1 / 2.54),
}


def try_profile(case, seed):
    """Whether the verdict was right, the scans that it took, and whether the robot collided."""
    bench = case.bench(FLOORS[seed % len(FLOORS)](seed), seed, ROBOTS[seed % len(ROBOTS)])

    def job():
        yield from check_profile(bench.session)
        return {}

    message = bench.run(job()).get("message")
    right = message is None if case.key is None else case.key in (message or "")
    return right, len(bench.track), bench.world.collisions > 0


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--starts", type=int, default=96)
    parser.add_argument("--seed", type=int, default=1000)
    options = parser.parse_args()
    seeds = range(options.seed, options.seed + options.starts)
    print("| the robot | right verdicts | median scans | starts with a collision |")
    print("|---|---|---|---|")
    for name, case in CASES.items():
        right, scans, hit = np.array([try_profile(case, seed) for seed in seeds]).T
        verdicts = f"{right.sum()} of {len(right)}"
        print(f"| {name} | {verdicts} | {np.median(scans):.0f} | {hit.sum()} |", flush=True)


if __name__ == "__main__":
    main()
