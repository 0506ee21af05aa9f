"""One result of examining a robot."""

from typing import NamedTuple


class Finding(NamedTuple):
    check: str
    ok: bool | None
    """None if it could not be told."""
    detail: str
    key: str | None = None
    """The setting to change."""
    corrected: bool = False
    """Whether the right value was measured too."""
