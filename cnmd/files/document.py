"""The one YAML reader: strict about meaning, lenient about spelling.

Scalars reach the model as text, so that a field's type decides what `8e-1`, `010`, `off` or a
quoted number means, not YAML's guesses. Keys are read without regard to case.
"""

import difflib
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypeVar, get_args

import yaml
from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic_core import ErrorDetails

from cnmd.faults import BadInput
from cnmd.files.disk import decode, read_bytes, too_large

MAX_BYTES = 2_000_000
MAX_DEPTH = 16
MAX_VALUES = 200_000
"""Counted with aliases expanded. A route of 5,000 scans of 24 ranges has about 160,000."""

_NULLS = {"", "~", "null", "Null", "NULL"}
_DECIMAL_COMMA = re.compile(r"[-+]?\d+,\d+")
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")

Model = TypeVar("Model", bound=BaseModel)
Place = tuple[str | int, ...]


class Document(BaseModel):
    """A base for models that are read from YAML."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, frozen=True)


class Tree:
    """A parsed text, which remembers the line of each value."""

    def __init__(self, text: str, source: str) -> None:
        self.source = source
        self._lines: dict[Place, int] = {}
        self._anchors: dict[str, tuple[Any, int]] = {}
        self._values = 0
        if len(text) > MAX_BYTES:
            raise too_large(source, MAX_BYTES)
        try:
            documents = list(self._documents(yaml.parse(text, yaml.CSafeLoader)))
        except yaml.MarkedYAMLError as error:
            raise self._syntax_error(error, text) from error
        except (yaml.YAMLError, UnicodeEncodeError) as error:
            raise BadInput(f"{source}: not plain text. Save it as YAML, in UTF-8.") from error
        self.data: Any = documents[0] if documents else {}

    def validate(self, model: type[Model]) -> Model:
        try:
            return model.model_validate(self.data)
        except ValidationError as error:
            problems = error.errors(include_url=False)
        if [problem for problem in problems if self._respell(problem)]:
            return self.validate(model)
        # A misspelt key also shows as a missing one; the misspelling is the cause.
        problem = min(problems, key=lambda each: each["type"] != "extra_forbidden")
        raise self.refuse(problem["loc"], _explain(problem, model))

    def refuse(self, place: Place, message: str) -> BadInput:
        """An error that names the line of the value at `place`, or of its nearest parent."""
        known = self._known(place)
        parents = (known[:length] for length in range(len(known), -1, -1))
        line = next((self._lines[parent] for parent in parents if parent in self._lines), 1)
        name = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in known)
        return self._error(line, f"{name[1:81]}: {message}" if name[:1] == "." else message)

    def _known(self, place: Place) -> Place:
        """`place` without the parts that pydantic adds, such as the member of a union."""
        known: Place = ()
        value = self.data
        for part in place:
            in_list = isinstance(value, list) and isinstance(part, int) and part < len(value)
            if in_list or (isinstance(value, dict) and part in value):
                known, value = (*known, part), value[part]
        return known

    def _respell(self, problem: ErrorDetails) -> bool:
        """Rewrite a decimal comma or a choice in another case in place, if that is the trouble."""
        text, place = problem["input"], self._known(problem["loc"])
        if not isinstance(text, str) or not place:
            return False
        if problem["type"] == "literal_error":
            choices = re.findall(r"'([^']*)'", problem["ctx"]["expected"])
            plain = next((each for each in choices if each.lower() == text.strip().lower()), text)
        elif problem["type"] == "float_parsing" and _DECIMAL_COMMA.fullmatch(text):
            plain = text if _THOUSANDS.fullmatch(text) else text.replace(",", ".")
        else:
            return False
        parent = self.data
        for part in place[:-1]:
            parent = parent[part]
        if parent[place[-1]] != text or plain == text:
            return False
        parent[place[-1]] = plain
        return True

    def _error(self, line: int, message: str) -> BadInput:
        return BadInput(f"{self.source}, line {line}: {message}")

    def _syntax_error(self, error: yaml.MarkedYAMLError, text: str) -> BadInput:
        mark = error.problem_mark
        line = mark.line + 1 if mark else 1
        opened = error.context_mark
        context = f" ({error.context} from line {opened.line + 1})" if opened else ""
        remedy = "Check the indentation, brackets and quotes."
        if re.search(r"^ *\t", text, re.MULTILINE):
            remedy = "Indent with spaces, not tabs."
        elif "\N{NO-BREAK SPACE}" in text:
            remedy = "Replace its no-break spaces, which come with pasted text, by plain ones."
        return self._error(line, f"not valid YAML: {error.problem}{context}. {remedy}")

    def _documents(self, events: Iterator[Any]) -> Iterator[Any]:
        found = False
        for event in events:
            if isinstance(event, yaml.NodeEvent):
                value = self._build(event, events, ())
                if value is None:
                    continue
                if found:
                    raise self._error(_line(event), "a second document. Remove the `---` above.")
                found = True
                yield value

    def _build(self, event: Any, events: Iterator[Any], place: Place) -> Any:
        line = _line(event)
        self._lines.setdefault(place, line)
        before = self._values
        if len(place) > MAX_DEPTH:
            raise self._error(line, f"nested deeper than the limit of {MAX_DEPTH}. Flatten it.")
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                raise self._error(line, "an alias without an anchor above. Write the value out.")
            value, size = self._anchors[event.anchor or ""]
            self._count(size, line)
            return value
        if event.tag and event.tag.rpartition(":")[2] not in {"str", "int", "float", "map", "seq"}:
            raise self._error(line, "YAML tags (`!`) are not read. Write a plain value.")
        self._count(1, line)
        if isinstance(event, yaml.ScalarEvent):
            value = None if event.implicit[0] and event.value in _NULLS else event.value
        elif isinstance(event, yaml.SequenceStartEvent):
            value = []
            while not isinstance(item := next(events), yaml.SequenceEndEvent):
                value.append(self._build(item, events, (*place, len(value))))
        else:
            value = self._mapping(events, place)
        if event.anchor:
            self._anchors[event.anchor] = value, self._values - before
        return value

    def _mapping(self, events: Iterator[Any], place: Place) -> dict[str, Any]:
        mapping: dict[str, Any] = {}
        while not isinstance(event := next(events), yaml.MappingEndEvent):
            if not isinstance(event, yaml.ScalarEvent):
                raise self._error(_line(event), "a key must be a word or a number.")
            key = event.value.strip().lower()
            if key in mapping:
                first = self._lines[*place, key]
                raise self._error(
                    _line(event), f"duplicate key {key[:40]!r}, also on line {first}. Keep one."
                )
            self._lines[*place, key] = _line(event)
            mapping[key] = self._build(next(events), events, (*place, key))
        return mapping

    def _count(self, values: int, line: int) -> None:
        self._values += values
        if self._values > MAX_VALUES:
            raise self._error(
                line, f"past the limit of {MAX_VALUES:,} values, aliases included. Shorten it."
            )


def _line(event: Any) -> int:
    return int(event.start_mark.line) + 1


def _keys(annotation: Any, place: Place) -> list[str]:
    """The keys that the model accepts at `place`."""
    if not (isinstance(annotation, type) and issubclass(annotation, BaseModel)):
        return [key for inner in get_args(annotation) for key in _keys(inner, place)]
    fields = {field.alias or name: field for name, field in annotation.model_fields.items()}
    for index, part in enumerate(place):
        if isinstance(part, str) and part in fields:
            return _keys(fields[part].annotation, place[index + 1 :])
    return list(fields)


def _explain(problem: ErrorDetails, model: type[BaseModel]) -> str:
    kind, place, given = problem["type"], problem["loc"], problem["input"]
    if kind == "extra_forbidden":
        key, keys = str(place[-1])[:40], _keys(model, place[:-1])
        if key.isdigit() and given is None:
            return "a comma inside brackets ends a value. Write decimals with a point."
        close = difflib.get_close_matches(key, keys, n=1)
        remedy = f"Did you mean {close[0]!r}?" if close else f"Use one of: {', '.join(keys)}."
        return f"unknown key {key!r}. {remedy}"
    if kind == "missing":
        return f"{place[-1]!r} is missing. Add it."
    if kind == "too_short" and not given:
        return "is empty. Fill it in."
    if kind in {"value_error", "assertion_error"}:
        return problem["msg"].partition(", ")[2].rstrip(".") + "."
    if kind == "float_parsing" and _THOUSANDS.fullmatch(given):
        return f"the comma in {given!r} may mark decimals or thousands. Use a point, or nothing."
    wanted = problem["msg"].removeprefix("Input ").partition(", unable to")[0].rstrip(".")
    wanted = wanted.replace(" after validation", "")
    if kind in {"model_type", "dict_type"}:
        wanted = "should be `key: value` pairs"
    elif kind in {"list_type", "tuple_type"}:
        wanted = "should be a list, such as [1, 2]"
    if isinstance(given, list | dict):
        return f"{wanted}."
    return f"{wanted}, not {'empty' if given is None else repr(given)[:60]}."


def read_text(path: Path | str) -> str:
    """A document's text, as a client sends it to the daemon."""
    return decode(read_bytes(Path(path), MAX_BYTES), Path(path))


def parse_document(text: str, model: type[Model], source: str) -> Model:
    return Tree(text, source).validate(model)


def read_document(path: Path | str, model: type[Model]) -> Model:
    return parse_document(read_text(path), model, str(path))
