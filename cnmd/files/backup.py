"""A backup: all of a state folder in one uncompressed zip, whose comment holds a checksum."""

import io
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO, Annotated

from pydantic import Field, ValidationError

from cnmd.client import LARGEST_TRANSFER_BYTES
from cnmd.faults import BadInput, Fault
from cnmd.files import document, maps
from cnmd.files.disk import check_version, read_bytes, too_large
from cnmd.files.document import Document
from cnmd.files.names import is_name
from cnmd.files.store import Save, Store
from cnmd.files.zones import ZoneSet

VERSION = 1
MANIFEST = "backup.json"
ZONES_MEMBER = "zones.json"
MAX_MEMBERS = 4000
"""More than a state folder can hold."""
RECORDING = re.compile(r"([0-9]{1,9})-([a-z0-9-]{1,40})(\.csv|\.meta\.yaml)")

_TRAILER = re.compile(rb"cnmd-backup (\d{1,4}) crc32 ([0-9a-f]{8})\Z")
_CHECKSUM_BYTES = 8
_BLOCK_BYTES = 1 << 20

Heartbeat = Callable[[], None]


class Manifest(Document):
    map: str
    """The one in use."""
    saved: dict[str, Annotated[float, Field(ge=0, le=1e11)]]
    """The Unix time of each map file and recording."""


def write_backup(store: Store, file: IO[bytes], heartbeat: Heartbeat) -> dict[str, list[str]]:
    """Returns the names of what it holds, and under `damaged` of what had to be left out."""
    held: dict[str, list[str]] = {"maps": [], "routes": [], "places": [], "damaged": []}
    saved: dict[str, float] = {}
    with zipfile.ZipFile(file, "w") as archive:

        def add(name: str, data: bytes | str, original: Path | None = None) -> None:
            if file.tell() + len(data) > LARGEST_TRANSFER_BYTES:
                limit = f"{LARGEST_TRANSFER_BYTES / 1e9:g} GB"
                raise Fault("storage", f"The backup is past its limit of {limit}. Delete a map.")
            archive.writestr(name, data)
            if original:
                saved[name] = max(0.0, original.stat().st_mtime)
            heartbeat()

        for name in store.all_map_names():
            zones = store.load_zones(name)
            add(f"maps/{name}/{ZONES_MEMBER}", zones.model_dump_json())
            for path, data in _versions(store, name, held["damaged"]):
                add(f"maps/{name}/{path.name}", data, path)
            held["maps"] += [] if store.is_blank(name) else [name]
            held["damaged"] += [f"maps/{name}/zones"] if zones.lost else []
        for folder, texts in ("routes", store.routes), ("places", store.places):
            for name in texts.names():
                try:
                    text = texts.load(name)
                except Fault:
                    held["damaged"].append(f"{folder}/{name}")
                    continue
                add(f"{folder}/{name}.yaml", text)
                held[folder].append(name)
        for path in recording_files(store):
            add(f"recordings/{path.name}", read_bytes(path, LARGEST_TRANSFER_BYTES), path)
        add(MANIFEST, Manifest(map=store.map_name, saved=saved).model_dump_json())
        archive.comment = b"cnmd-backup %d crc32 00000000" % VERSION
    file.write(b"%08x" % _checksum(file, heartbeat))
    return held


def recording_files(store: Store) -> list[Path]:
    paths = store.folder.glob("recordings/*")
    return sorted(path for path in paths if RECORDING.fullmatch(path.name) and path.is_file())


def _versions(store: Store, name: str, damaged: list[str]) -> Iterator[tuple[Path, bytes]]:
    """The newest intact save of each version."""
    saves = store.saves(name)
    for version in sorted({save.version for save in saves}):
        for save in reversed([save for save in saves if save.version == version]):
            with suppress(Fault):
                if maps.is_intact(data := read_bytes(save.path, maps.MAX_BYTES)):
                    yield save.path, data
                    break
            damaged.append(f"maps/{name}/{save.path.name}")


def _checksum(file: IO[bytes], heartbeat: Heartbeat) -> int:
    """Of all that comes before the checksum's own place, which is where it leaves the file."""
    left, checksum = file.seek(-_CHECKSUM_BYTES, io.SEEK_END), 0
    file.seek(0)
    while block := file.read(min(left, _BLOCK_BYTES)):
        left, checksum = left - len(block), zlib.crc32(block, checksum)
        heartbeat()
    return checksum


def _damaged(source: str) -> BadInput:
    return BadInput(
        f"{source}: not a cnmd backup, or a damaged one. Use a file that `cnmctl backup` wrote."
    )


def check_ending(file: IO[bytes], source: str) -> int:
    """Refuse at a glance what is no whole backup. Returns the checksum that it claims."""
    if (size := file.seek(0, io.SEEK_END)) > LARGEST_TRANSFER_BYTES:
        raise too_large(source, LARGEST_TRANSFER_BYTES)
    file.seek(max(0, size - 64))
    if not (trailer := _TRAILER.search(file.read(64))):
        raise _damaged(source)
    check_version(source, int(trailer[1]), VERSION)
    return int(trailer[2], 16)


class Backup:
    """One that has passed its checks. Paths are built from checked names, never taken from it."""

    def __init__(self, file: IO[bytes], source: str, heartbeat: Heartbeat) -> None:
        self.source, self._heartbeat = source, heartbeat
        self.maps: dict[str, list[Save]] = {}
        self.texts: dict[str, list[str]] = {"routes": [], "places": []}
        self.recordings: list[str] = []
        if check_ending(file, source) != _checksum(file, heartbeat):
            raise _damaged(source)
        size = file.tell()
        try:
            self._archive = zipfile.ZipFile(file)
        except (zipfile.BadZipFile, ValueError, NotImplementedError) as error:
            raise _damaged(source) from error
        members = self._archive.infolist()
        unpacked = sum(member.file_size for member in members)
        compressed = any(member.compress_type != zipfile.ZIP_STORED for member in members)
        if len(members) > MAX_MEMBERS or unpacked > size or compressed:
            raise BadInput(f"{source}: unpacks to more than any backup that cnmd writes.")
        for name in sorted(set(self._archive.namelist())):
            self._enter(name)
        try:
            self.manifest = Manifest.model_validate_json(self.text(MANIFEST))
        except ValidationError as error:
            raise _damaged(source) from error
        if not is_name(self.manifest.map):
            raise _damaged(source)

    def read(self, member: str, limit: int = maps.MAX_BYTES) -> bytes:
        self._heartbeat()
        try:
            if self._archive.getinfo(member).file_size > limit:
                raise too_large(f"{self.source}: {member}", limit)
            return self._archive.read(member)
        except (zipfile.BadZipFile, KeyError, RuntimeError, EOFError, ValueError) as error:
            raise _damaged(self.source) from error

    def text(self, member: str) -> str:
        try:
            return self.read(member, document.MAX_BYTES).decode()
        except UnicodeDecodeError as error:
            raise _damaged(self.source) from error

    def zones(self, name: str) -> ZoneSet:
        member = f"maps/{name}/{ZONES_MEMBER}"
        return ZoneSet.parse(self.text(member), f"{self.source}: {member}")

    def _enter(self, member: str) -> None:
        match member.split("/"):
            case [name] if name == MANIFEST:
                pass
            case ["maps", name, file] if is_name(name) and file == ZONES_MEMBER:
                self.maps.setdefault(name, [])
            case ["maps", name, _] if is_name(name) and (save := Save.at(Path(member))):
                self.maps.setdefault(name, []).append(save)
            case ["routes" | "places" as kind, file] if file[-5:] == ".yaml" and is_name(file[:-5]):
                self.texts[kind].append(file[:-5])
            case ["recordings", file] if RECORDING.fullmatch(file):
                self.recordings.append(file)
            case _:
                raise BadInput(f"{self.source}: holds {member[:80]!r}, which no cnmd backup does.")
