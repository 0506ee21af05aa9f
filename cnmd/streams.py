"""How the programs write to a terminal, a log or a pipe."""

import io
import os
import re
import sys
from typing import Any

# Control characters, line separators, undecodable bytes, and the marks that reorder text.
_UNPRINTABLE = re.compile("[\0-\x08\n-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def as_line(text: str) -> str:
    """One line, in which nothing can command a terminal or pass for another line."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)


def as_lines(text: str) -> str:
    return "\n".join(map(as_line, re.split("\r*\n", text)))


class Outlet(io.FileIO):
    """Drops what it cannot write. A reader that has left is no reason to abandon a command."""

    error: OSError | None = None

    @property
    def failure(self) -> OSError | None:
        """The error, unless it is only that the reader has left."""
        return None if isinstance(self.error, BrokenPipeError) else self.error

    def write(self, data: Any, /) -> int:
        try:
            return super().write(data)
        except OSError as error:
            self.error = error
            return len(data)


def open_streams() -> Outlet:
    """Replace stdout and stderr by streams that never raise, and return stdout's outlet."""
    outlets = []
    for name in "stdout", "stderr":
        old = getattr(sys, name)  # None, if the program was started with it closed
        outlet = Outlet(old.fileno(), "w", closefd=False) if old else Outlet(os.devnull, "w")
        # A terminal without ° must not fail a job that is done.
        stream = io.TextIOWrapper(
            io.BufferedWriter(outlet), old and old.encoding, "replace", line_buffering=True
        )
        setattr(sys, name, stream)
        outlets.append(outlet)
    return outlets[0]
