"""The main job through the real cnmd and cnmctl, over a pty, on generated offices.

python -m benchmarks.errands [--floors 5] [--errands 20] [--damage 0.002]

Each office is learned. Sensations are then saved at random places, and for each the daemon is
restarted, the robot carried to another random place, and sent there. The robot is round, of
radius 0.29 m.
"""

import argparse
import sys
from typing import NamedTuple

import numpy as np

from benchmarks import judge
from benchmarks.rig import Rig
from benchmarks.targets import Target, print_targets, seconds_of
from cnmd.mock import office


class Floor(NamedTuple):
    covered: float
    seconds: float
    collisions: int
    errands: list[tuple[str, judge.Arrival]]
    """How each ended by the daemon's word, and by the truth."""


def learn(rig):
    """The share of the floor covered, and the seconds taken."""
    world, scan, track = rig.world, rig.world.scan, []
    world.scan = lambda: (track.append(world.pose), scan())[1]
    outcomes = []
    seconds = seconds_of(lambda: outcomes.append(rig.ctl("learn").json))
    del world.scan
    covered = judge.coverage(world, np.array(track))
    print(f"learn: {covered:.1%} in {seconds:.0f} s, {outcomes[0]}", file=sys.stderr)
    return covered, seconds


def run_floor(seed, errands, damage, restart):
    rng, ended = np.random.default_rng(seed), []
    with Rig(office(seed), seed=seed) as rig:
        world, trouble = rig.world, rig.device.trouble
        covered, seconds = learn(rig.start())
        trouble.lost = trouble.changed = damage / 2
        goals = [world.random_pose(rng) for _ in range(errands)]
        for index, goal in enumerate(goals):
            rig.device.carry(goal)
            rig.do("sense", "--save", f"{index}.yaml")
        for index, goal in enumerate(goals):
            if restart:
                assert rig.stop() == 0
                rig.start(ready=False)
            rig.device.carry(world.random_pose(rng))
            reply = rig.ctl("goto-sensation", f"{index}.yaml").json
            word = "arrived" if reply["arrived"] else reply["error"]["kind"]
            ended.append((word, truth := judge.arrival(world, goal)))
            if word != "arrived" or not truth.at_goal:
                print(f"seed {seed}, errand {index}: {reply}, {truth}", file=sys.stderr)
        return Floor(covered, seconds, world.collisions, ended)


def measure(floors, errands, damage, restart, seed):
    runs = [run_floor(seed + index, errands, damage, restart) for index in range(floors)]
    yield Target(
        f"covered, least of {floors}", 100 * min(run.covered for run in runs), "%", None, 90
    )
    yield Target("learn, longest", max(run.seconds for run in runs), "s", 300)
    ended = [errand for run in runs for errand in run.errands]
    yield from judge.errand_targets(ended, 80)
    yield Target("collisions", sum(run.collisions for run in runs), "", 0)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--floors", type=int, default=5)
    parser.add_argument("--errands", type=int, default=20, help="on each floor")
    parser.add_argument("--damage", type=float, default=0, help="share of bytes, after learning")
    parser.add_argument("--restart", action=argparse.BooleanOptionalAction, default=True)
    parser.add_argument("--seed", type=int, default=1000, help="of the first floor")
    print_targets(measure(**vars(parser.parse_args())))


if __name__ == "__main__":
    main()
