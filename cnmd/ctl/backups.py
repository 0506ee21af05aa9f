"""`backup` and `restore`: everything that the daemon has stored, in one file."""

from pathlib import Path
from typing import Annotated

import typer

from cnmd.client import Json
from cnmd.ctl.maps import show_current
from cnmd.ctl.saving import check_writable
from cnmd.ctl.session import connect, say, warn
from cnmd.files.disk import reading, replacing

MODE = 0o640
"""It holds the plan of a home, as the state folder does."""


def backup(file: Annotated[Path, typer.Argument(help="The file to write.")]) -> Json:
    """Write all the maps, zones, places, routes and recordings to one file.

    Example: cnmctl backup robot.backup
    """
    check_writable(file)
    with connect() as client, replacing(file, MODE) as draft:
        result = client.backup(draft)
    say(f"Wrote {file}: {_counts(result)}.")
    if result["damaged"]:
        warn(f"Damaged, and so left out: {', '.join(result['damaged'])}.")
    return result | {"file": str(file)}


def restore(
    file: Annotated[Path, typer.Argument(help="A file that `backup` wrote.")],
    replace: Annotated[
        bool, typer.Option("--replace", help="Overwrite what differs under the same name.")
    ] = False,
) -> Json:
    """Add what a backup holds, and use the map that was in use then.

    Example: cnmctl restore robot.backup
    """
    from cnmd.files.backup import check_ending

    source = typer.format_filename(file)
    with reading(file), file.open("rb") as archive:
        if archive.seekable():  # Spares the upload; the daemon checks it in any case.
            check_ending(archive, source)
            archive.seek(0)
        with connect() as client:
            result = client.restore(archive, replace, source)
    say(f"Restored {_counts(result)}.")
    return show_current(result)


def _counts(result: Json) -> str:
    counts = {kind: len(result[f"{kind}s"]) for kind in ("map", "route", "place")}
    return ", ".join(f"{count} {kind}{'s' * (count != 1)}" for kind, count in counts.items())
