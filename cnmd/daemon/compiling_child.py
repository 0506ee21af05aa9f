"""Compiles kernels into the cache until it has grown large. `compiling` runs it.

If it leaves work for another, it prints the name of the first kernel that it compiled.
"""

import json
import mmap
import os
import sys
import threading
from pathlib import Path
from typing import Any

from numba.core import event

from cnmd.faults import Fault

LARGE_MB = 232
"""With the compiler's next step, and the waiting daemon, this stays under 300 MB."""
LEAST_GROWTH_MB = 30
"""A child takes a second to start, so it does some work however large it was to begin with."""


class _MemoryLimit(event.Listener):  # type: ignore[misc]
    """Numba announces each compilation that missed its cache, its own inner functions' too."""

    def __init__(self, report: int) -> None:
        self._report = report
        self._limit_mb = 0.0
        self._first_cached = ""

    def on_start(self, _: object) -> None:
        self._limit_mb = self._limit_mb or max(LARGE_MB, _resident_mb() + LEAST_GROWTH_MB)
        if self._first_cached and _resident_mb() > self._limit_mb:
            os.write(self._report, self._first_cached.encode())
            os._exit(0)

    def on_end(self, ended: Any) -> None:
        dispatcher, types = ended.data["dispatcher"], ended.data["args"]
        if dispatcher.stats.cache_path and not self._first_cached:
            self._first_cached = f"{dispatcher.__module__}.{dispatcher.__name__}{types}"


def _resident_mb() -> float:
    return int(Path("/proc/self/statm").read_text().split()[1]) * mmap.PAGESIZE / 2**20


def _start_mock(profile: str, settings: str) -> None:
    from cnmd.mock import Device, World
    from cnmd.mock.floors import load_floor
    from cnmd.robot.profile import load_profile

    mock = json.loads(settings)
    floor = load_floor(mock["floor"], mock["seed"], mock["area"])
    with Device(World(floor, load_profile(profile), mock["seed"])):
        pass


def _end_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


def main(part: str, *arguments: str) -> None:
    threading.Thread(target=_end_with_parent, daemon=True).start()
    # Whatever else is printed, such as Numba's debugging output, must not pass for the report.
    event.register("numba:compile", _MemoryLimit(report=os.dup(1)))
    os.dup2(2, 1)
    try:
        if part == "mock":
            _start_mock(*arguments)
        else:
            from cnmd.jobs.warm import warm_up

            warm_up(lambda: None)
    except Fault:
        os._exit(1)  # The daemon meets the same fault, and reports it.
    os._exit(0)


if __name__ == "__main__":
    main(*sys.argv[1:])
