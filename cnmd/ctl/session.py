"""What every command shares: the global options, the connection and the way to speak."""

import sys
from pathlib import Path

from cnmd.client import Client, Json


class Session:
    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self.socket: Path | None = None
        self.json = False
        self.details: Json = {}
        """Keys that join `error` in the JSON of a failure."""


session = Session()


def connect() -> Client:
    return Client(session.socket)


def say(text: str) -> None:
    """Print for a person. With --json, the command's return value is printed instead."""
    if not session.json:
        print(text, flush=True)


def warn(text: str) -> None:
    print(text, file=sys.stderr, flush=True)
