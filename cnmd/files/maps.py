"""A learned map on disk: a NumPy `.npz` whose zip comment holds a version and a checksum."""

import io
import re
import zipfile
import zlib
from pathlib import Path

import numpy as np

from cnmd.faults import BadInput, Fault
from cnmd.files.disk import check_version, read_bytes, reading, write_durably
from cnmd.space import Arrays

VERSION = 2
"""Format 1 also held the zones. A release that expects them there must not open this one."""
MAX_BYTES = 500_000_000

_TRAILER = re.compile(rb"cnmd-map (\d{1,4}) crc32 ([0-9a-f]{8})\Z")
_CHECKSUM_BYTES = 8
_UNREADABLE = zipfile.BadZipFile, zlib.error, ValueError, RuntimeError, EOFError, MemoryError


class Damaged(BadInput):
    """A file whose bytes are not the ones that were written."""


def encode_map(arrays: Arrays) -> bytes:
    buffer = io.BytesIO()
    # Left uncompressed, since the robot waits for a save every few scans while it learns.
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, array in arrays.items():
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w") as member:
                np.save(member, array, allow_pickle=False)
        archive.comment = b"cnmd-map %d crc32 00000000" % VERSION
    with buffer.getbuffer() as view:
        if len(view) > MAX_BYTES:
            raise Fault("storage", f"The map is past the limit of {MAX_BYTES / 1e6:g} MB.")
        view[-_CHECKSUM_BYTES:] = b"%08x" % zlib.crc32(view[:-_CHECKSUM_BYTES])
    return buffer.getvalue()


def is_map_file(path: Path) -> bool:
    """Whether it starts as one does. It may yet be damaged."""
    with reading(path):
        if not path.is_file():
            return False
        with path.open("rb") as file:
            return file.read(4) == b"PK\x03\x04"


def format_version(data: bytes) -> int:
    """0 for what is no map."""
    trailer = _TRAILER.search(data[-64:])
    return int(trailer[1]) if trailer else 0


def is_intact(data: bytes) -> bool:
    trailer = _TRAILER.search(data[-64:])
    body = memoryview(data)[:-_CHECKSUM_BYTES]
    return trailer is not None and int(trailer[2], 16) == zlib.crc32(body)


def decode_map(data: bytes, source: object) -> Arrays:
    damaged = Damaged(
        f"{source}: not a cnmd map, or a damaged one. Use a file that `cnmctl log learn` wrote."
    )
    if not is_intact(data):
        raise damaged
    check_version(source, format_version(data), VERSION)
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
                raise damaged
            return {
                name.removesuffix(".npy"): np.lib.format.read_array(
                    archive.open(name), allow_pickle=False
                )
                for name in archive.namelist()
            }
    except _UNREADABLE as error:
        raise damaged from error


def write_map(path: Path | str, arrays: Arrays) -> None:
    write_durably(Path(path), encode_map(arrays))


def read_map(path: Path | str) -> Arrays:
    return decode_map(read_bytes(Path(path), MAX_BYTES), path)
