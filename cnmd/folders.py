"""Where the daemon and its clients find each other when nothing is configured."""

import os
from pathlib import Path

SOCKET_NAME = "cnmd.sock"
SYSTEM_SOCKET = Path("/run/cnmd") / SOCKET_NAME


def default_state_dir() -> Path:
    return _folder("STATE_DIRECTORY") or _user_state_dir()


def default_socket() -> Path:
    """Where a daemon started in this environment listens."""
    if named := os.environ.get("CNMD_SOCKET"):
        return Path(named)
    if service := _folder("RUNTIME_DIRECTORY"):
        return service / SOCKET_NAME
    if runtime := _folder("XDG_RUNTIME_DIR"):
        return runtime / "cnmd" / SOCKET_NAME
    return _user_state_dir() / SOCKET_NAME


def socket_paths(path: Path | str | None = None) -> list[Path]:
    """Where a client looks, in order. A named socket is the only one tried: it names a robot."""
    if named := path or os.environ.get("CNMD_SOCKET"):
        return [Path(named)]
    return list(dict.fromkeys([default_socket(), SYSTEM_SOCKET]))


def _user_state_dir() -> Path:
    return (_folder("XDG_STATE_HOME") or Path.home() / ".local" / "state") / "cnmd"


def _folder(variable: str) -> Path | None:
    # systemd may list several folders; XDG says that a relative one is to be ignored.
    folder = Path(os.environ.get(variable, "").partition(":")[0])
    return folder if folder.is_absolute() else None
