"""The Hero's line editor, and the pace at which its lines run. It is told the time."""

import math
import re
from collections import deque
from collections.abc import Callable

from cnmd.mock.hero.basic import Basic, BasicError, Events
from cnmd.mock.hero.machine import TICK_S, Build, Machine
from cnmd.mock.world import World

BANNER = "\r\nHERO-2000 Basic\r\n\n18453 Bytes free\r\n"
PROMPT = "\r\nOK\r\n"
LONGEST_LINE = 80
INTERRUPT, RESUME, PAUSE, CANCEL = "\x03\x11\x13\x15"
MOST_KEPT = 4096
"""Characters typed ahead, or held back by Ctrl-S."""
EVENTS_AT_ONCE = 2000
"""Then the line is listened to again, so that Ctrl-C can end an endless loop."""
EVENTS_UNPACED = 50_000
UNWATCHED_S = 1.0
"""Unpaced, robot time passes only with what is typed, unless nothing is for this long."""


class HeroConsole:
    def __init__(self, world: World, build: Build, baud: int, pace: float) -> None:
        """`pace` is the wall seconds that a robot's second takes. At 0 it is unpaced."""
        self.ran: deque[str] = deque(maxlen=1000)
        """The last lines that were entered to be run."""
        self.on_line: Callable[[str], object] = lambda line: None
        self.interrupts = 0
        self.delay = 0.0
        self.machine = Machine(world, build)
        self.firmware = Basic(self.machine)
        self._pace, self._byte_s = pace, 10 / baud
        self._line = self._ahead = self._output = ""
        self._paused = False
        self._running: Events | None = None
        self._events = 0
        self._reply = ""
        """Held back by `delay`."""
        self._ended: float | None = None
        self._wait = 0.0
        """Robot seconds until the running line goes on."""
        self._credit = 0.0
        """Robot seconds by which the wall clock is ahead."""
        self._now: float | None = None
        self._typed_at = 0.0

    @property
    def moving(self) -> bool:
        return self.machine.wheels.turning

    @property
    def due(self) -> float:
        """When `advance` next has something to do."""
        now, pace = self._now or 0.0, self._present_pace()
        dues = [math.inf if self._ended is None else self._ended + self.delay]
        if self._running:
            dues.append(now + (self._wait - self._credit) * pace)
        if self.moving:
            dues.append(now + TICK_S * pace if pace else self._typed_at + UNWATCHED_S)
        return min(dues)

    def boot(self, now: float) -> str:
        self.advance(now)
        self._drop_all()
        self.machine.head.order(0)
        self.machine.wheels.travel = [0.0, 0.0]
        self.firmware.variables, self.firmware.width = {}, 80
        self._paused, self._output = False, ""
        return BANNER + PROMPT

    def advance(self, now: float) -> str:
        pace, elapsed = self._present_pace(), 0.0 if self._now is None else now - self._now
        self._now, self._credit = now, self._credit + elapsed / pace if pace else 0.0
        self._go_on(now)
        if not self._running and self._credit > 0:
            self.machine.run(self._credit, working=False)
            self._credit = 0.0
        if not self._running and now >= self._typed_at + UNWATCHED_S:
            while self.moving and not self._present_pace():
                self.machine.run(TICK_S)
        if self._ended is not None and now >= self._ended + self.delay:
            self._output += self._reply
            ahead, self._ahead, self._reply, self._ended = self._ahead, "", "", None
            return self.feed(ahead, now)
        return self._spoken()

    def feed(self, keys: str, now: float) -> str:
        said = ""
        for key in keys:
            self._typed_at = now
            self._key(key)
            if key == "\r":
                said += self.advance(now)
        return said + self._spoken()

    def _present_pace(self) -> float:
        """What may never end runs in real time, which costs little and keeps the clock true."""
        endless = self.machine.wheels.held or (self._running and self._events > EVENTS_UNPACED)
        return self._pace or float(bool(endless))

    def _spoken(self) -> str:
        if self._paused:
            self._output = self._output[:MOST_KEPT]
            return ""
        text, self._output = self._output, ""
        return text

    def _key(self, key: str) -> None:
        if key in (PAUSE, RESUME):
            self._paused = key == PAUSE
        elif key == INTERRUPT:
            self.interrupts += 1
            self._drop_all()
            self._output += "^C" + PROMPT
        elif self._running or self._ended is not None:
            self._ahead = (self._ahead + key)[:MOST_KEPT]
        else:
            self.machine.run(self._byte_s)
            self._credit -= self._byte_s
            self._output += self._edit(key)

    def _edit(self, key: str) -> str:
        """Returns the echo."""
        if key == CANCEL:
            self._line = ""
            return "^U\r\n"
        if key == "\r":
            line, self._line = self._line, ""
            self._enter(line)
            return "\r\n"
        if key in "\b\x7f":
            erased, self._line = self._line[-1:], self._line[:-1]
            return "\b \b" * len(erased)
        if not " " <= key <= "~":
            return ""
        if len(self._line) == LONGEST_LINE:
            return "\a"
        self._line += key
        return key

    def _enter(self, line: str) -> None:
        if numbered := re.match(r" *([0-9]+)(.*)", line):
            self.firmware.program[int(numbered[1])] = numbered[2].strip()
        elif line.strip():
            self.ran.append(line)
            self.on_line(line)
            self._running, self._events, self._wait = self._answer(line), 0, 0.0

    def _answer(self, line: str) -> Events:
        try:
            yield from self.firmware.run(line)
        except BasicError as error:
            yield f"\r\n{error} ERROR: {line}"
        yield PROMPT

    def _go_on(self, now: float) -> None:
        for _ in range(EVENTS_AT_ONCE):
            if not self._running:
                return
            paced = self._present_pace()
            seconds = min(self._wait, max(self._credit, 0.0)) if paced else self._wait
            if self.moving:
                seconds = min(seconds, TICK_S)
            self.machine.run(seconds)
            self._credit -= seconds if paced else 0.0
            self._wait -= seconds
            if self._wait <= 0:
                self._next_event(self._running, now)
            elif not seconds:
                return

    def _next_event(self, running: Events, now: float) -> None:
        self._events += 1
        event = next(running, None)
        if event is None:
            self._running, self._ended = None, now
        elif isinstance(event, str):
            self._wait = len(event) * self._byte_s
            if self.delay or event is PROMPT:
                self._reply += event
            else:
                self._output += event
        else:
            self._wait = event

    def _drop_all(self) -> None:
        self.machine.wheels.halt()
        self._running = self._ended = None
        self._line = self._ahead = self._reply = ""
