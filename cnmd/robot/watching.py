"""Moves at a console whose prompt returns while the wheels turn, so that they can be watched."""

from enum import Enum, auto

import numpy as np

from cnmd.robot import odometry
from cnmd.robot.dialect import Travel
from cnmd.robot.dialogue import Dialogue
from cnmd.robot.motors import STALLED_SHARE, Motors, Outcome, close, implausible
from cnmd.robot.protocol import Motion
from cnmd.space import Move, Vector

KEY = "commands.travel.send"
EXACT_M = 0.004
"""A wheel within this of its goal has arrived, and the reading needs no second asking."""
TELLING_M = 0.01
"""In a shorter move, one wheel's lag proves no stall."""


class End(Enum):
    FINISHED = auto()
    APART = auto()
    OVERDUE = auto()
    BROKEN_OFF = auto()
    """Trouble on the line has halted the wheels."""


class Gauge:
    """How far each wheel has rolled in this move, from counts of unknown sign and origin.

    Each wheel goes the way that it was sent, so the sign is not needed. Whether the counts restart
    with each move or run on is settled by the first finished move that only one of these explains.
    """

    def __init__(self, metres_per_count: float) -> None:
        self.restarts: bool | None = None
        self.origin = np.zeros(2)
        """The counts before this move. Not needed once they are known to restart."""
        self._scale = metres_per_count

    def rolled(self, counts: Vector, way: float, finished: bool = False) -> Vector:
        """Metres, in a move that asks `way` of each wheel."""

        def oddness(wheels: Vector) -> float:
            beyond = wheels.max() - way
            return float(np.ptp(wheels) + (abs(beyond) if finished else max(beyond, 0)))

        anew, onward = self._accounts(counts)
        restarts = self.restarts
        if restarts is None:
            restarts = oddness(anew) < oddness(onward) + EXACT_M
        return anew if restarts else onward

    def settle(self, counts: Vector, way: float) -> None:
        anew, onward = (close(each, np.full(2, way)) for each in self._accounts(counts))
        if self.restarts is None and anew != onward:
            self.restarts = anew

    def ambiguous(self, counts: Vector) -> bool:
        return self.restarts is None and not close(*self._accounts(counts))

    def _accounts(self, counts: Vector) -> tuple[Vector, Vector]:
        return np.abs(counts) * self._scale, np.abs(counts - self.origin) * self._scale


class WatchedMotors(Motors):
    def __init__(self, dialogue: Dialogue, travel: Travel) -> None:
        super().__init__(dialogue)
        commands = self._profile.commands
        self.gauge = Gauge(abs(commands.drive.scale))
        self._travel = travel
        self._apart_m = travel.apart * abs(commands.drive.scale)
        self._wheel_base = commands.turn.wheel_base or 0.0

    def _run(self, part: Move) -> Outcome:
        terminal, (name, motor) = self._terminal, self._motor(part)
        way = abs(odometry.needed(part, self._wheel_base)[0])
        if not self.gauge.restarts:
            self.gauge.origin = self._steady()
        start, seconds = motor.line(part.turn or part.forward), self._profile.body.duration(part)
        line = self._profile.console.joined(start, motor.watch) or start
        deadline, banners = terminal.port.listened + terminal.allowance(seconds), terminal.banners
        reply = terminal.run(line, seconds)
        counts = np.zeros(2)
        if self._accepted(name, line, reply):
            end, counts = self._follow(part, way, deadline, watched=line != start)
        elif reply is None and terminal.entered and line != start:
            end = End.OVERDUE if terminal.port.listened > deadline else End.BROKEN_OFF
        else:
            # The counts may still be those of the move before.
            return self._give_up(part, line, reply)
        if end is not End.FINISHED:
            counts = self._stopped_counts(counts)
        if terminal.banners != banners:
            return Outcome.unknown(part)
        return self._judge(part, end, counts)

    def _follow(self, part: Move, way: float, deadline: float, watched: bool) -> tuple[End, Vector]:
        """Until the move ends, or must be ended. Also returns the last counts."""
        terminal, (name, motor) = self._terminal, self._motor(part)
        breaks, counts, doubted = terminal.breaks, np.zeros(2), np.full(2, np.nan)
        while terminal.port.listened <= deadline:
            if motor.watch and not watched:
                reply = terminal.run(motor.watch, self._profile.body.duration(part))
                if reply is None or self._dialogue.refused(f"{name}.watch", motor.watch, reply):
                    break
            status, counts = np.split(self._dialogue.numbers(KEY, self._travel.send, 4), 2)
            if terminal.breaks != breaks:
                return End.BROKEN_OFF, counts
            watched = finished = bool((status < self._travel.busy).all())
            rolled = self.gauge.rolled(counts, way, finished)
            if not finished and np.ptp(rolled) > self._apart_m:
                return End.APART, counts
            if finished and (np.abs(rolled - way).max() < EXACT_M or (counts == doubted).all()):
                return End.FINISHED, counts
            doubted = counts if finished else np.full(2, np.nan)
        overdue = terminal.port.listened > deadline and terminal.breaks == breaks
        return End.OVERDUE if overdue else End.BROKEN_OFF, counts

    def _stopped_counts(self, counts: Vector) -> Vector:
        """Stop the wheels. Either way of stopping may clear the counts, so read after each."""
        self._terminal.break_off()
        interrupted = self._dialogue.numbers(KEY, self._travel.send, 4)[2:]
        self._terminal.resynchronise()
        return next((each for each in (self._steady(), interrupted) if each.any()), counts)

    def _steady(self) -> Vector:
        return self._dialogue.steady(KEY, self._travel.send, 4)[2:]

    def _judge(self, part: Move, end: End, counts: Vector) -> Outcome:
        needed = odometry.needed(part, self._wheel_base)
        way, finished = abs(needed[0]), end is End.FINISHED
        if finished:
            self.gauge.settle(counts, way)
        rolled = self.gauge.rolled(counts, way, finished)
        wheels = rolled * np.sign(needed)
        if implausible(wheels, needed):
            return Outcome.unknown(part)
        if end is End.APART and np.ptp(rolled) <= self._apart_m:
            end = End.BROKEN_OFF  # By a damaged digit.
        arrived = close(wheels, needed) if finished else bool(rolled.min() > way - EXACT_M)
        held = not arrived and end is not End.BROKEN_OFF and bool(rolled.min() < way)
        # Wheels that roll and then stop together have met something, and may yet back away.
        dead = rolled.min() < max(STALLED_SHARE * rolled.max(), EXACT_M) and way > TELLING_M
        sure = held and bool(dead or np.ptp(rolled) > self._apart_m)
        keys = "body.speed and body.turn_speed_deg" if end is End.OVERDUE else "commands.travel"
        self._note_stall(held, rolled / way, keys, sure)
        if not finished and (self.gauge.ambiguous(counts) or not counts.any()):
            return Outcome.unknown(part)._replace(held=held)
        return Outcome(Motion(odometry.arc(wheels, self._wheel_base)), arrived, held)
