"""The daemon's log: one line an event on stderr, shaped for the journal when that reads it."""

import os
import sys

import structlog
from structlog.typing import EventDict, Processor, WrappedLogger

from cnmd.streams import as_line

PRIORITIES = {"debug": 7, "info": 6, "warning": 4, "error": 3, "exception": 3, "critical": 2}


def configure_logging(level: str) -> None:
    processors: list[Processor] = [structlog.processors.format_exc_info]
    if _journal_reads_stderr():
        processors += [_journal_line]
    else:
        processors += [
            structlog.processors.add_log_level,
            structlog.processors.TimeStamper(fmt="iso"),
            _plain_line,
        ]
    structlog.configure(
        processors,
        wrapper_class=structlog.make_filtering_bound_logger(level),
        logger_factory=lambda: _Stderr(),
        cache_logger_on_first_use=True,
    )


class _Stderr:
    def __getattr__(self, level: str) -> object:
        return self._write

    @staticmethod
    def _write(line: str) -> None:
        sys.stderr.write(as_line(line) + "\n")


def _journal_reads_stderr() -> bool:
    stream = os.fstat(sys.stderr.fileno())
    return os.environ.get("JOURNAL_STREAM") == f"{stream.st_dev}:{stream.st_ino}"


def _fields(event: EventDict) -> str:
    name = event.pop("event")
    return " ".join([name, *(f"{key}={value!r}" for key, value in event.items())])


def _journal_line(_: WrappedLogger, level: str, event: EventDict) -> str:
    return f"<{PRIORITIES[level]}>{_fields(event)}"


def _plain_line(_: WrappedLogger, __: str, event: EventDict) -> str:
    return f"{event.pop('timestamp')} {event.pop('level'):7} {_fields(event)}"
