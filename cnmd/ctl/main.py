"""cnmctl: the table of commands, and the rules for output and exit status.

A command returns its JSON result, or raises a Fault. Its module is imported only when it is
named, so that `status` pays for nothing else.
"""

import json
import signal
import sys
from contextlib import redirect_stdout
from importlib import import_module
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from cnmd.client import Json, Refused
from cnmd.ctl.session import session, warn
from cnmd.faults import BadInput, Fault, Stopped

COMMANDS = {
    "Run the robot": {
        "status": "status:status",
        "stop": "status:stop",
        "learn": "jobs:learn",
        "sense": "jobs:sense",
        "move": "jobs:move",
        "drive": "drive:drive",
        "orient": "jobs:orient",
        "goto-sensation": "goto:goto_sensation",
        "goto": "goto:goto",
    },
    "What it knows": {
        "watch": "watch:watch",
        "web": "web:web",
        "predict": "predict:predict",
        "map": "maps:app",
        "route": "routes:app",
        "place": "places:app",
        "zone": "zones:app",
        "log": "logs:app",
    },
    "Without the daemon": {
        "doctor": "bringup:doctor",
        "console": "bringup:console",
        "calibrate": "bringup:calibrate",
        "experiment": "experiment:experiment",
    },
}

EXTRAS = {"aiohttp": "web", "matplotlib": "plots", "mcap": "bags", "rosbags": "bags"}


class LazyCommands(TyperGroup):
    def list_commands(self, ctx: Any) -> list[str]:
        return [name for panel in COMMANDS.values() for name in panel]

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        for title, panel in COMMANDS.items():
            if cmd_name in panel:
                return _load(cmd_name, panel[cmd_name], title)
        # Typer suggests the nearest name among these.
        self.commands = dict.fromkeys(self.list_commands(ctx), self)
        return None


def _load(name: str, address: str, panel: str) -> Any:
    module, _, attribute = address.partition(":")
    target = getattr(import_module(f"cnmd.ctl.{module}"), attribute)
    holder = typer.Typer(rich_markup_mode="markdown")
    if isinstance(target, typer.Typer):
        holder.add_typer(target, name=name, rich_help_panel=panel)
    else:
        holder.command(name, rich_help_panel=panel)(target)
    return typer.main.get_group(holder).commands[name]


app = typer.Typer(cls=LazyCommands, rich_markup_mode="markdown")


@app.callback()
def options(
    socket: Annotated[
        Path | None,
        typer.Option(metavar="PATH", help="The daemon's socket; CNMD_SOCKET does the same."),
    ] = None,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print exactly one JSON object, on failure too.")
    ] = False,
) -> None:
    """Tell the cnmd daemon what to do.

    Exit status: 0 done, 1 the job failed, 2 bad input, 3 no daemon.

    Example: cnmctl learn
    """
    session.socket = socket


def run(arguments: list[str]) -> int:
    """Run one command line, print its outcome and return the exit status."""
    session.reset()
    # Taken out here so that it holds in any position, and for errors in parsing the rest.
    end = arguments.index("--") if "--" in arguments else len(arguments)
    session.json = "--json" in arguments[:end]
    arguments = [word for word in arguments[:end] if word != "--json"] + arguments[end:]
    try:
        with redirect_stdout(sys.stderr if session.json else sys.stdout):
            result, status = _invoke(arguments), 0
    except Exception as error:
        fault = _as_fault(error)
        warn(f"cnmctl: {fault}")
        details = fault.details if isinstance(fault, Refused) else {}
        problem = {"kind": fault.kind, "message": str(fault)}
        result, status = {"error": problem, **session.details, **details}, fault.exit_status
    if session.json:
        print(json.dumps(result, allow_nan=False))
    return status


def _invoke(arguments: list[str]) -> Json:
    command = typer.main.get_command(app)
    if not arguments and not session.json:
        arguments = ["--help"]
    outcome = command.main(arguments, "cnmctl", standalone_mode=False)
    if outcome == 128 + signal.SIGINT:  # How Typer reports Ctrl-C.
        raise Stopped("Interrupted.")
    return outcome if isinstance(outcome, dict) else {}


def _as_fault(error: Exception) -> Fault:
    if isinstance(error, Fault):
        return error
    if isinstance(error, typer.Abort):
        return Stopped("Cancelled.")
    if isinstance(error, typer.TyperException):
        context = getattr(error, "ctx", None)
        command = context.command_path if context else "cnmctl"
        return BadInput(f"{error.format_message().rstrip('.')}. See `{command} --help`.")
    if isinstance(error, ModuleNotFoundError):
        package = str(error.name).partition(".")[0]
        if extra := EXTRAS.get(package):
            remedy = f'In a clone of cnmd, run: pip install ".[{extra}]"'
            return Fault("missing_extra", f"This needs {package}. {remedy}")
    sys.excepthook(type(error), error, error.__traceback__)
    return Fault("internal", f"{type(error).__name__}: {error}. This is a bug in cnmd.")


def main() -> None:
    # A shell starts background commands with SIGINT ignored, but it must still stop the robot.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)
    sys.exit(run(sys.argv[1:]))
