"""Reading the user's files within a limit, and writing files that survive a power cut."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from cnmd.faults import BadInput, Fault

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


def write_durably(path: Path, data: bytes) -> None:
    """Leave the old contents or the new, whenever the power goes."""
    with writing(path):
        if path.exists() and not path.is_file():
            path.write_bytes(data)  # A rename would replace a pipe or a device with a file.
            return
        target = path.resolve()
        draft = target.with_name(f".{os.getpid()}.{target.name[-40:]}{DRAFT_SUFFIX}")
        try:
            with draft.open("wb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(target)
        finally:
            with suppress(OSError):
                draft.unlink()
        sync_folder(target.parent)


def check_version(source: object, found: int, known: int) -> None:
    if found > known:
        raise BadInput(
            f"{source}: format version {found} is newer than this release reads ({known}). "
            "Upgrade cnmd."
        )
