"""Writing what the daemon sends to the user's files."""

import os
from pathlib import Path

from cnmd.client import Json
from cnmd.ctl.session import say
from cnmd.faults import BadInput
from cnmd.files.disk import write_durably


def check_writable(path: Path | None) -> None:
    """Refuse a bad path before the work is done whose result it was to hold."""
    if path is None or (path.exists() and not path.is_dir() and os.access(path, os.W_OK)):
        return
    if path.is_dir() or not path.parent.is_dir() or not os.access(path.parent, os.W_OK):
        raise BadInput(f"{path}: cannot be written. Name a file in a folder that you can write.")


def save_text(path: Path | None, result: Json) -> Json:
    """Move the `text` of a result into the file, if one is named."""
    text = result.pop("text")
    if path is None:
        return result
    write_durably(path, text.encode())
    say(f"Saved {path}.")
    return result | {"file": str(path)}
