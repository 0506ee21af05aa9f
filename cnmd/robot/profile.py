"""A robot as data: what to type at its console, where its sonars point and how big it is."""

import math
import re
from functools import cached_property
from pathlib import Path
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import AfterValidator, Field, model_validator

from cnmd.faults import BadInput
from cnmd.files.document import Document, read_document
from cnmd.sonar import Sonar
from cnmd.space import Move, wrap

METRES = {"inch": 0.0254, "cm": 0.01, "mm": 0.001, "m": 1.0}
RADIANS = {"degree": math.pi / 180, "radian": 1.0}
MOST_SONARS = 360

# A wheel carries hardware/profiles inside the package; a checkout has it at the top.
_PACKAGED = Path(__file__).with_name("profiles")
SHIPPED = _PACKAGED if _PACKAGED.is_dir() else Path(__file__).parents[2] / "hardware" / "profiles"


def _one_line(text: str) -> str:
    if not (text.strip() and text.isascii() and text.isprintable()):
        raise ValueError("write one line of printable ASCII; console.newline is added to it")
    return text.strip()


def _bytes(text: str) -> str:
    if any(ord(character) > 0xFF for character in text):
        raise ValueError("each character is sent as one byte, so use none past \\xff")
    return text


def _keys(text: str) -> str:
    if re.search(r"\\(r|n|x[0-9a-fA-F]{2})", text):
        raise ValueError('put it in double quotes, as in "\\r": only there is \\ an escape')
    return _bytes(text)


def _visible(text: str) -> str:
    if not text.strip():
        raise ValueError("give the text that the console prints when a command has finished")
    return _bytes(text)


def _pattern(text: str) -> str:
    try:
        if re.search(text, ""):
            raise ValueError("this pattern matches every reply; give a word that only errors have")
    except re.error as error:
        raise ValueError(f"this is not a regular expression ({error})") from None
    return text


def _holding(slot: str) -> AfterValidator:
    def check(text: str) -> str:
        if slot not in text:
            raise ValueError(f"mark with {slot} where the {slot[1:-1]} goes")
        return text

    return AfterValidator(check)


Line = Annotated[str, Field(max_length=250), AfterValidator(_one_line)]
Keys = Annotated[str, Field(max_length=16), AfterValidator(_keys)]
Positive = Annotated[float, Field(gt=0)]
Metres = Annotated[float, Field(gt=0, le=100)]
Offset = Annotated[float, Field(ge=-2, le=2)]
LengthUnit = Literal["inch", "cm", "mm", "m"]


class Serial(Document):
    baud: int = Field(default=9600, ge=50, le=4_000_000)


class Console(Document):
    newline: Annotated[Keys, Field(min_length=1)] = "\r"
    prompt: Annotated[str, Field(max_length=80), AfterValidator(_visible)]
    echo: bool = True
    cancel: Keys | None = "\x15"
    interrupt: Keys | None = "\x03"
    error: Annotated[str, Field(max_length=250), AfterValidator(_pattern)] | None = "(?i)error"

    @model_validator(mode="after")
    def _can_take_back(self) -> Self:
        if not (self.cancel or self.interrupt):
            raise ValueError("give cancel or interrupt, or a half-typed move cannot be taken back")
        return self


class Command(Document):
    send: Line


class Motor(Document):
    """A command that takes an amount of motion."""

    send: Annotated[Line, _holding("{value}")]
    decimals: int = Field(0, ge=0, le=6)

    @property
    def scale(self) -> float:
        """Metres ahead, or radians to the left, for a value of one."""
        raise NotImplementedError

    @property
    def least(self) -> float:
        """The smallest amount that can be written."""
        return abs(self.scale) / 10.0**self.decimals

    def line(self, amount: float) -> str:
        return self.send.replace("{value}", f"{amount / self.scale:.{self.decimals}f}")


class Drive(Motor):
    unit: LengthUnit

    @property
    def scale(self) -> float:
        return METRES[self.unit]

    def rounded(self, metres: float) -> float:
        """Towards zero, since the guard has cleared no more than was asked for."""
        return math.trunc(round(metres / self.least, 6)) * self.least

    @model_validator(mode="after")
    def _fine_enough(self) -> Self:
        if self.least > 0.1:
            raise ValueError("the shortest drive would be over 0.1 m; raise decimals")
        return self


class Turn(Motor):
    unit: Literal["degree", "radian"] = "degree"
    positive: Literal["left", "right"]

    @property
    def scale(self) -> float:
        return RADIANS[self.unit] * (1 if self.positive == "left" else -1)

    def rounded(self, radians: float) -> float:
        return round(radians / self.least) * self.least

    @model_validator(mode="after")
    def _fine_enough(self) -> Self:
        if self.unit == "radian" and self.decimals == 0:
            raise ValueError("the smallest turn would be 57 degrees; raise decimals")
        return self


class Ranging(Command):
    unit: LengthUnit
    no_echo: Positive

    @property
    def scale(self) -> float:
        return METRES[self.unit]


class Odometry(Command):
    """Prints the running counts of the left and the right wheel."""

    counts_per_metre: Positive
    wheel_base: Metres
    wrap: int | None = Field(None, gt=1, le=2**64)
    """The number of values that a counter has, if it rolls over."""


class Battery(Command):
    low: Positive


class Speak(Document):
    send: Annotated[Line, _holding("{text}")]


class Commands(Document):
    drive: Drive
    turn: Turn
    scan: Ranging
    stop: Command | None = None
    bumper: Command | None = None
    low_sonar: Ranging | None = None
    odometry: Odometry | None = None
    battery: Battery | None = None
    speak: Speak | None = None

    @model_validator(mode="after")
    def _counters_outlast_a_move(self) -> Self:
        if self.odometry and self.odometry.wrap:
            longest = max(1.0, math.pi * self.odometry.wheel_base)
            if self.odometry.wrap < 2 * longest * self.odometry.counts_per_metre:
                raise ValueError(
                    "odometry.wrap is so small that one move could roll a counter over"
                )
        return self


class Sonars(Document):
    bearings_deg: list[Annotated[float, Field(ge=-720, le=720)]] = Field(
        min_length=1, max_length=MOST_SONARS
    )
    min_range: float = Field(ge=0)
    max_range: Metres
    cone_deg: float = Field(gt=0, le=120)
    mounts: list[tuple[Offset, Offset]] | None = None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.min_range >= self.max_range:
            raise ValueError("min_range must be less than max_range; both are in metres")
        if self.mounts is not None and len(self.mounts) != len(self.bearings_deg):
            raise ValueError(
                f"there are {len(self.mounts)} mounts for {len(self.bearings_deg)} bearings; "
                "give one [x, y] for each"
            )
        return self

    @cached_property
    def ring(self) -> Sonar:
        bearings = wrap(np.radians(self.bearings_deg))
        places = np.array(self.mounts) if self.mounts else np.zeros((len(bearings), 2))
        mounts = np.column_stack([places, bearings])
        return Sonar(mounts, math.radians(self.cone_deg), self.min_range, self.max_range)


class Body(Document):
    radius: float = Field(gt=0, le=2)
    speed: float = Field(default=0.3, ge=0.001)
    turn_speed_deg: float = Field(default=45.0, ge=0.1)
    scan_time: float = Field(default=2.5, ge=0, le=600)
    width: Metres | None = None
    length: Metres | None = None

    @model_validator(mode="after")
    def _reaches_the_corners(self) -> Self:
        if (self.width is None) != (self.length is None):
            raise ValueError("give both width and length, or neither for a round body")
        corner = math.hypot(self.width or 0, self.length or 0) / 2
        if corner > self.radius + 1e-3:
            raise ValueError(
                f"radius must reach the corners, {corner:.3f} m away; "
                "for a round body, remove width and length"
            )
        return self

    def duration(self, move: Move) -> float:
        return math.degrees(abs(move.turn)) / self.turn_speed_deg + abs(move.forward) / self.speed


class Profile(Document):
    serial: Serial = Serial()
    console: Console
    commands: Commands
    sonar: Sonars
    body: Body

    @property
    def ring(self) -> Sonar:
        return self.sonar.ring

    def rounded(self, move: Move) -> Move:
        """The move as it would be sent."""
        turn, drive = self.commands.turn, self.commands.drive
        return Move(turn.rounded(move.turn), drive.rounded(move.forward))


class _SonarOnly(Document):
    """A profile as far as a recording needs it."""

    sonar: Sonars
    serial: object = None
    console: object = None
    commands: object = None
    body: object = None


def shipped_profiles() -> dict[str, Path]:
    return {path.stem: path for path in sorted(SHIPPED.glob("*.yaml"))}


def profile_path(name_or_path: str | Path) -> Path:
    shipped = shipped_profiles()
    path = shipped.get(str(name_or_path), Path(name_or_path))
    if not path.suffix and not path.exists():
        raise BadInput(
            f"There is no robot profile {str(name_or_path)!r}. "
            f"Give the path of a file, or one of: {', '.join(shipped)}."
        )
    return path


def load_profile(name_or_path: str | Path) -> Profile:
    return read_document(profile_path(name_or_path), Profile)


def load_sonar(name_or_path: str | Path) -> Sonar:
    return read_document(profile_path(name_or_path), _SonarOnly).sonar.ring
