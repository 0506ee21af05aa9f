"""Parses the few statements of the Hero's BASIC that are known. All else is a syntax error."""

import re
from functools import lru_cache
from typing import NamedTuple

FUNCTIONS = {"ABS", "MPOS", "IN", "SONAR", "LIGHT"}
READINGS = {"SONARB", "BATTERY"}
ARGUMENTS = {"BASE": 2, "LFT": 2, "RHT": 2, "DELAY": 3, "OUT": 2, "WIDTH": 1}
"""The most numbers that each of these statements takes."""
LEVELS = ("OR",), ("<", ">", "="), ("+", "-"), ("*", "/")
"""Operators, from the loosest to the tightest."""
_TOKEN = re.compile(r'"[^"]*"?|#[0-9A-F]+|\d+\.?\d*|\.\d+|[A-Z]+|\S', re.IGNORECASE | re.ASCII)
_STATEMENT = re.compile(r'(?:"[^"]*"?|[^:"])+')

Expression = tuple[float | str, ...]
"""In postfix order: numbers, and the names of variables, functions and operators."""


class Statement(NamedTuple):
    keyword: str
    values: tuple[Expression, ...] = ()
    text: str = ""
    """A variable's name, the words to say, `$` to wait for a move, or `;` to stay on the line."""


WRONG = Statement("SN")


@lru_cache(maxsize=1024)
def parse(line: str) -> tuple[Statement, ...]:
    """The ROM acts as it reads, so what comes before a mistake runs, even in one statement."""
    statements = []
    for text in filter(str.strip, _STATEMENT.findall(line)):
        parser = _Parser(text)
        try:
            statements.append(parser.statement())
        except SyntaxError:
            return (*statements, WRONG)
        if parser.next:
            return (*statements, WRONG)
    return tuple(statements)


class _Parser:
    def __init__(self, text: str) -> None:
        tokens = _TOKEN.findall(text)
        self._tokens = [each if each[0] == '"' else each.upper() for each in reversed(tokens)]

    @property
    def next(self) -> str:
        return self._tokens[-1] if self._tokens else ""

    def statement(self) -> Statement:
        word = self._take()
        if word in ("?", "PRINT"):
            values: list[Expression] = []
            stays = False
            while self.next and (stays or not values):
                values.append(self._expression())
                stays = self._skip(";")
            return Statement("PRINT", tuple(values), ";" * stays)
        if word in ARGUMENTS:
            return self._with_numbers(word)
        if word == "FOR":
            name, start, end = self._variable(self._take()), self._after("="), self._after("TO")
            step = self._expression() if self._skip("STEP") else (1.0,)
            return Statement(word, (start, end, step), name)
        if word in ("NEXT", "NEW"):
            return Statement(word)
        if word == "SAY" and self.next.startswith('"'):
            return Statement(word, text=self._take().strip('"'))
        return Statement("LET", text=self._variable(word), values=(self._after("="),))

    def _with_numbers(self, word: str) -> Statement:
        values = [self._expression()]
        while self._skip(","):
            if word in ("BASE", "LFT", "RHT") and self._skip("$"):
                return Statement(word, tuple(values), "$")
            values.append(self._expression())
        if len(values) > ARGUMENTS[word] or (word == "OUT" and len(values) < 2):
            raise SyntaxError
        return Statement(word, tuple(values))

    def _expression(self, level: int = 0) -> Expression:
        if level == len(LEVELS):
            return self._operand()
        expression = self._expression(level + 1)
        while self.next in LEVELS[level]:
            operator = self._take()
            expression = (*expression, *self._expression(level + 1), operator)
        return expression

    def _operand(self) -> Expression:
        token = self._take()
        if token in ("-", "+"):
            return (0.0, *self._operand(), token)
        if token == "(":
            inner = self._expression()
            self._need(")")
            return inner
        if token == "MPOS":
            self._need("(")
            if (wheel := self._take()) not in ("LFT", "RHT"):
                raise SyntaxError
            self._need(")")
            return float(wheel == "RHT"), token
        if token in FUNCTIONS and self.next == "(":
            return (*self._operand(), token)
        if re.fullmatch(r"#[0-9A-F]+", token):
            return (float(int(token[1:], 16)),)
        if re.fullmatch(r"[0-9]+\.?[0-9]*|\.[0-9]+", token):
            return (float(token),)
        return (token if token in READINGS else self._variable(token),)

    def _after(self, token: str) -> Expression:
        self._need(token)
        return self._expression()

    def _variable(self, token: str) -> str:
        if not re.fullmatch("[A-Z]", token):
            raise SyntaxError
        return token

    def _take(self) -> str:
        return self._tokens.pop() if self._tokens else ""

    def _skip(self, token: str) -> bool:
        return self.next == token and bool(self._take())

    def _need(self, token: str) -> None:
        if not self._skip(token):
            raise SyntaxError
