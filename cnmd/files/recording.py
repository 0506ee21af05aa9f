"""Recordings: the time, the wheels' pose and the ranges of each scan, whatever they came in."""

import gzip
import io
import re
import zlib
from pathlib import Path

import numpy as np

from cnmd.faults import BadInput
from cnmd.files.carmen import is_carmen, read_carmen
from cnmd.files.disk import decode, reading, too_large, write_durably
from cnmd.files.recorder import Recorder, read_sidecar
from cnmd.files.scans import Recording
from cnmd.files.table import header, read_table
from cnmd.sonar import Sonar
from cnmd.space import Vector

__all__ = ["Recorder", "Recording", "read_recording", "write_trajectory"]

MAX_BYTES = 200_000_000
"""Of text, once unpacked."""


def read_recording(
    path: Path | str, sonar: Sonar | None = None, default: Sonar | None = None
) -> Recording:
    """Read a CSV recording or a CARMEN log, gzipped or not, or a ROS bag.

    Without `sonar`, the log says what its sonars are. A plain CSV cannot: it takes `default`.
    """
    path = Path(path)
    if path.is_dir() or path.suffix.lower() in {".bag", ".mcap", ".db3"}:
        from cnmd.files.bags import read_bag  # An extra.

        return read_bag(path, sonar)
    text = decode(_unpacked(path), path)
    if is_carmen(text):
        return read_carmen(text, path, sonar)
    if recorded := read_sidecar(path):
        whole, _, last = text.rpartition("\n")
        if len(re.split("[,;\t]", last)) < len(header(len(recorded))) or "\0" in last:
            text = whole  # A power cut can leave half a row.
    return read_table(text, path, sonar or recorded or default)


def _unpacked(path: Path) -> bytes:
    with reading(path):
        if path.stat().st_size > MAX_BYTES:
            raise too_large(path, MAX_BYTES)
        try:
            with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
                data = file.read(MAX_BYTES + 1)
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise BadInput(f"{path}: not a whole gzip file. Copy or pack it again.") from error
    if len(data) > MAX_BYTES:
        raise too_large(path, MAX_BYTES)
    return data


def write_trajectory(path: Path | str, times: Vector, poses: Vector) -> None:
    """In TUM format: `t x y z qx qy qz qw`."""
    half = poses[:, 2] / 2
    text = io.BytesIO()
    np.savetxt(
        text,
        np.column_stack([times, poses[:, :2], np.sin(half), np.cos(half)]),
        fmt="%.6f %.5f %.5f 0 0 0 %.7f %.7f",
    )
    write_durably(Path(path), text.getvalue())
