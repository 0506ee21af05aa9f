"""Finds the zones of a map that has no zones file, as none had in format 1."""

import io
import zipfile
from contextlib import suppress
from pathlib import Path

import numpy as np

from cnmd.faults import Fault
from cnmd.files import maps
from cnmd.files.disk import read_bytes
from cnmd.files.zones import IN_MAP_FILE, ZoneSet
from cnmd.space import Arrays


def zones_in(saves: list[Path]) -> ZoneSet:
    """Those of the newest save. If that cannot tell, an older one's are marked as incomplete."""
    for age, path in enumerate(reversed(saves)):
        if (arrays := _zone_arrays(path)) is not None:
            zones = ZoneSet(lost=age > 0).with_those_in(arrays)
            return zones.but(migrated=[str(arrays["id"])] if "id" in arrays else [])
    return ZoneSet(lost=bool(saves))


def _zone_arrays(path: Path) -> Arrays | None:
    """Each member of a zip has its own checksum, so damage elsewhere in the file does no harm."""
    with suppress(Fault, zipfile.BadZipFile, ValueError, RuntimeError, EOFError, OSError):
        data = read_bytes(path, maps.MAX_BYTES)
        if maps.format_version(data) != 1:
            return None
        arrays = {}
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            for name in archive.namelist():
                with archive.open(name) as member:  # Opening checks the name against its copy.
                    if name == "id.npy" or name.startswith(IN_MAP_FILE):
                        arrays[name.removesuffix(".npy")] = np.load(io.BytesIO(member.read()))
            # Damage to the zip's index can cut it short, and each member has a header of its own.
            complete = data.count(b"PK\x03\x04") == len(archive.namelist())
        if complete or maps.is_intact(data):
            return arrays
    return None
