"""The lines of a log, gzipped or not, within limits that are checked as it is unpacked."""

import gzip
import io
import zlib
from collections.abc import Iterator
from pathlib import Path

from cnmd.faults import BadInput
from cnmd.files.disk import reading, too_large

MAX_BYTES = 200_000_000
"""Once unpacked."""
MAX_LINES = 3_000_000
MAX_LINE_BYTES = 200_000
"""Room for a laser of 10,000 beams with their remissions."""

_BAG_STARTS = (b"#ROSBAG V", b"\x89MCAP", b"SQLite format 3")


class Lines:
    """Held as bytes, since text can take four times the room. Each pass decodes them anew."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.count = 1
        data = io.BytesIO()
        with reading(path):
            if path.stat().st_size > MAX_BYTES:
                raise too_large(path, MAX_BYTES)
            try:
                with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
                    self._copy(file, data)
            except (EOFError, zlib.error, gzip.BadGzipFile) as error:
                raise BadInput(f"{path}: not a whole gzip file. Copy or pack it again.") from error
        self._data = data.getvalue()

    def __iter__(self) -> Iterator[str]:
        text = io.TextIOWrapper(io.BytesIO(self._data), "utf-8-sig", "surrogateescape")
        for number, line in enumerate(text, 1):
            try:
                line.encode()
            except UnicodeEncodeError:
                raise BadInput(
                    f"{self.path}, line {number}: not UTF-8 text. Save the file as UTF-8."
                ) from None
            yield line

    def _copy(self, file: io.BufferedIOBase, data: io.BytesIO) -> None:
        unfinished = 0
        while chunk := file.read(MAX_LINE_BYTES):
            if not data.tell() and chunk.startswith(_BAG_STARTS):
                raise BadInput(
                    f"{self.path}: a ROS bag that is packed or misnamed. "
                    "Unpack it, and end its name in .bag, .mcap or .db3."
                )
            # A line inside one chunk is within the limit, so only those across two are measured.
            breaks = chunk.replace(b"\r\n", b" \n").replace(b"\r", b"\n")
            if unfinished + len(breaks.partition(b"\n")[0]) > MAX_LINE_BYTES:
                raise BadInput(
                    f"{self.path}, line {self.count}: longer than the limit of "
                    f"{MAX_LINE_BYTES:,} bytes. Check that this is a recording, with a line a scan."
                )
            _, ended, rest = breaks.rpartition(b"\n")
            unfinished = len(rest) + (0 if ended else unfinished)
            self.count += breaks.count(b"\n")
            if self.count > MAX_LINES:
                raise BadInput(f"{self.path}: past the limit of {MAX_LINES:,} lines. Split it.")
            if data.tell() + data.write(chunk) > MAX_BYTES:
                raise too_large(self.path, MAX_BYTES)
