"""Reading the user's files within a limit, and writing files that survive a power cut."""

import errno
import io
import itertools
import os
import secrets
import shutil
import stat
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from cnmd.faults import BadInput, Fault
from cnmd.streams import Outlet

DRAFT_SUFFIX = ".draft"


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turn a failure to read `path` into a message that names it."""
    try:
        yield
    except OSError as error:
        raise BadInput(
            f"{path}: cannot be read: {error.strerror or error}. Check the path and permissions."
        ) from error
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise BadInput(f"{path}, line {line}: not UTF-8 text. Save the file as UTF-8.") from error


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turn a failure to write `path` into a fault that names it."""
    try:
        yield
    except (FileNotFoundError, NotADirectoryError, IsADirectoryError) as error:
        raise BadInput(
            f"{path}: cannot be written: {error.strerror}. Name a file in a folder that exists."
        ) from error
    except OSError as error:
        raise Fault(
            "storage",
            f"{path}: cannot be written: {error.strerror}. Check free space and permissions.",
        ) from error


def too_large(source: object, limit: int) -> BadInput:
    return BadInput(
        f"{source}: larger than the limit of {limit / 1e6:g} MB. "
        "Check that this is the right file, or split it."
    )


def read_bytes(path: Path, limit: int) -> bytes:
    with reading(path), path.open("rb") as file:
        # The size refuses a huge file unread; the bounded read, a pipe or device.
        if os.fstat(file.fileno()).st_size > limit or len(data := file.read(limit + 1)) > limit:
            raise too_large(path, limit)
    return data


def decode(data: bytes, path: Path) -> str:
    with reading(path):
        return data.decode("utf-8-sig")


def sync_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def write_synced(path: Path, data: bytes) -> None:
    with path.open("wb") as file:
        file.write(data)
        _sync(file)


def write_durably(path: Path, data: bytes) -> None:
    """Leave the old contents or the new, whenever the power goes."""
    write_together({path: data})


def write_together(contents: dict[Path, bytes]) -> None:
    """No file is replaced until there has been room for all."""
    with ExitStack() as drafts:
        for path, data in reversed(contents.items()):  # They are put in place last first.
            file = drafts.enter_context(replacing(path))
            file.write(data)
            if len(contents) > 1:
                _sync(file)


@contextmanager
def replacing(path: Path, mode: int = 0o666) -> Iterator[BinaryIO]:
    """A draft that takes the place of `path` if all goes well.

    A file that exists keeps its permissions. A new one gets `mode`, less the umask.
    """
    with writing(path):
        if path.exists() and not path.is_file():  # A rename would replace a pipe or a device.
            with io.BufferedWriter(outlet := Outlet(path, "w")) as file:
                yield file
            if outlet.failure:
                raise outlet.failure
            return
        target = Path(os.path.realpath(path))
        if (exists := target.exists()) and not os.access(target, os.W_OK):
            raise OSError(errno.EACCES, os.strerror(errno.EACCES))
        draft = _draft_of(target)
        try:
            flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL
            with os.fdopen(os.open(draft, flags, 0o600 if exists else mode), "wb") as file:
                if exists:
                    _copy_permissions(target, draft)
                yield file
                _sync(file)
            draft.replace(target)
        finally:
            discard(draft)
        sync_folder(target.parent)


def remove_durably(paths: list[Path]) -> None:
    """Remove files or folders that lie side by side. This works on a full disk."""
    gone: dict[Path, Path] = {}
    with writing(paths[0]):
        try:
            for path in paths:
                gone[path] = path.rename(_draft_of(path))
            sync_folder(paths[0].parent)
        except OSError:
            for path, draft in gone.items():
                draft.rename(path)
            raise
    for draft in gone.values():
        discard(draft)


def discard(path: Path) -> None:
    with suppress(OSError):
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        else:
            path.unlink()


def like_names(path: Path) -> Iterator[Path]:
    """`floor.png`, `floor-1.png` and so on: for a file that the user has not named."""
    yield path
    yield from (path.with_stem(f"{path.stem}-{count}") for count in itertools.count(1))


def _draft_of(path: Path) -> Path:
    return path.with_name(f".{secrets.token_hex(4)}.{path.name[-40:]}{DRAFT_SUFFIX}")


def _sync(file: BinaryIO) -> None:
    file.flush()
    if stat.S_ISREG(os.fstat(file.fileno()).st_mode):
        os.fsync(file.fileno())


def _copy_permissions(original: Path, draft: Path) -> None:
    found = original.stat()
    # Only root may give a file away, and a FAT drive has neither owners nor modes.
    for owner in (-1, found.st_gid), (found.st_uid, -1):
        with suppress(PermissionError):
            os.chown(draft, *owner)
    with suppress(PermissionError):
        shutil.copystat(original, draft)
        os.utime(draft)


def check_version(source: object, found: int, known: int) -> None:
    if found > known:
        raise BadInput(
            f"{source}: format version {found} is newer than this release reads ({known}). "
            "Upgrade cnmd."
        )
