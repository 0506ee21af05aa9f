"""Times every feature through each interface, on a room, an office and a floor ten times that.

python -m benchmarks.speed [--floors room office large] [--errands 10] [--steps N]

The mock answers at once, so the wall time from one scan to the next is the daemon's thinking,
with under a millisecond of the mock's. Robot time is the mock's own clock.
"""

import argparse
import asyncio
import json
import os
import platform
import socket
import subprocess
import time
from collections import defaultdict
from contextlib import ExitStack, contextmanager

import aiohttp
import numpy as np

from benchmarks import daemon
from benchmarks.rig import Rig
from benchmarks.targets import Target, print_targets, seconds_of
from cnmd.faults import Fault
from cnmd.files.recording import Recording, read_recording
from cnmd.jobs.replay import learn_recording
from cnmd.mock import office, room

FLOORS = {"room": room, "office": office, "large": lambda seed: office(seed, area=1700)}
MEMORY_MB = {"office": 250, "large": 400}
THINKING_MS = {"oriented": 100, "lost or planning": 500, "learn": 500}
REPEATS = 5

FEATURES = {
    "status": ("status", {}),
    "stop": ("stop", {}),
    "sense": ("sense", {}),
    "move --turn-deg 10": ("move", {"turn": np.radians(10)}),
    "place save here --replace": ("place.save", {"name": "here", "replace": True}),
    "goto here --dry-run": ("place.preview", {"name": "here"}),
    "goto here": ("goto.place", {"name": "here"}),
    "goto-sensation tour": ("goto.sensation", {"route": "tour"}),
    "orient": ("orient", {}),
    "predict forward=0.1": ("predict", {"moves": [{"forward": 0.1}]}),
    "place list": ("place.list", {}),
    "route list": ("route.list", {}),
    "route show tour": ("route.get", {"name": "tour"}),
    "zone list": ("zone.list", {}),
    "map list": ("map.list", {}),
    "map show --out floor.png": ("map.plan", {}),
    "map export --ros floor.yaml": ("map.plan", {}),
    "log export --out last.csv": ("log.get", {}),
}
"""Each command of cnmctl, and the request that does its work."""


@contextmanager
def thinking(rig, times):
    """Adds the seconds from each scan of one job to the next to `times`, by the kind of step."""
    shell, scan = rig.device.shell, rig.profile.commands.scan.send
    unwatched, last, was_oriented = shell.on_line, None, False

    def timed(line):
        nonlocal last, was_oriented
        if line.endswith(scan):
            now, status = time.perf_counter(), client.status()
            if last is not None:
                # A job plans in its first oriented step. Later replanning counts as oriented.
                steady = was_oriented and status["oriented"]
                kind = "oriented" if steady else "lost or planning"
                times["learn" if status["state"] == "learn" else kind].append(now - last)
                was_oriented = status["oriented"]
            last = time.perf_counter()

    with rig.client() as client:
        shell.on_line = timed
        try:
            yield
        finally:
            shell.on_line = unwatched


@contextmanager
def interfaces(rig):
    """For each, a function that makes one request and returns whether it succeeded."""

    def line(method, params):
        return json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params})

    def by_socket(_, method, params):
        with socket.socket(socket.AF_UNIX) as raw, raw.makefile("rb") as lines:
            raw.connect(str(rig.socket))
            raw.sendall(line(method, params).encode() + b"\n")
            return "result" in next(each for each in map(json.loads, lines) if "id" in each)

    async def by_page(method, params):
        origin = "/".join(url.split("/")[:3])
        async with (
            aiohttp.ClientSession() as session,
            session.ws_connect(url + "socket", origin=origin, max_msg_size=0) as page,
        ):
            await page.send_str(line(method, params))
            while "id" not in (answer := await page.receive_json()):
                pass
        return "result" in answer

    with ExitStack() as stack:
        client, runner = stack.enter_context(rig.client()), stack.enter_context(asyncio.Runner())
        web = subprocess.Popen(rig.command("web", "--port", 0), stdout=subprocess.PIPE, text=True)
        stack.enter_context(web)
        stack.callback(web.terminate)
        url = web.stdout.readline().split()[-1]
        yield {
            "cnmctl": lambda command, *_: rig.ctl(*command.split()).status == 0,
            "socket": by_socket,
            "client": lambda _, method, params: client.call(method, **params) is not None,
            "page": lambda _, method, params: runner.run(by_page(method, params)),
        }


def feature_times(rig):
    """Each command and interface, with its time."""
    rig.do("orient")
    rig.do("route", "record", "tour")
    rig.do("move", "--turn-deg", 30)
    rig.do("route", "finish")
    with interfaces(rig) as ways:
        for command, request in FEATURES.items():
            for name, way in ways.items():
                yield command, name, median_ms(way, command, *request)


def median_ms(way, *request):
    times = []
    for _ in range(REPEATS):
        begun = time.perf_counter()
        try:
            succeeded = way(*request)
        except Fault:
            succeeded = False
        if not succeeded:
            return "failed"
        times.append(time.perf_counter() - begun)
    return f"{float(f'{1e3 * np.median(times):.2g}'):g}"


def print_features(features, floors):
    print(
        f"\nMilliseconds on each floor ({' / '.join(floors)}), the median of {REPEATS}. "
        "All but the client connect anew each time.\n"
    )
    names = list(features["status"])
    print(f"| command | {' | '.join(names)} |\n{'|---' * (1 + len(names))}|")
    for command, times in features.items():
        print(f"| `{command}` | {' | '.join(' / '.join(times[name]) for name in names)} |")


class Tour:
    """One pass over the floors, which keeps what the ratios between them need."""

    def __init__(self, seed, errands, steps, with_daemon):
        self.seed, self.errands, self.steps, self.with_daemon = seed, errands, steps, with_daemon
        self.features = defaultdict(lambda: defaultdict(list))
        self.cpu_a_scan = {}

    def targets(self, floors):
        if self.with_daemon:
            yield from daemon.measure(self.seed, cold=True)
        for floor in floors:
            with Rig(FLOORS[floor](self.seed), seed=self.seed) as rig:
                yield from self.floor(rig.start(), floor, floor == floors[-1])
        if {"office", "large"} <= set(floors):
            ratio = self.cpu_a_scan["large"] / self.cpu_a_scan["office"]
            yield Target("learn: CPU a scan, large floor over office", ratio, "x", 2)

    def floor(self, rig, floor, is_last):
        times, world, rng = defaultdict(list), rig.world, np.random.default_rng(self.seed)
        idle = rig.cpu_seconds()
        with thinking(rig, times):
            learned = rig.do("learn", *(["--steps", self.steps] if self.steps else []))
        self.cpu_a_scan[floor] = (rig.cpu_seconds() - idle) / world.scans
        ending = "" if learned["complete"] else " (not complete)"
        yield Target(f"{floor}: learn{ending}", world.scans, "scans")
        yield Target(f"{floor}: learn, CPU a scan", 1e3 * self.cpu_a_scan[floor], "ms")
        rig.do("log", "export", "--out", "learn.csv")

        arrived = 0
        for _ in range(self.errands):
            rig.device.carry(world.random_pose(rng))
            rig.do("sense", "--save", "goal.yaml")
            rig.device.carry(world.random_pose(rng))
            with thinking(rig, times):
                arrived += rig.ctl("goto-sensation", "goal.yaml").status == 0
        yield Target(f"{floor}: errands that say they arrived, of {self.errands}", arrived)
        share = 100 * (rig.cpu_seconds() - idle) / world.time
        yield Target(f"{floor}: CPU over robot time", share, "%", 1)
        for kind, seconds in times.items():
            name = f"{floor}: thinking, {kind}, p99 of {len(seconds)} steps"
            yield Target(name, 1e3 * np.percentile(seconds, 99), "ms", THINKING_MS[kind])
        for command, interface, ms in feature_times(rig):
            self.features[command][interface].append(ms)
        yield Target(f"{floor}: peak memory", rig.memory_mb("VmHWM"), "MB", MEMORY_MB.get(floor))
        if is_last:
            yield replay_scaling(read_recording(rig.folder / "learn.csv"))


def replay_scaling(whole):
    """In this process, so that the programs' fixed start-up does not flatter the ratio."""

    def seconds(scans):
        part = Recording(
            whole.times[:scans], whole.poses[:scans], whole.ranges[:scans], whole.sonar
        )
        return seconds_of(lambda: learn_recording(part, False))

    tenth = len(whole) // 10
    seconds(tenth)
    name = f"log learn: {10 * tenth} scans over {tenth}"
    return Target(name, seconds(10 * tenth) / seconds(tenth), "x", 12)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--floors", nargs="+", choices=FLOORS, default=list(FLOORS))
    parser.add_argument("--errands", type=int, default=10)
    parser.add_argument("--steps", type=int, help="a bound on each learn")
    parser.add_argument("--seed", type=int, default=1000)
    parser.add_argument(
        "--daemon",
        action=argparse.BooleanOptionalAction,
        default=True,
        help="also run benchmarks.daemon",
    )
    options = parser.parse_args()
    load = os.getloadavg()[0]
    print(f"{platform.machine()}, {os.cpu_count()} cores, load {load:.1f} at the start\n")
    tour = Tour(options.seed, options.errands, options.steps, options.daemon)
    print_targets(tour.targets(options.floors))
    print_features(tour.features, options.floors)


if __name__ == "__main__":
    main()
