"""`experiment`: the papers' experiments, run again."""

import os
from itertools import filterfalse
from pathlib import Path
from typing import Annotated

import typer

from cnmd.client import Json
from cnmd.ctl.saving import check_writable
from cnmd.ctl.session import say
from cnmd.ctl.words import table
from cnmd.files.disk import like_names


def experiment(
    name: Annotated[str | None, typer.Argument(help="Leave it out to list them.")] = None,
    seed: Annotated[int, typer.Option(min=0, help="The same seed gives the same table.")] = 1000,
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE.png", help="The figure; by default NAME.png, if free."),
    ] = None,
    figure: Annotated[bool, typer.Option(help="Drawing needs the `plots` extra.")] = True,
) -> Json:
    """Rerun an experiment from the papers: print its table and draw its figure.

    Example: cnmctl experiment
    """
    from cnmd.papers.experiments import EXPERIMENTS, run

    if name is None:
        say(table(EXPERIMENTS.items()))
        return {"experiments": dict(EXPERIMENTS)}
    name = name.lower()
    unused = filterfalse(os.path.lexists, like_names(Path(f"{name}.png")))
    out = (out or next(unused)) if figure else None
    check_writable(out)
    result = run(name, seed, out)
    say("\n\n".join([result.title, table([result.columns, *result.rows]), *result.notes]))
    if out:
        say(f"Drew {out}.")
    return result._asdict() | {"figure": out and str(out)}
