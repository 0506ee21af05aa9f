"""Small moves in front of a wall, to test a profile's units, signs and stop against the sonar."""

import math
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress

import numpy as np

from cnmd.faults import Fault, Stopped
from cnmd.robot.dialect import METRES
from cnmd.robot.finding import Finding
from cnmd.robot.gains import RANGE_SLACK_M, Trial, mismatch, nearest_echo, turn_gain
from cnmd.robot.link import Link
from cnmd.space import Move, Vector

ROOM_M = 0.4
"""Free on all sides of the body, since the profile's idea of ahead is what is being tested."""
FACING = math.radians(35)
LONGEST_M = 0.25
SEEN_M = 0.07
"""A drive that the sonar measures to within about a tenth."""
TURNS = tuple(map(math.radians, (25, 45, -70)))
"""Unequal, so that no symmetry of the room explains them all."""
TOLERANCE = 0.2
WORST_MISMATCH = 0.53
STOP_TURN = math.radians(120)
SHORTEST_TIMED_S = 0.15
STOP_TURNS = 3


class Calibration:
    def __init__(
        self,
        link: Link,
        turned_left: Callable[[], bool | None] = lambda: None,
        wall: float | None = None,
    ) -> None:
        """`turned_left` asks a person about the last turn; `wall` is their tape's distance."""
        self._link, self._profile, self._sonar = link, link.profile, link.profile.ring
        self._turned_left, self._wall = turned_left, wall
        self._turn_rate = 0.0

    def run(self) -> Iterator[Finding]:
        """Findings up to the first failure: a profile known to be wrong makes no further move."""
        for check in self._placement, self._drive, self._turns, self._stop:
            for finding in check():
                yield finding
                if finding.ok is False:
                    return

    def _look(self) -> Vector:
        """The middle of three scans, which drops ghosts and lost echoes."""
        middle: Vector = np.sort([self._link.scan().ranges for _ in range(3)], axis=0)[1]
        return middle

    def _go(self, move: Move) -> Move:
        if not self._link.move(move).certain and move.turn:
            raise Fault(
                "robot_slow",
                "A turn ran past its time and was stopped. Check commands.turn.unit and "
                "body.turn_speed_deg in the profile.",
            )
        return self._profile.rounded(move)

    def _placement(self) -> Iterator[Finding]:
        ranges = self._look()
        if not np.isfinite(ranges).any():
            raise Fault("no_wall", "Nothing echoes. Face a wall, and check commands.scan.unit.")
        distance, bearing = nearest_echo(ranges, self._sonar)
        unit, key = self._profile.commands.scan.unit, "commands.scan.unit"
        if self._wall is None:
            detail = f"The nearest thing reads {distance:.2f} m; --wall checks that against a tape."
            yield Finding("scan unit", None, detail)
        elif abs(distance / self._wall - 1) > TOLERANCE:
            hint = _unit_hint(unit, self._wall / distance)
            detail = f"The wall at {self._wall:.2f} m reads {distance:.2f} m. {hint}"
            yield Finding("scan unit", False, detail, key)
        else:
            yield Finding("scan unit", True, f"The wall reads {distance:.2f} m, as measured.")
        least = self._profile.body.radius + ROOM_M
        if not least <= distance <= self._sonar.max_range - 2 * LONGEST_M:
            detail = (
                f"The nearest thing reads {distance:.2f} m from the robot's centre. Face a wall "
                f"about {least + 0.2:.1f} m away, with nothing nearer; if it is so, check {key}."
            )
            yield Finding("placement", False, detail)
        if abs(bearing) > FACING:
            detail = (
                f"The nearest thing is at {math.degrees(bearing):.0f} degrees. If that is the wall "
                "which the robot faces, subtract this from each bearing."
            )
            yield Finding("bearing ahead", False, detail, "sonar.bearings_deg")
        yield Finding("bearing ahead", True, "The wall that the robot faces is at bearing 0.")

    def _drive(self) -> Iterator[Finding]:
        """From the shortest drive up, so that a wrong unit shows before it does harm."""
        drive = self._profile.commands.drive
        metres = drive.least * math.ceil(min(METRES["mm"], drive.scale) / drive.least)
        while True:
            sent, went = self._back_and_forth(metres)
            if abs(went) >= 2 * SEEN_M or metres >= LONGEST_M:
                break
            metres = min(3 * sent, LONGEST_M, LONGEST_M * sent / max(abs(went), 1e-6))
            metres = min(max(metres, sent + drive.least), LONGEST_M)
        gain, said = went / sent, f"Sent back {sent:.3f} m, the robot went {went:.3f} m back."
        if abs(went) < SEEN_M / 2:
            detail = f"{said} The unit is smaller than {drive.unit}, or the wheels do not turn."
            yield Finding("drive", False, detail, "commands.drive.unit")
        elif gain < 0:
            detail = f"{said} Positive must drive ahead: change the command, or the motors' wiring."
            yield Finding("drive", False, detail, "commands.drive.send")
        elif abs(gain - 1) > TOLERANCE:
            detail = f"{said} {_unit_hint(drive.unit, gain)} That assumes a right scan unit."
            yield Finding("drive", False, detail, "commands.drive.unit")
        else:
            yield Finding("drive", True, said)

    def _back_and_forth(self, metres: float) -> tuple[float, float]:
        """How far back the robot was sent, and by how much the wall ahead drew away."""
        start = self._look()
        sent = -self._go(Move(forward=-metres)).forward
        far = self._look()
        self._go(Move(forward=metres))
        near = np.array([start, self._look()])
        ahead = np.where(np.abs(self._sonar.bearings) <= FACING, start, np.inf)
        wall = (ahead <= ahead.min() + RANGE_SLACK_M) & np.isfinite([ahead, far, near[1]]).all(0)
        if not wall.any():
            raise Fault("no_wall", "The wall ahead gave no echo. Face the robot squarely to it.")
        return sent, float(np.median(far[wall] - near[:, wall]))

    def _turns(self) -> Iterator[Finding]:
        trials, left, before = [], None, self._look()
        for index, angle in enumerate(TURNS):
            start = time.monotonic()
            move = self._go(Move(turn=angle))
            self._turn_rate = max(self._turn_rate, abs(angle) / (time.monotonic() - start))
            left = self._turned_left() if index == 0 else left
            trials.append(Trial(before, move, before := self._look()))
        gain, misfit = turn_gain(trials, self._sonar)
        other = "left" if self._profile.commands.turn.positive == "right" else "right"
        if left is False:
            detail = f"Sent left, the robot turned right: set it to {other}."
            yield Finding("turn sign", False, detail, "commands.turn.positive")
        if misfit > WORST_MISMATCH:
            detail = (
                "No turn explains how the scans changed. List the bearings in the order in which "
                "they are printed; if they are, check commands.turn.unit."
            )
            yield Finding("bearing order", False, detail, "sonar.bearings_deg")
        if abs(abs(gain) - 1) > TOLERANCE:
            detail = f"The robot turns {abs(gain):.2f} times as far as it is sent."
            yield Finding("turn unit", False, detail, "commands.turn.unit")
        yield Finding("turn unit", True, f"The robot turns {abs(gain):.2f} times what is sent.")
        if gain < 0 and left:
            detail = "The robot turns as sent but the scan goes the other way: negate each bearing."
            yield Finding("bearing order", False, detail, "sonar.bearings_deg")
        elif gain < 0:
            detail = (
                f"The scan turns against the command. If the first turn was to the right, set it "
                f"to {other}; if to the left, negate each of sonar.bearings_deg instead."
            )
            yield Finding("turn sign", False, detail, "commands.turn.positive")
        yield Finding("bearing order", True, "The scan turns with the robot.")
        unseen = "Nobody said which way it turned; were sign and bearings both wrong, maps mirror."
        yield Finding("turn sign", left, "Left is left." if left else unseen)

    def _stop(self) -> Iterator[Finding]:
        """Only a turn that is seen to begin and to fall short proves the stop. A busy computer
        can interrupt too early or too late, so anything else is tried again."""
        seconds = STOP_TURN / self._turn_rate
        if seconds < SHORTEST_TIMED_S:
            yield Finding("stop", None, "The robot's turns are over too soon to interrupt one.")
            return
        said, most = "Interrupted a quarter of the way through a turn, the robot made", 0.0
        for _ in range(STOP_TURNS):
            share = self._interrupted_share(seconds)
            if 0.08 < share < 0.8:
                yield Finding("stop", True, f"{said} {share:.0%} of it.")
                return
            most = max(most, share)
        if most < 0.8:
            yield Finding("stop", None, "Each turn was interrupted before it had begun.")
        else:
            remedy = "Check console.interrupt, and give a command that stops the motors."
            yield Finding("stop", False, f"{said} {most:.0%} of it. {remedy}", "commands.stop")

    def _interrupted_share(self, seconds: float) -> float:
        """Interrupt a turn early, wait as long as all of it would take, and see how far it got."""
        before, move = self._look(), Move(turn=STOP_TURN)
        timer = threading.Timer(seconds / 4, self._link.interrupt)
        timer.start()
        try:
            with suppress(Stopped):
                self._link.move(move)
        finally:
            timer.cancel()
            timer.join()
        self._link.halt()
        self._link.wait(1.2 * seconds)
        shares = np.linspace(0, 1.1, 23)
        costs = mismatch(Trial(before, move, self._look()), shares, self._sonar)
        return float(shares[costs.argmin()])


def _unit_hint(unit: str, gain: float) -> str:
    """Names the unit that is `gain` times `unit`, if there is one."""
    for name, metres in METRES.items():
        if abs(METRES[unit] * gain / metres - 1) < 1.5 * TOLERANCE and name != unit:
            return f"The unit seems to be {name}, not {unit}."
    return f"No other unit explains that; the unit seems to be {gain:.2f} {unit}."
