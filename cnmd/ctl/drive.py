"""`drive`: one guarded move a key."""

import math
import os
import sys
import termios
import tty
from collections.abc import Iterator
from contextlib import contextmanager
from select import select
from typing import Annotated

import typer

from cnmd.client import Client, Json, Refused, Status
from cnmd.ctl.progress import stopping
from cnmd.ctl.session import connect, warn
from cnmd.ctl.words import belief_words
from cnmd.faults import BadInput

UP, DOWN, RIGHT, LEFT = (f"\x1b[{letter}".encode() for letter in "ABCD")
KEYS = {
    **dict.fromkeys([UP, b"w"], (0, 1)),
    **dict.fromkeys([DOWN, b"s"], (0, -1)),
    **dict.fromkeys([LEFT, b"a"], (1, 0)),
    **dict.fromkeys([RIGHT, b"d"], (-1, 0)),
}
"""The signs of the turn and the drive."""
QUIT = (b"q", b"\x04", b"")


def drive(
    step: Annotated[float, typer.Option(min=0.01, max=0.5, help="Metres a key press.")] = 0.25,
    turn_deg: Annotated[float, typer.Option(min=1, max=90, help="Degrees a key press.")] = 15,
) -> Json:
    """Drive from the keyboard: arrows or w, a, s, d; q quits; Ctrl-C stops at once.

    To teach a route, run `route record NAME` first.

    Example: cnmctl drive --step 0.4
    """
    if not sys.stdin.isatty():
        raise BadInput("`drive` reads keys from a terminal. In a script, use `cnmctl move`.")
    moves = 0
    with stopping(), connect() as client, _keyboard() as keyboard:
        warn("Arrows or w, a, s, d move; q quits; Ctrl-C stops the robot at once.")
        for turn, forward in _presses(keyboard):
            moves += _move(client, turn * math.radians(turn_deg), forward * step)
        now: Status = client.status()
    return {"moves": moves, "pose": now["pose"]}


def _move(client: Client, turn: float, forward: float) -> bool:
    try:
        client.move(turn=turn, forward=forward)
    except Refused as refusal:
        warn(str(refusal))
        return False
    warn(belief_words(client.status()))
    return True


def _presses(keyboard: int) -> Iterator[tuple[int, int]]:
    while (keys := os.read(keyboard, 64)).lower()[:1] not in QUIT:
        if signs := KEYS.get(keys[:3]) or KEYS.get(keys[:1].lower()):
            yield signs
            # A held key repeats during the move; obeying the backlog would drive on after release.
            if select([keyboard], [], [], 0)[0] and b"q" in os.read(keyboard, 4096):
                return


@contextmanager
def _keyboard() -> Iterator[int]:
    descriptor = sys.stdin.fileno()
    before = termios.tcgetattr(descriptor)
    tty.setcbreak(descriptor)
    try:
        yield descriptor
    finally:
        termios.tcsetattr(descriptor, termios.TCSAFLUSH, before)
