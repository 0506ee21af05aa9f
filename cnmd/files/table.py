"""CSV recordings, as programs write them and as spreadsheets save them."""

import csv
import math
import re
from array import array
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

import numpy as np

from cnmd.faults import BadInput
from cnmd.files.agreement import in_degrees
from cnmd.files.jumps import refuse_strays
from cnmd.files.lines import Lines
from cnmd.files.scans import Recording, check_size
from cnmd.sonar import Sonar
from cnmd.space import Vector

POSE_COLUMNS = ["t", "x", "y", "heading"]
MAX_LINES_ABOVE_HEADER = 100
MAX_COORDINATE = 1e7
"""Metres: room for UTM coordinates."""

_RANGE_COLUMN = re.compile(r"r\d+")
_COMMENT = re.compile(r"#(?!(N/A|[A-Z][A-Z/0]+[!?])\"?([,;\t]|\s*$))")
"""But not a spreadsheet's #N/A or #DIV/0!, which would pass for no echo or hide its row."""
_NO_ECHO = {"", "null", "none", "far"}


def header(count: int) -> list[str]:
    return POSE_COLUMNS + [f"r{index}" for index in range(count)]


def read_table(text: Lines, sonar: Sonar | None, may_be_cut: bool) -> Recording:
    """If it `may_be_cut`, as by a power cut, half a row at its end is left out."""
    path, lines = text.path, iter(text)
    notes: list[str] = []
    header_line, delimiter, names = _find_header(lines, path)
    if sonar is None:
        raise BadInput(f"{path}: a CSV does not say where its sonars point. Give --profile.")
    wanted = header(len(sonar))
    where = f"{path}, line {header_line}"
    columns = _columns(names, wanted, where)
    check_size(path, text.count - header_line, len(sonar))
    if may_be_cut:
        lines = _whole(lines, delimiter, len(names), notes)
    values, numbers = array("d"), array("l")
    marks: dict[str, int] = {}
    for number, row in _rows(lines, delimiter, header_line, path):
        if len(row) < len(names) or "".join(row[len(names) :]).strip():
            raise BadInput(
                f"{path}, line {number}: {len(row)} values under {len(names)} columns. Give one "
                "range a bearing, empty for no echo; decimal commas need semicolons between."
            )
        cells = [row[column] for column in columns]
        joined = "|".join(cells)
        for mark in ".,":
            if mark in joined:
                marks.setdefault(mark, number)
        if len(marks) > 1:
            raise BadInput(
                f"{path}, line {number}: numbers have both points (line {marks['.']}) and commas "
                f"(line {marks[',']}), so either may mark thousands. Use one, for decimals only."
            )
        if "," in marks:
            cells = [cell.replace(",", ".") for cell in cells]
        try:
            values.extend([float(cell) if cell else math.inf for cell in cells])
        except ValueError:
            values.extend(
                _number(cell, f"{path}, line {number}, column {name}")
                for cell, name in zip(cells, wanted, strict=True)
            )
        numbers.append(number)
    if not numbers:
        raise BadInput(f"{where}: no scans follow the header. Give a row a scan.")
    table = np.frombuffer(values).reshape(len(numbers), -1)
    _check(table, numbers, sonar, path)
    _check_headings(table[:, 1:4], numbers, path)
    refuse_strays(table[:, 1:4], lambda row: f"{path}, line {numbers[row]}")
    ranges = np.where(table[:, 4:] < sonar.max_range, table[:, 4:], math.inf)
    times, poses = table[:, 0].copy(), table[:, 1:4].copy()
    return Recording(times, poses, ranges, sonar, tuple(notes), uncut=table[:, 4:])


def _whole(lines: Iterator[str], delimiter: str, columns: int, notes: list[str]) -> Iterator[str]:
    for line in lines:
        if line.endswith("\n") or (line.count(delimiter) + 1 >= columns and "\0" not in line):
            yield line
        elif line.strip():
            notes.append("Its last row is cut short, and left out.")


def _find_header(lines: Iterator[str], path: Path) -> tuple[int, str, list[str]]:
    """Pass over titles and comments. The header also shows which separator is in use."""
    for number, line in enumerate(islice(lines, MAX_LINES_ABOVE_HEADER), 1):
        for delimiter in ",;\t|":
            cells = next(csv.reader([line[:10_000]], delimiter=delimiter, skipinitialspace=True))
            names = [cell.strip("# \t\xa0").lower() for cell in cells]
            if len({*names} & {*POSE_COLUMNS, "r0"}) >= 3:
                while not names[-1]:
                    names.pop()
                return number, delimiter, names
    raise BadInput(
        f"{path}, line 1: not a recording. A CSV starts with the header t,x,y,heading,r0,r1,...; "
        "a CARMEN log has FLASER or ROBOTLASER1 lines; a ROS bag ends in .bag."
    )


def _columns(names: list[str], wanted: list[str], where: str) -> list[int]:
    count = sum(1 for name in names if _RANGE_COLUMN.fullmatch(name))
    if count != len(wanted) - len(POSE_COLUMNS):
        raise BadInput(
            f"{where}: {count} range columns (r0, r1, ...), but the profile has "
            f"{len(wanted) - len(POSE_COLUMNS)} bearings. Give the --profile of the robot that "
            "made the recording."
        )
    for name in wanted:
        if names.count(name) != 1:
            raise BadInput(
                f"{where}: the column {name!r} is {'repeated' if name in names else 'missing'}. "
                "The header is t,x,y,heading,r0,r1,..., in seconds, metres and radians."
            )
    return [names.index(name) for name in wanted]


def _rows(
    lines: Iterator[str], delimiter: str, above: int, path: Path
) -> Iterator[tuple[int, list[str]]]:
    # A comment is blanked unparsed, since it may hold a lone quote.
    uncommented = ("" if _COMMENT.match(line.lstrip(' "')) else line for line in lines)
    reader = csv.reader(uncommented, delimiter=delimiter, skipinitialspace=True)
    try:
        for row in reader:
            if any(map(str.strip, row)):
                yield above + reader.line_num, row
    except csv.Error as error:
        line = above + reader.line_num
        raise BadInput(f"{path}, line {line}: {error}. Look for an unclosed quote.") from error


def _number(cell: str, where: str) -> float:
    plain = _COMMENT.split(cell)[0].strip().replace("\N{MINUS SIGN}", "-")
    try:
        return math.inf if plain.lower() in _NO_ECHO else float(plain)
    except ValueError:
        raise BadInput(
            f"{where}: {cell[:40]!r} is not a number. Give seconds, metres and radians, "
            "without units, and leave a range empty for no echo."
        ) from None


def _check(table: Vector, numbers: Sequence[int], sonar: Sonar, path: Path) -> None:
    ranges = table[:, 4:]
    good = np.column_stack(
        [np.isfinite(table[:, 0]), abs(table[:, 1:4]) <= MAX_COORDINATE, ranges >= 0]
    )
    if not good.all():
        row, column = np.argwhere(~good)[0]
        where = f"{path}, line {numbers[row]}, column {header(len(sonar))[column]}"
        if column < len(POSE_COLUMNS):
            raise BadInput(f"{where}: empty, NaN or too large. Give a number, or remove the row.")
        raise BadInput(
            f"{where}: {table[row, column]:g} is not a range. Give metres, or nothing for no echo."
        )
    echoes = ranges[np.isfinite(ranges)]
    if len(echoes) and np.quantile(echoes, 0.05) > sonar.max_range:
        raise BadInput(
            f"{path}, line {numbers[0]}: nearly all ranges are past the sonar's reach of "
            f"{sonar.max_range:g} m. Give them in metres, not feet or centimetres."
        )


def _check_headings(poses: Vector, numbers: Sequence[int], path: Path) -> None:
    if in_degrees(poses):
        row = int(abs(poses[:, 2]).argmax())
        raise BadInput(
            f"{path}, line {numbers[row]}: the heading {poses[row, 2]:g} seems to be in degrees. "
            "Give radians."
        )
