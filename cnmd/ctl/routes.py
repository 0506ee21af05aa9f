"""`route`: teaching routes and keeping them."""

from pathlib import Path
from typing import Annotated

import typer

from cnmd.client import Json
from cnmd.ctl.options import NewName, Replace
from cnmd.ctl.saving import check_writable, save_text
from cnmd.ctl.session import ask, say
from cnmd.ctl.words import table

app = typer.Typer(help="Teach and keep routes.\n\nExample: cnmctl route record to-the-printer")

Name = Annotated[str, typer.Argument(help="The route's name.")]


@app.command()
def record(
    name: Name,
    states: Annotated[
        bool, typer.Option("--states", help="Store states, which hold only in the current map.")
    ] = False,
    replace: Replace = False,
) -> Json:
    """Store what is sensed from now until `route finish`, whichever job moves the robot.

    Example: cnmctl route record to-the-printer
    """
    result = ask("route.record", name=name, states=states, replace=replace)
    say(f"Recording {name}. Move the robot, then run `cnmctl route finish`.")
    return result


@app.command()
def finish(
    save: Annotated[Path | None, typer.Option(metavar="FILE", help="Also write it here.")] = None,
) -> Json:
    """End the recording and store the route.

    Example: cnmctl route finish --save to-the-printer.yaml
    """
    check_writable(save)
    result = ask("route.finish")
    say(f"Stored {result['name']}: {result['sensations']} sensations.")
    return save_text(save, result)


@app.command()
def cancel() -> Json:
    """End the recording and store nothing.

    Example: cnmctl route cancel
    """
    result = ask("route.cancel")
    say(f"Dropped the recording of {result['name']}.")
    return result


@app.command("list")
def list_routes() -> Json:
    """List the stored routes.

    Example: cnmctl route list
    """
    result = ask("route.list")
    rows = [(route["name"], route["sensations"]) for route in result["routes"]]
    say(table([("name", "sensations"), *rows]) if rows else "No routes. See `route record`.")
    return result


@app.command()
def show(name: Name) -> Json:
    """Print a stored route as its file.

    Example: cnmctl route show to-the-printer
    """
    result = ask("route.get", name=name)
    say(result["text"].rstrip())
    return result


@app.command()
def export(name: Name, file: Annotated[Path, typer.Argument(help="The file to write.")]) -> Json:
    """Write a stored route to a file.

    Example: cnmctl route export to-the-printer printer.yaml
    """
    return save_text(file, ask("route.get", name=name))


@app.command("import")
def import_route(
    file: Annotated[Path, typer.Argument(help="A route file.")],
    name: Annotated[
        str | None, typer.Option(help="By default the name in the file, or else the file's own.")
    ] = None,
    replace: Replace = False,
) -> Json:
    """Store a route from a file.

    Example: cnmctl route import printer.yaml --name to-the-printer
    """
    from cnmd.files.document import read_text

    text, source = read_text(file), typer.format_filename(file)
    result = ask("route.import", text=text, source=source, name=name, replace=replace)
    say(f"Stored {result['name']}: {result['sensations']} sensations.")
    return result


@app.command()
def rename(name: Name, new_name: NewName, replace: Replace = False) -> Json:
    """Give a route another name.

    Example: cnmctl route rename to-the-printer post-round
    """
    result = ask("route.rename", name=name, new_name=new_name, replace=replace)
    say(f"Renamed {name} to {result['name']}.")
    return result


@app.command()
def delete(name: Name) -> Json:
    """Delete a stored route.

    Example: cnmctl route delete to-the-printer
    """
    result = ask("route.delete", name=name)
    say(f"Deleted {name}.")
    return result
