"""How quickly the daemon starts, answers, stops the robot and finds it again.

python -m benchmarks.daemon [--cold] [--kills 200]
"""

import argparse
import json
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

import numpy as np

from benchmarks.rig import Rig, until
from benchmarks.targets import Target, print_targets, seconds_of
from cnmd.faults import Fault
from cnmd.mock import office

STATUS = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "status"}).encode() + b"\n"


def starting(rig):
    """Of a daemon that has a map to load."""
    rig.stop()
    begun = time.perf_counter()
    rig.start(ready=False)
    yield Target("first answer after starting", time.perf_counter() - begun, "s", 2)
    until(lambda: rig.call("status")["ready"], 600)
    yield Target("ready for a job after starting", time.perf_counter() - begun, "s")


def idling(rig, seconds=20):
    before = rig.cpu_seconds()
    time.sleep(seconds)
    yield Target("idle CPU", 100 * (rig.cpu_seconds() - before) / seconds, "% of a core", 0.5)


def polling(rig, runs=20):
    def run(*command):
        return seconds_of(lambda: subprocess.run(command, check=True, stdout=subprocess.DEVNULL))

    # In turns, so that a change in the machine's load falls on both.
    pairs = [
        (run(*rig.command("status")), run(sys.executable, "-c", "import typer"))
        for _ in range(runs)
    ]
    ours, typers = np.median(pairs, axis=0)
    yield Target("cnmctl status", 1e3 * ours, "ms")
    yield Target("cnmctl status over `import typer`", ours / typers, "x", 2)


def crowded(rig, pool, asks=1000):
    """During `learn`, among 100 clients that send half lines, flood, or never read."""
    rudeness = [STATUS[:20], STATUS * 2000, STATUS.replace(b"status", b"subscribe"), b"x" * 200_000]
    with ExitStack() as stack, rig.client() as client:
        for index in range(100):
            rude = stack.enter_context(socket.socket(socket.AF_UNIX))
            rude.connect(str(rig.socket))
            rude.setblocking(False)
            with suppress(BlockingIOError):
                rude.sendall(rudeness[index % len(rudeness)])
        job, waits = learning(rig, pool, "crowded"), []
        while len(waits) < asks and not job.done():
            waits.append(seconds_of(client.status))
            time.sleep(0.003)
        client.stop()
    name = f"status among 100 rude clients during learn, p99 of {len(waits)}"
    yield Target(name, 1e3 * np.percentile(waits, 99), "ms", 20)


def stopping(rig, pool, rng, stops=20):
    """At random moments of `learn`, which spends nearly all of its time here in training."""
    shell, waits = rig.device.shell, []
    with rig.client() as client:
        for _ in range(stops):
            job = learning(rig, pool, "stopped")
            time.sleep(rng.uniform(0.05, 0.6))
            heard, begun = shell.interrupts, time.perf_counter()
            answer = pool.submit(client.stop)
            until(lambda heard=heard: shell.interrupts > heard, every=0.0005)
            waits.append(time.perf_counter() - begun)
            answer.result()
            job.exception()
    yield Target(
        f"stop to the interrupt on the line, worst of {stops}", 1e3 * max(waits), "ms", 100
    )


def replugging(rig, rng, plugs=5):
    waits = []
    for _ in range(plugs):
        rig.device.unplug()
        until(lambda: not rig.call("status")["connected"])
        time.sleep(rng.uniform(0, 1))
        rig.device.plug()
        waits.append(seconds_of(lambda: until(lambda: rig.call("status")["connected"])))
    yield Target(f"reconnecting, worst of {plugs}", max(waits), "s", 5)


def killing(rig, pool, rng, kills):
    """The scans that status had shown as learned, less those in the map after a restart."""

    def learned():
        return (rig.call("status")["map"] or {"scans": 0})["scans"]

    lost = []
    for index in range(kills):
        job = learning(rig, pool, f"killed-{index // 10 % 2}")
        time.sleep(rng.uniform(0, 1))
        shown = learned()
        rig.stop(signal.SIGKILL)
        job.exception()
        rig.start()
        lost.append(shown - learned())
        if index % 10 == 9 or job.exception() is None:
            with suppress(Fault):
                rig.call("map.delete", name=rig.call("status")["map_name"])
    yield Target(f"scans lost to SIGKILL, worst of {kills}", max(0, *lost), "scans", 20)


def first_run(rig):
    """With nothing compiled, under a watchdog of two seconds."""
    rig.stop()
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(notify := str(rig.folder / "notify"))
        fed, together = [time.perf_counter()], []
        cache = str(rig.folder / "cache")
        rig.start(False, NOTIFY_SOCKET=notify, WATCHDOG_USEC="2000000", NUMBA_CACHE_DIR=cache)
        yield Target("first run: first answer", time.perf_counter() - fed[0], "s", 2)
        while not rig.call("status")["ready"]:
            manager.recv(4096)
            fed.append(time.perf_counter())
            together.append(rig.memory_mb() + rig.children_mb())
    yield Target("first run: ready for a job", fed[-1] - fed[0], "s")
    yield Target("first run: longest wait of the watchdog", np.diff(fed).max(), "s", 2)
    yield Target("first run: the daemon's peak memory", rig.memory_mb("VmHWM"), "MB", 250)
    yield Target("first run: peak memory with the compiling child", max(together), "MB")


def learning(rig, pool, name):
    saved = [each["name"] for each in rig.call("map.list")["maps"]]
    rig.call("map.use", name=name, new=name not in saved)
    job = pool.submit(rig.call, "learn")
    until(lambda: job.done() or rig.call("status")["state"] == "learn")
    return job


def measure(seed, cold=False, kills=0):
    rng = np.random.default_rng(seed)
    with Rig(office(seed), seed=seed) as rig, ThreadPoolExecutor(2) as pool:
        rig.start().do("learn", "--steps", 200)
        yield from starting(rig)
        yield from idling(rig)
        yield from polling(rig)
        yield from crowded(rig, pool)
        yield from stopping(rig, pool, rng)
        yield from replugging(rig, rng)
        if kills:
            yield from killing(rig, pool, rng, kills)
        if cold:
            yield from first_run(rig)
        yield Target("collisions", rig.world.collisions, "", 0)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1000)
    parser.add_argument("--cold", action="store_true", help="also time the first run's compiling")
    parser.add_argument("--kills", type=int, default=0, help="SIGKILLs during learn")
    print_targets(measure(**vars(parser.parse_args())))


if __name__ == "__main__":
    main()
