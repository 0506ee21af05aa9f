"""The state folder: named maps with their earlier versions, routes and places.

    maps/NAME/VERSION-SAVE-LABEL.map    routes/  places/  settings/    damaged/

A save never overwrites a map: it adds a file, and only then are older ones removed.
"""

import fcntl
import os
import re
import shutil
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, Self

import structlog

from cnmd.faults import BadInput, Fault
from cnmd.files.disk import DRAFT_SUFFIX, sync_folder, write_durably, writing
from cnmd.files.maps import Damaged, encode_map, read_map
from cnmd.files.shelf import Shelf, check_name, no_such
from cnmd.space import Arrays

DEFAULT_MAP = "default"
MAX_MAPS = 32
KEPT_VERSIONS = 8
KEPT_DAMAGED = 8

_SAVE = re.compile(r"(\d+)-(\d+)-([a-z-]+)\.map")

log = structlog.get_logger()


class _Save(NamedTuple):
    version: int
    serial: int
    label: str
    path: Path


class Version(NamedTuple):
    version: int
    label: str
    """What made it: `learn`, `import`, `errands`, `restore`."""
    saved: float
    """Unix time, for people only: the order of versions never depends on the clock."""
    size: int


class Store:
    def __init__(self, state_dir: Path | str) -> None:
        self.folder = Path(state_dir)
        self.damaged: list[str] = []
        """The files that were set aside since opening."""
        self._lock: int | None = _lock(self.folder)
        self._sealed = False
        self.routes = Shelf(self.folder / "routes", "route", self._set_aside)
        self.places = Shelf(self.folder / "places", "place", self._set_aside)
        self._settings = Shelf(self.folder / "settings", "setting", self._set_aside)
        for drafts in "maps/*", "routes", "places", "settings":
            for draft in self.folder.glob(f"{drafts}/.*{DRAFT_SUFFIX}"):
                with suppress(OSError):
                    draft.unlink()
        self.map_name = DEFAULT_MAP
        with suppress(Fault):
            self.map_name = check_name(self._settings.load("map"))

    def close(self) -> None:
        if self._lock is not None:
            os.close(self._lock)
            self._lock = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def map_names(self) -> list[str]:
        return sorted({path.parent.name for path in self.folder.glob("maps/*/*.map")})

    def versions(self, name: str | None = None) -> list[Version]:
        """Of the map in use unless another is named, oldest first."""
        versions = {}
        for save in self._saves(name or self.map_name):
            with suppress(FileNotFoundError):  # Another thread may be saving.
                stat = save.path.stat()
                versions[save.version] = Version(
                    save.version, save.label, stat.st_mtime, stat.st_size
                )
        return list(versions.values())

    def load_map(self, name: str | None = None) -> Arrays | None:
        """The newest save that is intact, or None if there is none."""
        return self._newest_intact(self._saves(name or self.map_name))

    def seal(self) -> None:
        """Keep the map as it stands: the next save opens a new version."""
        self._sealed = True

    def save_map(self, arrays: Arrays, label: str = "errands") -> None:
        """Saves under one label continue one version, so checkpoints push out no earlier one."""
        folder = self.folder / "maps" / self.map_name
        data = encode_map(arrays)
        label = re.sub("[^a-z]", "-", label.lower()) or "errands"
        saves = self._saves(self.map_name)
        version, serial, last_label, _ = saves[-1] if saves else (0, 0, None, None)
        opening = self._sealed or label != last_label
        version += opening
        if opening:
            with writing(folder):
                folder.mkdir(parents=True, exist_ok=True)
                sync_folder(folder.parent)
                sync_folder(self.folder)
        write_durably(folder / f"{version:04}-{serial + 1:06}-{label}.map", data)
        self._sealed = False
        self._prune()
        if opening:
            # There is no earlier save of this version to fall back on, should this one rot.
            with suppress(Fault):
                write_durably(folder / f"{version:04}-{serial + 2:06}-{label}.map", data)

    def use_map(self, name: str) -> Arrays | None:
        """Switch maps. A new name gives an empty map, which is stored at its first save."""
        name, names = check_name(name), self.map_names()
        if name not in names and len(names) >= MAX_MAPS:
            raise BadInput(f"{MAX_MAPS} maps are stored, the limit. Delete one first.")
        arrays = self.load_map(name)
        self._settings.save("map", name)
        self.map_name = name
        return arrays

    def restore_map(self, version: int | None = None) -> Arrays:
        """Make an earlier version the newest (by default the last but one). This can be undone."""
        numbers = [each.version for each in self.versions()]
        if version is None and len(numbers) < 2:
            raise BadInput(f"The map {self.map_name!r} has no earlier version to restore.")
        version = numbers[-2] if version is None else version
        if version not in numbers:
            raise no_such(f"version of {self.map_name!r}", str(version), list(map(str, numbers)))
        saves = [save for save in self._saves(self.map_name) if save.version == version]
        arrays = self._newest_intact(saves)
        if arrays is None:
            raise Fault("storage", f"Version {version} is damaged. Restore another.")
        self.seal()
        self.save_map(arrays, "restore")
        return arrays

    def delete_map(self, name: str) -> None:
        """Delete a map with all its versions. If it is in use, it stays so, empty."""
        name = check_name(name)
        if name not in self.map_names():
            raise no_such("map", name, self.map_names())
        folder = self.folder / "maps" / name
        with writing(folder):
            for save in self._saves(name):  # Oldest first, so a crash revives no old version.
                save.path.unlink()
            shutil.rmtree(folder)
            sync_folder(folder.parent)

    def _saves(self, name: str) -> list[_Save]:
        paths = (self.folder / "maps" / check_name(name)).glob("*.map")
        return sorted(
            _Save(int(found[1]), int(found[2]), found[3], path)
            for path in paths
            if (found := _SAVE.fullmatch(path.name))
        )

    def _newest_intact(self, saves: list[_Save]) -> Arrays | None:
        for save in reversed(saves):
            try:
                return read_map(save.path)
            except Damaged:
                self._set_aside(save.path)
        return None

    def _prune(self) -> None:
        saves = self._saves(self.map_name)
        last_of_version = {save.version: save for save in saves}
        kept = {*list(last_of_version.values())[-KEPT_VERSIONS:], *saves[-2:]}
        for save in set(saves) - kept:
            with suppress(OSError):
                save.path.unlink()

    def _set_aside(self, path: Path) -> None:
        name = str(path.relative_to(self.folder))
        self.damaged.append(name)
        folder = self.folder / "damaged"
        log.warning("damaged file set aside", file=name, folder=str(folder))
        # On a full disk the file stays where it is, and is passed over again.
        with suppress(OSError):
            folder.mkdir(exist_ok=True)
            path.replace(folder / name.replace("/", "_")).touch()
            for old in sorted(folder.iterdir(), key=os.path.getmtime)[:-KEPT_DAMAGED]:
                old.unlink()


def _lock(folder: Path) -> int:
    """Lock the folder itself: that needs no free space, and ends with the process."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    except OSError as error:
        raise BadInput(
            f"state_dir {folder}: {error.strerror}. Name a folder that cnmd may write to."
        ) from error
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError as error:
        os.close(descriptor)
        raise Fault(
            "state_in_use",
            f"Another cnmd is using {folder}. Stop it, or give this one its own state_dir.",
        ) from error
    return descriptor
