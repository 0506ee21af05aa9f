"""The main job on a simulated home, through the real cnmd and cnmctl. `make demo` runs it."""

import argparse
import math
import shlex
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

from benchmarks.rig import Rig
from cnmd.mock import home
from cnmd.robot.profile import load_profile
from cnmd.space import wrap

AREA_M2 = 50
"""The smallest home, as the first run also has to compile."""


def cnmctl(rig, line):
    print(f"$ cnmctl {line}", flush=True)
    if subprocess.run(rig.command(*shlex.split(line))).returncode:
        sys.exit(f"The demo failed. The daemon's log ends:\n{rig.log[-2000:]}")


def tell(text):
    print(f"\n# {text}", flush=True)


def far_from(world, pose, rng):
    return max(
        (world.random_pose(rng) for _ in range(10)), key=lambda to: math.dist(to[:2], pose[:2])
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1000, help="draws the home and the robot")
    parser.add_argument("--out", type=Path, default=Path("out/demo.png"))
    options = parser.parse_args()
    options.out.parent.mkdir(parents=True, exist_ok=True)
    begun, rng = time.monotonic(), np.random.default_rng(options.seed)

    tell("Starting a simulated Hero 2000 on a pty, and the daemon. The first run compiles.")
    with Rig(home(options.seed, AREA_M2), load_profile("hero2000"), options.seed) as rig:
        world = rig.world
        rig.start()
        tell("The robot explores a home that it has never seen.")
        cnmctl(rig, "learn")

        tell("It records what it senses on its way back to where it began.")
        cnmctl(rig, "route record home")
        cnmctl(rig, "goto --pose 0 0")
        cnmctl(rig, "route finish")
        goal = world.pose.copy()

        rig.stop()
        rig.device.carry(far_from(world, goal, rng))
        away = math.dist(world.pose[:2], goal[:2])
        tell(
            f"The daemon is restarted, and the robot carried {away:.1f} m away without being told."
        )
        rig.start()
        cnmctl(rig, "goto-sensation home")
        cnmctl(rig, f"map show --out {shlex.quote(str(options.out))}")

        metres, turn = math.dist(world.pose[:2], goal[:2]), abs(wrap(world.pose[2] - goal[2]))
        tell("The truth, which only the simulator knows:")
        print(
            f"It ended {100 * metres:.1f} cm and {math.degrees(turn):.1f}° from the goal, "
            f"with {world.collisions} collisions.\nThe robot would have taken "
            f"{world.time / 60:.0f} minutes; the demo took {time.monotonic() - begun:.0f} s."
        )


if __name__ == "__main__":
    main()
