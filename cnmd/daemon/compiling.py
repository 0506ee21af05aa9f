"""Compiles the kernels in a child process, which takes the compiler's memory away with it."""

import os
import subprocess
import sys
import threading

import structlog
from numba.core import event

from cnmd.jobs.warm import warm_up

log = structlog.get_logger()


class _NotCached(Exception):
    pass


class _CacheOnly(event.Listener):  # type: ignore[misc]
    """Numba announces a compilation only after it has missed its cache."""

    def __init__(self) -> None:
        self._thread = threading.current_thread()

    def on_start(self, _: object) -> None:
        if threading.current_thread() is self._thread:
            raise _NotCached

    def on_end(self, _: object) -> None:
        pass


def load_kernels() -> None:
    try:
        with event.install_listener("numba:compile", _CacheOnly()):
            warm_up(lambda: None)
        return
    except _NotCached:
        log.info("compiling, once for this install")
    # -P keeps the working folder off the child's path; its own group keeps Ctrl-C from it.
    command = [sys.executable, "-P", "-m", __name__]
    with subprocess.Popen(command, stdin=subprocess.PIPE, process_group=0) as child:
        child.wait()
    # Whatever the child failed to leave in the cache is compiled here.
    warm_up(lambda: None)


def _end_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


if __name__ == "__main__":
    threading.Thread(target=_end_with_parent, daemon=True).start()
    warm_up(lambda: None)
