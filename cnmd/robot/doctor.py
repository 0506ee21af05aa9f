"""First contact: tests a profile's account of a console, sending nothing that moves the robot."""

import re
from collections.abc import Generator, Iterator

import numpy as np

from cnmd.faults import Fault
from cnmd.robot import console
from cnmd.robot.console import BLANK, Echo
from cnmd.robot.dialect import METRES
from cnmd.robot.finding import Finding
from cnmd.robot.port import Port
from cnmd.robot.profile import Profile
from cnmd.robot.terminal import GAP_S, KNOCK_S

BAUDS = 9600, 115200, 57600, 38400, 19200, 4800, 2400, 1200, 300
KNOCKS = 5
"""Enough to outlast the reboot of a controller that resets when its port is opened."""
JUNK = "#1#"


class Doctor:
    def __init__(self, port: str, profile: Profile) -> None:
        self.port = Port(port, profile.serial.baud)
        self._profile = profile
        self._console = profile.console
        self._break = (profile.console.cancel or "") + (profile.console.interrupt or "")

    def examine(self) -> Iterator[Finding]:
        """Findings up to the first failure, since each check rests on those before."""
        try:
            for finding in self._findings():
                yield finding
                if finding.ok is False:
                    return
        except Fault as fault:
            check = "permissions" if fault.kind == "port_denied" else "port"
            yield Finding(check, False, str(fault), "robot.port")
        finally:
            self.port.close()

    def _findings(self) -> Iterator[Finding]:
        self.port.open()
        yield Finding("permissions", True, f"This user may open {self.port.name}.")
        yield Finding("port", True, "It is open, and no other cnmd holds it.")
        greeting = yield from self._greet()
        yield self._prompt(greeting)
        yield self._echo()
        heard = self._enter(self._profile.body.scan_time)
        yield from self._scan(heard)
        yield self._cancel()
        yield from self._extras()

    def _exchange(self, keys: str, first: float = KNOCK_S, gap: float = GAP_S) -> str:
        """Send `keys`, and listen until the prompt or a pause."""
        self.port.write(keys)
        heard, start = "", self.port.listened
        until = start + first
        while self.port.listened < min(until, start + first + 5):
            if text := self.port.read():
                heard += text
                ended = console.before_prompt(heard, self._console) is not None
                until = self.port.listened + (GAP_S / 2 if ended else gap)
        return heard

    def _enter(self, seconds: float, line: str = "") -> str:
        return self._exchange(line + self._console.newline, 2 * seconds + 1, 2 * seconds + 1)

    def _greet(self) -> Generator[Finding, None, str]:
        heard = ""
        for _ in range(KNOCKS):
            if _legible(heard := self._exchange(self._break)) or len(heard) > 3:
                break
        unmoved = not heard.strip(BLANK) or heard.strip() in ("^C", "^U^C")
        if unmoved:
            # Some consoles give no prompt for an interrupt while idle.
            heard = self._enter(self._profile.body.scan_time, self._profile.commands.scan.send)
        if _legible(heard):
            yield Finding("baud", True, f"The robot answers legibly at {self.port.baud} baud.")
        else:
            yield self._other_baud(bool(heard))
        if unmoved:
            detail = "No prompt follows the interrupt. `cnmctl calibrate` tests if it stops a move."
            yield Finding("interrupt", None, detail, "console.interrupt")
        return heard

    def _other_baud(self, garbled: bool) -> Finding:
        given = self.port.baud
        for self.port.baud in (baud for baud in BAUDS if baud != given):
            self.port.open()
            if _legible(self._exchange(self._break, GAP_S + self.port.wire_time(10))):
                detail = f"The robot answers at {self.port.baud} baud, not at {given}."
                return Finding("baud", False, detail, "serial.baud")
        if garbled:
            detail = (
                "No usual baud rate gives legible text. The line must be 8N1, at RS-232 levels."
            )
            return Finding("baud", False, detail, "serial.baud")
        detail = (
            "Nothing came back at any usual baud rate. Check that the robot is on and at its "
            "console, that this is its port, and that pins 2 and 3 are not crossed."
        )
        return Finding("baud", False, detail, "robot.port")

    def _prompt(self, heard: str) -> Finding:
        prompt = self._console.prompt
        if console.before_prompt(heard, self._console) is not None:
            return Finding("prompt", True, f"The console prompts with {prompt!r}.")
        last = re.split("[\r\n]", heard.rstrip(BLANK))[-1].strip()
        if last.endswith(self._profile.commands.scan.send):
            return self._no_enter()
        detail = f"The console seems to prompt with {last[-40:]!a}, not {prompt!r}."
        return Finding("prompt", False, detail, "console.prompt")

    def _no_enter(self) -> Finding:
        detail = f'Nothing followed {self._console.newline!r}. Try "\\r", "\\n" or "\\r\\n".'
        return Finding("newline", False, detail, "console.newline")

    def _echo(self) -> Finding:
        """Leaves the scan command typed."""
        line = self._profile.commands.scan.send
        heard = self._exchange(line)
        echoed = line.upper() in heard.upper()
        if heard.strip(BLANK) and not echoed:
            detail = f"{line!r} came back as {heard[:40]!a}. Check the cable and the baud rate."
            return Finding("echo", False, detail, "serial.baud")
        does = "echoes" if echoed else "does not echo"
        if echoed != self._console.echo:
            detail = f"The console {does} what is typed: set it to {str(echoed).lower()}."
            return Finding("echo", False, detail, "console.echo")
        risk = "" if echoed else " A move that the line damages cannot be caught before it runs."
        return Finding("echo", True, f"The console {does}, as the profile says.{risk}")

    def _scan(self, heard: str) -> Iterator[Finding]:
        command, sonar = self._profile.commands.scan, self._profile.ring
        reply = console.before_prompt(heard, self._console)
        if not heard:
            yield self._no_enter()
        if reply is None:
            detail = f"{command.send!r} did not end in a prompt within twice its time."
            yield Finding("scan", False, detail, "body.scan_time")
            return
        try:
            readings = console.read_numbers(reply.removeprefix(command.send))
            ranges = console.in_metres(readings, command)
        except console.Garbled:
            detail = f"The robot answered {command.send!r} with {reply[:60]!a}, not with ranges."
            yield Finding("scan", False, detail, "commands.scan.send")
            return
        if len(ranges) != len(sonar):
            detail = f"A scan has {len(ranges)} numbers, but there are {len(sonar)} bearings."
            yield Finding("scan", False, detail, "sonar.bearings_deg")
        echoes = ranges[np.isfinite(ranges)]
        sane = (echoes < 1.05 * sonar.max_range) & (echoes.max(initial=0) > sonar.min_range)
        reach = command.no_echo * command.scale / sonar.max_range
        if not len(echoes) or sane.mean() < 0.75 or not 0.5 < reach < 100:
            typical = np.median(readings)
            unit = min(METRES, key=lambda name: abs(np.log(METRES[name] * typical / 1.5 + 1e-9)))
            detail = (
                f"A typical reading is {typical:g}, which in {command.unit} with no_echo "
                f"{command.no_echo:g} does not fit the sonar's range; the unit may be {unit}. "
                "If no wall is in range, move the robot near one."
            )
            yield Finding("scan", False, detail, "commands.scan.unit")
        detail = (
            f"{len(ranges)} ranges, with {len(echoes)} echoes from {echoes.min():.2f} to "
            f"{echoes.max():.2f} m. Check the nearest with a tape measure."
        )
        yield Finding("scan", True, detail)

    def _cancel(self) -> Finding:
        """Junk, taken back, must leave a line on which the scan command still works."""
        key = "cancel" if self._console.cancel else "interrupt"
        self._exchange(JUNK + getattr(self._console, key), GAP_S)
        if self._works(self._profile.commands.scan.send, self._profile.body.scan_time, True):
            return Finding("cancel", True, "A half-typed line can be taken back.")
        detail = (
            f"{getattr(self._console, key)!r} did not discard a half-typed line, "
            "so a damaged move could not be taken back."
        )
        return Finding("cancel", False, detail, f"console.{key}")

    def _extras(self) -> Iterator[Finding]:
        for key in "stop", "bumper", "low_sonar", "odometry", "battery":
            if command := getattr(self._profile.commands, key):
                if self._works(command.send, 0.5, prints=key != "stop"):
                    yield Finding(key, True, f"{command.send!r} is understood.")
                else:
                    detail = f"{command.send!r} was refused, or its reply is not numbers."
                    yield Finding(key, False, detail, f"commands.{key}.send")

    def _works(self, line: str, seconds: float, prints: bool) -> bool:
        if self._console.echo:
            if console.judge_echo(line, self._exchange(line, gap=GAP_S / 2)) is not Echo.RIGHT:
                self._exchange(self._break)
                return False
            heard = self._enter(seconds)
        else:
            heard = self._enter(seconds, line).lstrip(BLANK).removeprefix(line)
        reply = console.before_prompt(heard, self._console)
        if reply is None or console.is_refusal(reply, self._console):
            return False
        try:
            return not prints or len(console.read_numbers(reply)) > 0
        except console.Garbled:
            return False


def _legible(heard: str) -> bool:
    text = heard.strip(BLANK)
    plain = sum(char.isascii() and (char.isprintable() or char in "\r\n\t\b") for char in text)
    return bool(text) and plain >= 0.9 * len(text)
