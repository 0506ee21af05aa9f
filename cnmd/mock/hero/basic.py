"""Runs a line of the Hero's BASIC. It yields text to print, and the seconds that things take."""

import operator
from collections import deque
from collections.abc import Callable, Generator, Iterator

from cnmd.mock.hero.machine import HEAD_PORT, LEFT, RIGHT, TICK_S, Machine
from cnmd.mock.hero.syntax import FUNCTIONS, Expression, Statement, parse

STATEMENT_S = 0.002
WHEEL_QUERY_S = 0.012
SPEECH_S = 0.08
"""For each character. These three times are guesses."""
LARGEST = 1e38
BUSY_PORTS = {0x31: LEFT, 0x33: RIGHT}
MOVED = {"BASE": (LEFT, RIGHT), "LFT": (LEFT,), "RHT": (RIGHT,)}
OPERATORS: dict[str, Callable[[float, float], float]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "<": lambda left, right: -(left < right),
    ">": lambda left, right: -(left > right),
    "=": lambda left, right: -(left == right),
    "OR": lambda left, right: int(left) | int(right),
}

Events = Iterator[str | float]
Value = Generator[float, None, float]


class BasicError(Exception):
    """Its text is the ROM's two letters for it."""


class Basic:
    def __init__(self, machine: Machine) -> None:
        self.machine = machine
        self.program: dict[int, str] = {}
        """The owner's numbered lines. They are kept, but never run."""
        self.spoken: deque[str] = deque(maxlen=100)
        self.variables: dict[str, float] = {}
        self.width = 80
        self._column = 0
        self._scanned = False

    def run(self, line: str) -> Events:
        statements, index = parse(line), 0
        loops: list[tuple[str, float, float, int]] = []
        self._column, self._scanned = 0, False
        while index < len(statements):
            statement, index = statements[index], index + 1
            yield STATEMENT_S
            values = []
            for expression in statement.values:
                values.append((yield from self._value(expression)))
                if statement.keyword == "PRINT":
                    yield self._printed(values[-1])
            if statement.keyword in ("LET", "FOR"):
                self.variables[statement.text] = values[0]
                if statement.keyword == "FOR":
                    loops.append((statement.text, values[1], values[2], index))
            elif statement.keyword == "NEXT" and loops:
                name, end, step, start = loops[-1]
                self.variables[name] += step
                if (end - self.variables[name]) * step >= 0:
                    index = start
                else:
                    loops.pop()
            else:
                yield from self._act(statement, values)

    def _act(self, statement: Statement, values: list[float]) -> Events:
        match statement.keyword:
            case "PRINT":
                if not statement.text:
                    self._column = 0
                    yield "\r\n"
            case "BASE" | "LFT" | "RHT":
                yield from self._move(statement, *values)
            case "DELAY":
                yield max(0.0, sum(map(operator.mul, values, (60, 1, 0.01))))
            case "OUT":
                if values[0] == HEAD_PORT:
                    self.machine.head.order(int(values[1]))
            case "WIDTH":
                self.width = int(values[0])
            case "SAY":
                self.spoken.append(statement.text)
                yield SPEECH_S * len(statement.text)
            case "NEW":
                self.program.clear()
            case _:
                raise BasicError("SN")

    def _move(self, statement: Statement, inches: float, speed: float = 2) -> Events:
        if not 0 <= speed < 8 or abs(inches) > 3276.7:
            raise BasicError("OV")
        wheels, moved = self.machine.wheels, MOVED[statement.keyword]
        for wheel in moved:
            wheels.start(wheel, inches, int(speed))
        while statement.text and any(map(wheels.busy, moved)):
            yield TICK_S

    def _value(self, expression: Expression) -> Value:
        stack: list[float] = []
        for item in expression:
            if not isinstance(item, str):
                stack.append(item)
            elif item in OPERATORS:
                right = stack.pop()
                if item == "/" and not right:
                    raise BasicError("OV")
                stack.append(OPERATORS[item](stack.pop(), right))
            elif item in FUNCTIONS:
                stack.append((yield from self._call(item, stack.pop())))
            else:
                stack.append(self._named(item))
            if abs(stack[-1]) > LARGEST:
                raise BasicError("OV")
        return stack[0]

    def _named(self, name: str) -> float:
        world = self.machine.world
        if name == "SONARB":
            return self.machine.head.in_inches(world.low_range())
        return round(100 * world.battery) if name == "BATTERY" else self.variables.get(name, 0.0)

    def _call(self, name: str, argument: float) -> Value:
        machine = self.machine
        if name == "ABS":
            return abs(argument)
        if name == "SONAR":
            machine.world.scans += not self._scanned
            self._scanned = True
            return machine.head.range(argument)
        if name == "LIGHT":
            turning = machine.head.turning
            yield machine.head.until(argument) if turning else machine.build.light_patience
            return machine.build.light if turning and machine.head.turning else 0
        yield WHEEL_QUERY_S
        if name == "MPOS":
            return int(round(10 * machine.wheels.travel[int(argument)], 4)) / 10
        wheel = BUSY_PORTS.get(int(argument))
        return 0x80 * (wheel is not None and machine.wheels.busy(wheel))

    def _printed(self, value: float) -> str:
        digits = f"{abs(value):.6G}".lstrip("0") or "0"
        text = f"{'-' if value < 0 else ' '}{digits} "
        wraps = self._column + len(text) > self.width and self.width != 255
        self._column = len(text) + (0 if wraps else self._column)
        return "\r\n" * wraps + text
