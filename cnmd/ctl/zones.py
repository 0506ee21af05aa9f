"""`zone`: where the robot must not go."""

from typing import Annotated

import typer

from cnmd.client import Json
from cnmd.ctl.options import Replace
from cnmd.ctl.session import ask, say
from cnmd.ctl.words import table
from cnmd.faults import BadInput

app = typer.Typer(
    help="Keep the robot out of what sonar cannot see, such as a stairwell.\n\n"
    "Example: cnmctl zone add stairs 4,1 4,2.5"
)

Name = Annotated[str, typer.Argument(help="The zone's name.")]


# So that a negative coordinate is not taken for an option.
@app.command(context_settings={"ignore_unknown_options": True})
def add(
    name: Name,
    points: Annotated[
        list[str],
        typer.Argument(metavar="X,Y...", help="Metres on the map: two make a line, more an area."),
    ],
    replace: Replace = False,
) -> Json:
    """Store a keep-out line or area in the current map. Every job honours it.

    Give an area's corners in order round its outline.

    Example: cnmctl zone add stairs 4,1 5,1 5,2.5 4,2.5
    """
    corners = [_point(point) for point in points]
    if len(corners) < 2:
        raise BadInput("A zone takes two points for a line, or more for an area.")
    result = ask("zone.set", name=name, points=corners, replace=replace)
    say(f"The robot now keeps out of {name}.")
    return result


@app.command("list")
def list_zones() -> Json:
    """List the zones of the current map.

    Example: cnmctl zone list
    """
    result = ask("zone.list")
    notes = dict.fromkeys(result["unconfirmed"], "(unconfirmed: drawn in another frame)")
    rows = [
        (name, " ".join(f"{x:.2f},{y:.2f}" for x, y in points), notes.get(name, ""))
        for name, points in result["zones"].items()
    ]
    say(table([("name", "points", ""), *rows]) if rows else "No zones. See `zone add`.")
    if result["lost"]:
        say("Some may be lost to a damaged file. Add those again, then run `zone confirm`.")
    return result


@app.command()
def confirm(
    name: Annotated[
        str | None, typer.Argument(help="Without it: all lie right, and none is missing.")
    ] = None,
) -> Json:
    """Say that a zone drawn in another frame lies right on this map. Look at `map show` first.

    Example: cnmctl zone confirm stairs
    """
    result = ask("zone.confirm", name=name)
    say(f"Confirmed {', '.join(result['confirmed']) or 'the zones as they are listed'}.")
    return result


@app.command()
def delete(name: Name) -> Json:
    """Delete a zone.

    Example: cnmctl zone delete stairs
    """
    result = ask("zone.delete", name=name)
    say(f"Deleted {name}.")
    return result


def _point(text: str) -> list[float]:
    try:
        x, y = map(float, text.split(","))
    except ValueError:
        raise BadInput(f"{text!r} is not a point. Write X,Y in metres, as in 4,2.5") from None
    return [x, y]
