"""Errands without end through the real daemon, with one fault after another.

python -m benchmarks.soak [--steps 100000] [--damage 0.002]

A step is a scan. Damaged bytes cost real waiting, most of it for a move whose Enter was lost.
The figures so far go to stderr as it runs, so a run that is cut short still counts.
"""

import argparse
import itertools
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager

import numpy as np

from benchmarks.rig import Rig, until
from benchmarks.targets import Target, print_targets
from cnmd.mock import office

GOALS = 20
REPORT_EVERY = 45
"""Errands."""
FAULT_S = 2.0
"""How long a fault lasts, unless the job ends first."""


def troubles(rig, rng, lame_hits):
    """Each fault, as a function that returns a context in which it holds.

    `lame_hits` gets the number of collisions during each stall of one wheel.
    """
    device, world = rig.device, rig.world

    @contextmanager
    def setting(thing, name, value):
        before = getattr(thing, name)
        setattr(thing, name, value)
        yield
        setattr(thing, name, before)

    @contextmanager
    def doing(begin, end=lambda: None):
        begin()
        yield
        end()

    @contextmanager
    def stall():
        wheel, before = rng.choice(["left", "right", "both"]), world.collisions
        with setting(world, "stalled", wheel):
            yield
        if wheel != "both":
            lame_hits.append(world.collisions - before)

    def stuck():
        return {int(rng.integers(len(rig.profile.ring))): rng.uniform(0.5, 3.0)}

    return {
        "none": lambda: doing(lambda: None),
        "silence": lambda: setting(device.trouble, "silent", True),
        "slow replies": lambda: setting(device.trouble, "delay", 0.3),
        "reboot": lambda: doing(device.reboot),
        "unplugged": lambda: doing(device.unplug, device.plug),
        "stuck sonar": lambda: setting(world, "stuck", stuck()),
        "stalled wheel": stall,
        "crowd": lambda: setting(world, "crowd", 0.2),
        "stop": lambda: doing(lambda: rig.call("stop")),
    }


def errand(rig, pool, goal, trouble, after_scans):
    """The kind of its ending."""
    until(lambda: rig.call("status")["connected"])
    due = rig.world.scans + after_scans
    job = pool.submit(rig.call, "goto.place", name=goal)
    until(lambda: job.done() or rig.world.scans >= due, 600, every=0.002)
    with trouble():
        wait([job], FAULT_S)
    fault = job.exception()
    return fault.kind if fault else "arrived"


def soak(steps, damage, seed):
    rng = np.random.default_rng(seed)
    endings, collisions, memory, lame_hits = Counter(), Counter(), [], []
    with Rig(office(seed), seed=seed) as rig, ThreadPoolExecutor(1) as pool:
        world = rig.world
        rig.start().do("learn")
        for goal in range(GOALS):
            rig.device.carry(world.random_pose(rng))
            rig.call("place.save", name=str(goal))
        rig.device.trouble.lost = rig.device.trouble.changed = damage / 2
        first, begun = world.scans, time.monotonic()

        def figures():
            yield Target(f"steps, with {damage:g} of bytes damaged", world.scans - first)
            yield Target("wall time", time.monotonic() - begun, "s")
            for kind, count in endings.most_common():
                yield Target(f"errands that ended as `{kind}`", count)
            yield Target("crashes", rig.log.count("Traceback") + endings["no_daemon"], "", 0)
            yield Target("collisions", world.collisions, "", 0)
            yield Target(f"of those, in the {len(lame_hits)} stalls of one wheel", sum(lame_hits))
            for name, count in (+collisions).items():
                yield Target(f"collisions in errands with the fault: {name}", count)
            _, second, _, last = map(np.median, np.array_split(memory, 4))
            yield Target("memory in the last quarter", last, "MB")
            yield Target("memory, last quarter over second", last / second, "x", 1.05)

        for name, trouble in itertools.cycle(troubles(rig, rng, lame_hits).items()):
            if name == "none":
                rig.device.carry(world.random_pose(rng))
            hit = world.collisions
            endings[errand(rig, pool, str(rng.integers(GOALS)), trouble, rng.integers(1, 15))] += 1
            collisions[name] += world.collisions - hit
            memory.append(rig.memory_mb())
            if world.scans - first >= steps:
                return list(figures())
            if len(memory) % REPORT_EVERY == 0:
                print(*(each.row() for each in figures()), "", sep="\n", file=sys.stderr)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=100_000)
    parser.add_argument("--damage", type=float, default=0.002, help="the share of bytes")
    parser.add_argument("--seed", type=int, default=1000)
    print_targets(soak(**vars(parser.parse_args())))


if __name__ == "__main__":
    main()
