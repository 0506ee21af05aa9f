"""`predict`: the map's expectations, without moving."""

import math
from typing import Annotated

import typer

from cnmd.client import Json
from cnmd.ctl.session import connect, say
from cnmd.ctl.words import range_words, table
from cnmd.faults import BadInput

MOVES = {"forward": "forward", "turn-deg": "turn"}


def predict(
    moves: Annotated[
        list[str] | None,
        typer.Argument(metavar="MOVE...", help="Each is forward=METRES or turn-deg=DEGREES."),
    ] = None,
) -> Json:
    """Print the sensation that the map expects after each move, without moving.

    With no moves, it prints the one expected here. The robot must be oriented.

    Example: cnmctl predict forward=0.5 turn-deg=90 forward=1
    """
    written = moves or ["forward=0"]
    parsed = [_move(word) for word in written]
    with connect() as client:
        result = client.call("predict", moves=parsed)
        bearings = client.status()["robot"]["bearings"]
    columns = [
        [word, *map(range_words, sensation)]
        for word, sensation in zip(written, result["sensations"], strict=True)
    ]
    labels = ["bearing", *(f"{math.degrees(bearing):.0f}°" for bearing in bearings)]
    say(table(zip(labels, *columns, strict=True)))
    return result


def _move(word: str) -> Json:
    key, _, number = word.lower().partition("=")
    try:
        amount = float(number)
        return {MOVES[key]: amount if key == "forward" else math.radians(amount)}
    except (KeyError, ValueError):
        raise BadInput(f"{word!r} is not a move. Write forward=0.5 or turn-deg=-90.") from None
