"""`watch`: follows the robot live, without any hold on its job."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Annotated, cast

import typer

from cnmd.client import Json, Status
from cnmd.ctl.session import connect, say, session, warn
from cnmd.ctl.words import progress_words

REFETCH_S = 2.0
"""Drawing the floor plan costs the daemon more than a step does."""


def watch(
    once: Annotated[
        bool, typer.Option("--once", help="End with the running job. --json implies it.")
    ] = False,
) -> Json:
    """Follow the robot live. Ctrl-C ends the watching, not the job.

    Example: cnmctl watch
    """
    last: Json = {}
    live = sys.stdout.isatty() and not session.json
    with suppress(KeyboardInterrupt), connect() as client, _map() if live else _lines() as show:
        for event in client.events():
            if event["type"] == "status":
                last = event["status"]
                show(cast(Status, last))
                ended = (once or session.json) and last["state"] in ("idle", "fault")
                if ended or session.unread:
                    break
            elif event["type"] == "fault":
                warn(f"fault: {event['message']}")
            elif event["type"] == "job":
                warn(f"{event['job']}: {event['error']['message'] if 'error' in event else 'done'}")
    return last


def _headline(status: Status) -> str:
    return f"{status['state']}: {progress_words(status)}"


@contextmanager
def _lines() -> Iterator[Callable[[Status], None]]:
    last = ""

    def show(status: Status) -> None:
        nonlocal last
        if last != (last := _headline(status)):
            say(last)

    yield show


@contextmanager
def _map() -> Iterator[Callable[[Status], None]]:
    from rich.console import Group
    from rich.live import Live
    from rich.text import Text

    from cnmd.ctl.terminal import map_text
    from cnmd.ctl.view import fetch_marks, fetch_plan

    plan, fetched = None, -REFETCH_S
    marks: Json = {}
    with connect() as client, Live(auto_refresh=False) as live:

        def show(status: Status) -> None:
            nonlocal plan, marks, fetched
            due = time.monotonic() - fetched > REFETCH_S or status["state"] == "idle"
            if status["ready"] and due:
                plan, marks, fetched = fetch_plan(client), fetch_marks(client), time.monotonic()
            width, height = live.console.size
            picture = map_text(plan, dict(status), width, height - 4, **marks)
            live.update(Group(picture, Text(_headline(status))), refresh=True)

        yield show
