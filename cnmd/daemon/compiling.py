"""Fills the kernels' cache through child processes, before the daemon itself loads Numba.

The compiler never gives memory back, so each child does a part and the next goes on from there.
"""

import json
import subprocess
import sys
import zlib
from contextlib import suppress
from pathlib import Path

import structlog

from cnmd.daemon.config import Config
from cnmd.kernel import cache_folder

MOST_CHILDREN = 50

log = structlog.get_logger()


def compile_ahead(config: Config) -> None:
    """Whatever this fails to leave in the cache is compiled by the daemon when it is first used."""
    if not (folder := cache_folder()):
        log.warning("compiling at every start: set NUMBA_CACHE_DIR to a folder that is writable")
        return
    parts: dict[str, list[str]] = {"session": []}
    if config.is_mock:  # First, so that a floor that cannot be loaded is refused at once.
        parts = {"mock": [config.robot.profile, config.mock.model_dump_json()], **parts}
    for part, arguments in parts.items():
        receipt = folder / f"{part}.json"
        if _is_intact(receipt):
            continue
        log.info("compiling, once for this install", part=part)
        if not _run_children(part, *arguments):
            return
        with suppress(OSError):
            sums = {path.name: _checksum(path) for path in folder.glob("*.nb[ic]")}
            receipt.write_text(json.dumps(sums))


def load_kernels() -> None:
    from cnmd.jobs.warm import warm_up

    warm_up(lambda: None)


def _is_intact(receipt: Path) -> bool:
    """Whether the cache still has each file as it was when the children last finished."""
    try:
        sums = dict(json.loads(receipt.read_bytes()))
        return all(_checksum(receipt.with_name(name)) == sums[name] for name in sums)
    except (OSError, ValueError, TypeError):
        return False


def _checksum(path: Path) -> int:
    return zlib.crc32(path.read_bytes())


def _run_children(*arguments: str) -> bool:
    """Whether they finished the work."""
    # -P keeps the working folder off the child's path; its own group keeps Ctrl-C from it.
    command = [sys.executable, "-P", "-m", "cnmd.daemon.compiling_child", *arguments]
    reports: set[bytes] = set()
    for _ in range(MOST_CHILDREN):
        with subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, process_group=0
        ) as child:
            assert child.stdout
            report = child.stdout.read()
            child.wait()  # Leaving the block would close its input, which ends it.
        # If two compile the same kernel, nothing is being saved, as on a full disk.
        if child.returncode or report in reports:
            return False
        if not report:
            return True
        reports.add(report)
    return False
