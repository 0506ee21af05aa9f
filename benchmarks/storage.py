"""Kills a process that is saving maps and routes, at random moments, and checks what is left.

python -m benchmarks.storage [--kills 200]
"""

import argparse
import itertools
import os
import signal
import statistics
import tempfile
import time
from pathlib import Path
from typing import NamedTuple, NoReturn

import numpy as np

from cnmd.files.store import Store
from cnmd.space import Arrays


class Tally(NamedTuple):
    kills: int
    in_mid_write: int
    saves: int
    lost: int
    """Kills after which a save that had returned was missing, or what loaded was not whole."""


def numbered_map(number: int, size: int) -> Arrays:
    return {"weights": np.full(size // 8, number)}


def numbered_route(number: int) -> str:
    return f"# {number}\nsensations:\n" + "- ahead: 1.0\n" * 200


def save_for_ever(folder: Path, first: int, size: int, report: int) -> NoReturn:
    try:
        store = Store(folder)
        for number in itertools.count(first):
            store.save_map(numbered_map(number, size), "learn" if number % 9 else "errands")
            store.routes.save("tour", numbered_route(number), replace=True)
            os.write(report, b"%d\n" % number)
    finally:
        os._exit(1)


def kill_repeatedly(folder: Path, kills: int, size: int, seed: int) -> Tally:
    rng = np.random.default_rng(seed)
    saved = in_mid_write = lost = 0
    for _ in range(kills):
        reading, writing = os.pipe()
        if not (child := os.fork()):
            save_for_ever(folder, saved + 1, size, writing)
        os.close(writing)
        with os.fdopen(reading) as reports:
            reported = reports.readline()
            time.sleep(rng.uniform(0, 0.05))
            os.kill(child, signal.SIGKILL)
            os.waitpid(child, 0)
            saved = int((reported + reports.read()).split()[-1])
        in_mid_write += any(folder.rglob(".*"))
        with Store(folder) as store:
            arrays, route = store.load_map(), store.routes.load("tour")
            either = saved, saved + 1
            lost += not (
                arrays is not None
                and any((arrays["weights"] == number).all() for number in either)
                and route in map(numbered_route, either)
                and not store.damaged
            )
    return Tally(kills, in_mid_write, saved, lost)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--megabytes", type=float, default=4, help="the size of the map")
    parser.add_argument("--seed", type=int, default=1000)
    options = parser.parse_args()
    size = int(options.megabytes * 1e6)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        tally = kill_repeatedly(folder, options.kills, size, options.seed)
        with Store(folder) as store:
            seconds = []
            for number in range(20):
                arrays, start = numbered_map(number, size), time.perf_counter()
                store.save_map(arrays, "learn")
                seconds.append(time.perf_counter() - start)
        used = sum(path.stat().st_size for path in folder.rglob("*"))
    print(f"{tally.kills} kills over {tally.saves} saves, {tally.in_mid_write} in mid-write")
    print(f"lost or damaged: {tally.lost}")
    print(f"a checkpoint of {options.megabytes:g} MB: {statistics.median(seconds) * 1e3:.0f} ms")
    print(f"disk in use at the end: {used / 1e6:.0f} MB")
    raise SystemExit(tally.lost > 0)


if __name__ == "__main__":
    main()
