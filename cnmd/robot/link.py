"""The robot on a serial line."""

import math
import time
from collections import Counter, deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TypeVar

import numpy as np

from cnmd.faults import Fault
from cnmd.robot import console, odometry
from cnmd.robot.port import POLL_S, Port
from cnmd.robot.profile import Battery, Odometry, Profile
from cnmd.robot.protocol import Motion, Scan
from cnmd.robot.stuck import StuckSonars
from cnmd.robot.terminal import Terminal
from cnmd.space import LONGEST_MOVE_M, Move, Vector, compose

ASKING_TRIES = 12
"""At one bad byte in 500 a quarter of scans are damaged, and twelve in a row once in 10^7."""
SAME_COMPLAINTS = 4
"""From a command that has never worked: then the profile is wrong, not the line."""
MOST_TIMEOUTS = 4
MOST_REFUSALS, REFUSAL_WINDOW = 3, 300
"""Refusals, within so many commands, that may be put down to noise."""
HALT_PATIENCE_S = 1.5
BATTERY_EVERY = 20
SPEECH_S = 5.0
STALLED_SHARE = 0.3
"""A wheel that rolls less than this share of its way is stalled."""
WHEEL_SLACK_M = 0.03
_DEAD_LINE = {"port_lost", "robot_silent", "no_prompt"}

Reading = TypeVar("Reading")


class Link:
    """Only `interrupt`, `connected` and `transcript` may be used from another thread."""

    def __init__(
        self, port: str, profile: Profile, heartbeat: Callable[[], None] = lambda: None
    ) -> None:
        self.profile = profile
        self.connected = False
        self._terminal = Terminal(Port(port, profile.serial.baud), profile, heartbeat)
        self._stuck = StuckSonars(profile.ring)
        self._usual: dict[str, str] = {}
        """For each command that has worked, the wording of its last reply."""
        self._took_s: dict[str, float] = {}
        """For each command that moves nothing, the time of its last good reply."""
        self._refusals: deque[bool] = deque(maxlen=REFUSAL_WINDOW)
        self._scans = 0
        self._battery_low = False
        self._stalls = 0
        self._unfinished = 0
        self._farthest_reading = 0.0

    def connect(self) -> None:
        """Open the port, throw away what is half typed, and stop what is running."""
        self.close()
        self._terminal.interrupted.clear()
        self._stuck = StuckSonars(self.profile.ring)
        self._scans = 0
        try:
            self._terminal.open()
            self._terminal.resynchronise()
        except BaseException:
            self.close()
            raise
        self.connected = True

    def close(self) -> None:
        self.connected = False
        self._terminal.close()

    def check(self) -> None:
        """Without waiting, raise the fault if the port has hung up."""
        with self._line():
            self._terminal.drain()

    def interrupt(self) -> None:
        """Stop the robot now. All else raises Stopped until `halt` or `connect`."""
        self._terminal.interrupt()

    def halt(self) -> None:
        """Stop the robot, see its prompt, and accept commands again."""
        self._terminal.interrupted.clear()
        if self.connected:
            with self._line():
                self._terminal.halt(HALT_PATIENCE_S)

    def transcript(self) -> list[str]:
        return self._terminal.port.transcript.lines()

    def wait(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while (left := deadline - time.monotonic()) > 0:
            self._terminal.interrupted.wait(min(left, POLL_S))
            self._terminal.beat()

    def speak(self, text: str) -> None:
        """Say `text`, if the robot can."""
        if (speak := self.profile.commands.speak) and (words := console.speakable(text)):
            with self._line():
                self._terminal.run(speak.send.replace("{text}", words), SPEECH_S)

    def scan(self) -> Scan:
        commands = self.profile.commands
        with self._line():
            scan = Scan(self._stuck.screened(self._ranges()))
            if bumper := commands.bumper:
                pressed = self._ask("bumper", bumper.send, console.read_numbers)
                scan = scan._replace(bumped=bool(pressed.any()))
            if low := commands.low_sonar:
                metres = self._ask(
                    "low_sonar",
                    low.send,
                    lambda reply: console.in_metres(console.read_numbers(reply, 1), low),
                )
                scan = scan._replace(low_range=float(metres[0]))
            if commands.battery and (self._battery_low or self._scans % BATTERY_EVERY == 0):
                self._battery_low = self._is_low(commands.battery)
        self._scans += 1
        return scan._replace(battery_low=self._battery_low)

    def move(self, move: Move) -> Motion:
        # Written so that nan fails too.
        if not (abs(move.forward) <= LONGEST_MOVE_M + 1e-9 and abs(move.turn) <= math.tau):
            raise Fault(
                "bad_move", f"{move} was not sent: the limits are {LONGEST_MOVE_M} m and one turn."
            )
        turn, forward = self.profile.rounded(move)
        step = np.zeros(3)
        with self._line():
            for part in Move(turn=turn), Move(forward=forward):
                if part == Move():
                    continue
                motion, as_asked = self._run_part(part)
                step = compose(step, motion.step)
                if not as_asked:
                    # The drive was cleared for one heading only.
                    return Motion(step, motion.certain)
        return Motion(step)

    @contextmanager
    def _line(self) -> Iterator[None]:
        try:
            yield
        except Fault as fault:
            if fault.kind in _DEAD_LINE:
                self.close()
            raise

    def _run_part(self, part: Move) -> tuple[Motion, bool]:
        """What came of a turn or a drive, and whether that is what was asked."""
        counters = self.profile.commands.odometry
        before = self._counts(counters) if counters else np.zeros(2)
        certain = self._send(part)
        self._stuck.moved(part)
        if not (certain and counters):
            return Motion(part.step, certain), certain
        wheels = odometry.rolled(before, self._counts(counters), counters)
        needed = odometry.needed(part, counters)
        if abs(needed[0]) > WHEEL_SLACK_M:
            self._check_wheels(wheels / needed)
        if (np.abs(wheels) > 2 * np.abs(needed) + WHEEL_SLACK_M).any():
            return Motion(part.step, certain=False), False
        close = np.abs(wheels - needed) <= 0.1 * np.abs(needed) + WHEEL_SLACK_M
        return Motion(odometry.arc(wheels, counters)), bool(close.all())

    def _send(self, part: Move) -> bool:
        """Enter a turn or a drive, once. True if it is known to have run to its end."""
        commands, terminal = self.profile.commands, self._terminal
        key, motor = ("turn", commands.turn) if part.turn else ("drive", commands.drive)
        line = motor.line(part.turn or part.forward)
        try:
            reply = terminal.run(line, self.profile.body.duration(part))
            if reply is not None and not self._refused(key, line, reply):
                self._unfinished = 0
                wording = console.wording(reply)
                usual, self._usual[key] = self._usual.get(key, ""), wording
                # Anything else may be a banner, a late scan or a damaged refusal.
                if wording in ("", usual):
                    return True
            terminal.resynchronise()
        except BaseException as error:
            if not (isinstance(error, Fault) and error.kind in _DEAD_LINE):
                with suppress(Exception):
                    terminal.halt(HALT_PATIENCE_S)
            raise
        self._unfinished += reply is None
        if self._unfinished >= MOST_TIMEOUTS:
            self._unfinished = 0
            raise _too_slow(line, "body.speed and body.turn_speed_deg")
        return False

    def _refused(self, key: str, line: str, reply: str) -> bool:
        """Raises if refusals mount up, or at once for a move that a sound line delivered."""
        dialect = self.profile.console
        refused = console.is_refusal(reply, dialect)
        self._refusals.append(refused)
        if not refused:
            return False
        proven = key in self._usual
        maybe_noise = self._terminal.mishaps > 0 or (proven and not dialect.echo)
        if (maybe_noise or key not in ("turn", "drive")) and sum(self._refusals) < MOST_REFUSALS:
            return True
        self._refusals.clear()
        remedy = f"Check commands.{key}.send in the profile, by typing it in `cnmctl console`."
        if proven and not dialect.echo:
            remedy = (
                "It has worked before, so the line may be damaging commands, and without an echo "
                "a damaged move cannot be caught. Check the cable, or lower serial.baud."
            )
        raise Fault("robot_refused", f"The robot answered {line!r} with {reply[:80]!a}. {remedy}")

    def _ask(
        self,
        key: str,
        line: str,
        read: Callable[[str], Reading],
        seconds: float = 0.5,
        numbers: int = 0,
    ) -> Reading:
        """Run a command that moves nothing, again if its reply is damaged."""
        complaints: Counter[str] = Counter()
        timeouts = 0
        for _ in range(ASKING_TRIES):
            # Giving up early costs only a second asking, which gets the profile's full time.
            # A move always gets that: silence may be its wheels turning.
            expected = min(seconds, self._took_s.pop(key, seconds))
            asked = self._terminal.port.listened
            reply = self._terminal.run(line, expected, numbers)
            if reply is None:
                timeouts += expected == seconds
                if timeouts == MOST_TIMEOUTS:
                    self._terminal.resynchronise()
                    raise _too_slow(line, "body.scan_time")
                continue
            try:
                if self._refused(key, line, reply):
                    raise console.Garbled(f"it is {reply[:40]!a}")
                reading = read(reply)
            except console.Garbled as complaint:
                self._terminal.distrust()
                complaints[str(complaint)] += 1
                if key not in self._usual and complaints[str(complaint)] == SAME_COMPLAINTS:
                    break
            else:
                self._usual[key] = ""
                self._took_s[key] = self._terminal.port.listened - asked
                return reading
        also = " and sonar.bearings_deg" if key == "scan" else ""
        raise Fault(
            "bad_reply",
            f"The reply to {line!r} cannot be used: {complaints.most_common(1)[0][0]}. "
            f"Check commands.{key}{also} in the profile, and the cable.",
        )

    def _ranges(self) -> Vector:
        command, sonar = self.profile.commands.scan, self.profile.ring
        doubted = False

        def read(reply: str) -> Vector:
            nonlocal doubted
            readings = console.read_numbers(reply, len(sonar))
            ranges = console.in_metres(readings, command)
            # Too large a unit would make every wall read as no echo, and the floor as open.
            if "scan" not in self._usual and console.overshoots(ranges, sonar):
                raise Fault(
                    "wrong_profile",
                    f"Read in {command.unit}, many ranges lie far past the sonar's "
                    f"{sonar.max_range:g} m. In the profile, check commands.scan.unit; if it is "
                    "right, raise sonar.max_range or lower commands.scan.no_echo.",
                )
            # A lost decimal point turns a near wall into no echo. Where the console has always
            # printed exactly `no_echo`, more than that is believed only when it comes twice.
            if readings.max() > command.no_echo == self._farthest_reading and not doubted:
                doubted = True
                raise console.Garbled("it has a range past no_echo")
            self._farthest_reading = max(self._farthest_reading, readings.max())
            return console.within_limits(ranges, sonar)

        return self._ask("scan", command.send, read, self.profile.body.scan_time, len(sonar))

    def _is_low(self, battery: Battery) -> bool:
        """Three times running, so that a lost digit or a passing sag ends no job."""
        return all(
            self._ask("battery", battery.send, lambda reply: console.read_numbers(reply, 1))[0]
            <= battery.low
            for _ in range(3)
        )

    def _counts(self, counters: Odometry) -> Vector:
        """Read until two readings agree: the wheels have stopped, and no digit is damaged."""
        last = np.full(2, np.nan)
        for _ in range(ASKING_TRIES):
            counts = self._ask(
                "odometry", counters.send, lambda reply: console.read_numbers(reply, 2), numbers=2
            )
            if (counts == last).all():
                return counts
            last = counts
        self._terminal.resynchronise()
        raise Fault(
            "wheels_turning",
            "The wheel counts keep changing after the prompt. The console must print its prompt "
            "only once a move is over.",
        )

    def _check_wheels(self, shares: Vector) -> None:
        self._stalls = self._stalls + 1 if shares.min() < STALLED_SHARE else 0
        if self._stalls >= 2:
            self._stalls = 0
            raise Fault(
                "wheel_stalled",
                f"Twice running a wheel fell short: the left made {shares[0]:.0%} of its way and "
                f"the right {shares[1]:.0%}. Free the wheels, and check commands.odometry and "
                "commands.turn.positive in the profile.",
            )


def _too_slow(line: str, keys: str) -> Fault:
    return Fault(
        "robot_slow",
        f"Commands such as {line!r} keep running past their time. Check that {keys} in the "
        "profile match the robot, and that nothing holds it up.",
    )
