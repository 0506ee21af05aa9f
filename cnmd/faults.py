"""Named faults. Programs match on `kind`; people read the message, which gives the remedy."""

from typing import Any


class Fault(Exception):
    """A job or request that failed."""

    exit_status = 1

    def __init__(self, kind: str, message: str) -> None:
        super().__init__(message)
        self.kind = kind
        self.details: dict[str, Any] = {}
        """More for programs, beside `kind`."""


class BadInput(Fault):
    """A file or request that is refused before anything moves or is stored."""

    exit_status = 2

    def __init__(self, message: str) -> None:
        super().__init__("bad_input", message)


class Stopped(Fault):
    """The job was ended from outside."""

    def __init__(self, message: str = "Stopped on request.") -> None:
        super().__init__("stopped", message)
