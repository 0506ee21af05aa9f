"""Results in words, for people: degrees, rounded metres and no internal names."""

import math
import time
from collections.abc import Iterable, Sequence

from cnmd.client import Pose, Status
from cnmd.streams import as_line

PROGRESS = {
    "area": "{} m² known",
    "remaining": "{} m² to go",
    "error": "predicts to {} m",
    "stage": "{}",
}


def pose_words(pose: Pose | None) -> str:
    if pose is None:
        return "an unknown place"
    degrees = math.degrees(pose["heading"])
    return f"x {pose['x']:z.2f} m, y {pose['y']:z.2f} m, heading {degrees:z.0f}°"


def range_words(metres: float | None) -> str:
    return " far" if metres is None else f"{metres:.2f}"


def belief_words(status: Status) -> str:
    if status["oriented"]:
        spread = status.get("spread")
        return pose_words(status["pose"]) + (f" (± {spread:.2f} m)" if spread else "")
    if not status.get("map"):
        return "not oriented: there is no map"
    if status.get("hypotheses"):
        return f"not oriented (n {status.get('n')})"
    return "not oriented"


def progress_words(status: Status) -> str:
    """Whatever the job reports, then the belief."""
    parts = [
        PROGRESS.get(key, key.replace("_", " ") + " {}").format(_number(value))
        for key, value in (status.get("progress") or {}).items()
        if value is not None and key != "fraction"
    ]
    if status.get("map"):
        parts.append(belief_words(status))
    return ", ".join(parts) or "no map yet"


def date_words(unix_time: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(unix_time))


def table(rows: Iterable[Sequence[object]]) -> str:
    cells = [[as_line(_number(cell)) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)


def _number(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.0f}" if abs(value) >= 100 else f"{value:.3g}"
    return "-" if value is None else str(value)
