"""First contact with a robot. These commands open its port themselves, so stop cnmd first."""

import os
import select
import sys
import termios
import tty
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cnmd.client import Json
from cnmd.ctl.session import say, session, warn
from cnmd.faults import BadInput, Fault
from cnmd.robot.finding import Finding

if TYPE_CHECKING:
    from cnmd.robot.profile import Profile
    from cnmd.robot.terminal import Terminal

ConfigOption = Annotated[
    Path | None, typer.Option("--config", help="The default is /etc/cnmd/config.yaml, if any.")
]
PortOption = Annotated[str | None, typer.Option("--port", help="In place of robot.port.")]
ProfileOption = Annotated[str | None, typer.Option("--profile", help="In place of robot.profile.")]

LEAVE = b"\x1d"
PIPED_LINE_S = 15.0
MOCK_TIME_SCALE = 10.0


@contextmanager
def _robot(
    config: Path | None, port: str | None, profile: str | None
) -> Iterator[tuple[str, "Profile"]]:
    from cnmd.daemon.config import MOCK, find_config
    from cnmd.robot.profile import load_profile

    settings = find_config(config).robot
    port, loaded = port or settings.port, load_profile(profile or settings.profile)
    if port != MOCK:
        yield port, loaded
        return
    from cnmd.mock import Device, World, hall

    warn("The port is `mock`, so this is a simulated robot. Give --port for a real one.")
    world = World(hall(0, area=30), loaded)
    world.carry([loaded.body.radius + 0.8, 2.0, 3.14])
    with Device(world, time_scale=MOCK_TIME_SCALE) as device:
        yield device.port, loaded


def _report(findings: Iterable[Finding]) -> list[Finding]:
    reported = []
    for finding in findings:
        mark = {True: "ok", False: "FAILED", None: "unsure"}[finding.ok]
        say(f"{mark:7} {finding.check:14} {finding.detail}")
        reported.append(finding)
    return reported


def _verdict(kind: str, findings: list[Finding], **more: object) -> Json:
    result: Json = {"checks": [finding._asdict() for finding in findings], **more}
    for finding in findings:
        if finding.ok is False:
            session.details = {"ok": False, "key": finding.key, **result}
            raise Fault(kind, f"{finding.key or finding.check}: {finding.detail}")
    return {"ok": True, **result}


def doctor(
    config: ConfigOption = None, port: PortOption = None, profile: ProfileOption = None
) -> Json:
    """Check the settings, the port and the robot's console. Needs no daemon and moves nothing.

    Example: cnmctl doctor --port /dev/ttyUSB0
    """
    from cnmd.robot.doctor import Doctor

    with _robot(config, port, profile) as (name, loaded):
        examiner = Doctor(name, loaded)
        findings = _report([Finding("config", True, "The config and the profile are valid.")])
        findings += _report(examiner.examine())
    transcript = examiner.port.transcript.lines()
    if transcript:
        say("\n".join(["", "Sent (>) and received (<):", *transcript]))
    return _verdict("doctor_failed", findings, port=name, transcript=transcript)


def calibrate(
    config: ConfigOption = None,
    port: PortOption = None,
    profile: ProfileOption = None,
    wall: Annotated[
        float | None,
        typer.Option(min=0.1, max=20, help="Metres from the robot's centre to the wall, by tape."),
    ] = None,
    yes: Annotated[bool, typer.Option("--yes", help="Move without asking anything.")] = False,
) -> Json:
    """Make small moves facing a wall, to check units, turn sign, bearing order and the stop.

    Example: cnmctl calibrate --port /dev/ttyUSB0 --wall 1.0
    """
    from cnmd.robot.calibration import LONGEST_M, ROOM_M, Calibration
    from cnmd.robot.link import Link

    def turned_left() -> bool | None:
        return None if yes else _ask("Did the robot just turn to its own left?")

    with _robot(config, port, profile) as (name, loaded), closing(Link(name, loaded)) as link:
        warn(
            f"Face the robot to a flat wall {loaded.body.radius + ROOM_M + 0.2:.1f} m from its "
            f"centre, with nothing nearer on any side. It will drive up to {LONGEST_M} m back and "
            "forth, and turn on the spot. Keep a hand on its cut-off."
        )
        if not (yes or _ask("Move the robot?")):
            raise Fault("not_confirmed", "Nothing was moved. Answer yes, or pass --yes.")
        link.connect()
        findings = _report(Calibration(link, turned_left, wall).run())
    return _verdict("calibration_failed", findings, port=name)


def _ask(question: str) -> bool | None:
    """On stderr, to keep stdout for the result. None if nobody is there to answer."""
    while True:
        warn(f"{question} [y/n]")
        if not (line := sys.stdin.readline()):
            return None
        if (answer := line.strip().lower()) in ("y", "yes", "n", "no"):
            return answer.startswith("y")


def console(
    config: ConfigOption = None, port: PortOption = None, profile: ProfileOption = None
) -> Json:
    """Type at the robot's console, with no guard. Ctrl-] leaves; piped lines run one by one.

    Example: echo '?BATTERY' | cnmctl console --port /dev/ttyUSB0
    """
    from cnmd.robot.port import Port
    from cnmd.robot.terminal import Terminal

    with _robot(config, port, profile) as (name, loaded):
        terminal = Terminal(Port(name, loaded.serial.baud), loaded, lambda: None)
        terminal.open()
        try:
            if sys.stdin.isatty():
                _converse(terminal, loaded)
            else:
                _run_lines(terminal)
        finally:
            _leave_stopped(terminal)
    return {"port": name, "transcript": terminal.port.transcript.lines()}


def _converse(terminal: "Terminal", profile: "Profile") -> None:
    """Pass keys straight through, so that it works while the profile is still wrong."""
    from cnmd.robot.console import ENCODING

    warn("No guard stands between you and the wheels. Ctrl-C goes to the robot; Ctrl-] leaves.")
    keyboard, screen = sys.stdin.fileno(), sys.stderr if session.json else sys.stdout
    dialect = profile.console
    terminal.port.write(dialect.break_keys)
    saved = termios.tcgetattr(keyboard)
    try:
        tty.setraw(keyboard, termios.TCSANOW)
        while True:
            shown = terminal.port.read()
            if select.select([keyboard], [], [], 0)[0]:
                typed = os.read(keyboard, 1)
                if typed in (LEAVE, b""):
                    return
                key = typed.decode(ENCODING)
                terminal.port.write(dialect.newline if key in "\r\n" else key)
                shown += "" if dialect.echo else key.replace("\r", "\n")
            screen.write(_harmless(shown).replace("\n", "\r\n"))
            screen.flush()
    finally:
        termios.tcsetattr(keyboard, termios.TCSADRAIN, saved)


def _run_lines(terminal: "Terminal") -> None:
    for number, text in enumerate(sys.stdin, 1):
        line = text.strip()
        if not (line.isascii() and line.isprintable()):
            raise BadInput(f"Line {number} was not sent: write it in printable ASCII.")
        if line:
            reply = terminal.run(line, PIPED_LINE_S)
            if reply is None:
                raise Fault("no_prompt", f"{line!r} did not end in a prompt, and was interrupted.")
            say(_harmless(reply))


def _leave_stopped(terminal: "Terminal") -> None:
    from cnmd.robot.terminal import HALT_PATIENCE_S

    try:
        terminal.halt(HALT_PATIENCE_S)
    except Fault as fault:
        warn(f"The robot did not confirm that it has stopped. {fault}")
    finally:
        terminal.close()


def _harmless(text: str) -> str:
    """A wrong baud rate sends bytes that would be escape sequences to the user's terminal."""
    return "".join(
        char if char in "\r\n\b\t" or (char.isascii() and char.isprintable()) else "?"
        for char in text
    )
