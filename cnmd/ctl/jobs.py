"""`learn`, `sense`, `move` and `orient`."""

import math
from pathlib import Path
from typing import Annotated

import typer

from cnmd.client import MOST_TURN_DEG, Json, Learned, Moved, Oriented
from cnmd.ctl.progress import running
from cnmd.ctl.saving import check_writable, save_text
from cnmd.ctl.session import say, session
from cnmd.ctl.words import pose_words, range_words
from cnmd.faults import BadInput
from cnmd.route import GOAL_SCANS


def learn(
    steps: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="End after N scans.")
    ] = None,
    area: Annotated[
        float | None, typer.Option(metavar="M2", help="End once this much floor is known.")
    ] = None,
    minutes: Annotated[
        float | None, typer.Option(metavar="MIN", help="End after this long.")
    ] = None,
) -> Learned:
    """Explore until the reachable floor is known, and save the map.

    Extends the current map if there is one. What is learned is kept if the job is stopped.

    Example: cnmctl learn --minutes 30
    """
    for option, bound in ("--area", area), ("--minutes", minutes):
        if bound is not None and not bound > 0:
            raise BadInput(f"{option}: give more than 0.")
    seconds = None if minutes is None else 60 * minutes
    with running() as (client, show):
        result = client.learn(steps, area, seconds, show)
        known = client.status().get("map")
    ending = "The floor is complete." if result["complete"] else "Run it again to learn the rest."
    if places := ", ".join(f"({at['x']:.1f}, {at['y']:.1f})" for at in result["unvisited"]):
        ending = f"It could not get in at {places}. Clear the way, and run it again."
    size = f"; the map covers {known['area']:.0f} m²" if known else ""
    say(f"Learned from {result['steps']} scans{size}. {ending}")
    return result


def sense(
    save: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write a route of this one sensation.")
    ] = None,
) -> Json:
    """Take one scan and draw it; to save, the median of five.

    Example: cnmctl sense --save here.yaml
    """
    check_writable(save)
    with running() as (client, _):
        sensed = client.sense(GOAL_SCANS if save else 1)
        robot = client.status()["robot"]
    if not session.json:
        from cnmd.ctl.terminal import scan_text

        say(scan_text(sensed["ranges"], robot["bearings"], robot["max_range"]))
        pairs = zip(robot["bearings"], sensed["ranges"], strict=True)
        cells = [
            f"{math.degrees(bearing):z4.0f}° {range_words(metres)}" for bearing, metres in pairs
        ]
        say("\n".join("  ".join(cells[at : at + 6]) for at in range(0, len(cells), 6)))
    return save_text(save, dict(sensed))


def move(
    forward: Annotated[
        float | None, typer.Option(metavar="M", help="Metres to drive; negative is back.")
    ] = None,
    turn_deg: Annotated[
        float | None, typer.Option(metavar="D", help="Degrees to turn first; positive is left.")
    ] = None,
) -> Moved:
    """Turn or drive by hand. The guard still refuses a move that would hit something.

    Example: cnmctl move --turn-deg -90 --forward 1.5
    """
    if forward is None and turn_deg is None:
        raise BadInput("Say how to move: --forward METRES, --turn-deg DEGREES or both.")
    if abs(turn_deg or 0) > MOST_TURN_DEG:
        raise BadInput(f"--turn-deg: give at most {MOST_TURN_DEG} degrees either way.")
    with running() as (client, show):
        result = client.move(
            forward=forward or 0.0, turn=math.radians(turn_deg or 0.0), on_progress=show
        )
    say(f"Now at {pose_words(result['pose'])}." if result["pose"] else "Moved.")
    return result


def orient() -> Oriented:
    """Forget where the robot is, then move until sure.

    Example: cnmctl orient
    """
    with running() as (client, show):
        result = client.orient(show)
    say(f"Oriented after {result['steps']} scans, at {pose_words(result['pose'])}.")
    return result
