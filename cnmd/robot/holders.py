"""Which other programs have a device open, as far as /proc shows them to this user."""

import os
from contextlib import suppress
from pathlib import Path


def other_holders(port: str) -> list[str]:
    """Each as its name and process id."""
    device, holders = os.path.realpath(port), []
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            files = _open_files(process)
            # Whoever is behind a pseudo-terminal usually keeps both of its ends open.
            serves = device.startswith("/dev/pts/") and bool(files & {"/dev/ptmx", "/dev/pts/ptmx"})
            if device in files and not serves and int(process.name) != os.getpid():
                name = (process / "comm").read_text(errors="replace").strip()
                holders.append(f"{name!a}, process {process.name}")
    return holders


def _open_files(process: Path) -> set[str]:
    files = set()
    for descriptor in (process / "fd").iterdir():
        with suppress(OSError):  # It has just been closed.
            files.add(str(descriptor.readlink()))
    return files
