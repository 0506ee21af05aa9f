"""Small named texts, each stored twice under a checksum, so that one damaged file loses nothing."""

import re
import unicodedata
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from cnmd.faults import BadInput, Fault
from cnmd.files import document
from cnmd.files.disk import read_bytes, sync_folder, too_large, write_durably, writing

MAX_NAME = 48
"""Characters: four bytes each still fit a file name."""
MAX_ENTRIES = 1000

_NAME = re.compile(rf"\w[\w .'()+-]{{0,{MAX_NAME - 1}}}(?<! )")
_SUFFIXES = ".yaml", ".twin"


def check_name(name: str) -> str:
    """The name as it is stored. It holds no separator, so it cannot leave its folder."""
    name = unicodedata.normalize("NFC", name)
    if not _NAME.fullmatch(name):
        raise BadInput(
            f"{name[:80]!r} cannot be a name. Use up to {MAX_NAME} letters, digits, spaces "
            "and - _ . ' ( ) +, starting with a letter or digit."
        )
    return name


def no_such(kind: str, name: str, names: list[str]) -> BadInput:
    stored = f"Stored: {', '.join(names[:20])}." if names else "None is stored yet."
    return BadInput(f"There is no {kind} named {name!r}. {stored}")


def _stamp(body: bytes) -> bytes:
    # A YAML file that is cut short often still parses, so parsing is no test of damage.
    return b"# crc32 %08x\n" % zlib.crc32(body)


class Shelf:
    def __init__(self, folder: Path, kind: str, set_aside: Callable[[Path], None]) -> None:
        self._folder = folder
        self._kind = kind
        self._set_aside = set_aside

    def names(self) -> list[str]:
        return sorted({path.stem for path in self._folder.glob("*") if path.suffix in _SUFFIXES})

    def __contains__(self, name: str) -> bool:
        return unicodedata.normalize("NFC", name) in self.names()

    def save(self, name: str, text: str) -> None:
        first, twin = self._copies(name)
        body = text.encode()
        if len(body) > document.MAX_BYTES:
            raise too_large(f"The {self._kind} {name!r}", document.MAX_BYTES)
        if name not in self and len(self.names()) >= MAX_ENTRIES:
            raise BadInput(f"{MAX_ENTRIES} {self._kind}s are stored, the limit. Delete one first.")
        with writing(self._folder):
            self._folder.mkdir(exist_ok=True)
            sync_folder(self._folder.parent)
        write_durably(first, _stamp(body) + body)
        # The text is safe by now, and `load` makes up for a twin that found no room.
        with suppress(Fault):
            write_durably(twin, _stamp(body) + body)

    def load(self, name: str) -> str:
        copies = self._copies(name)
        if not any(path.exists() for path in copies):
            raise no_such(self._kind, name, self.names())
        bodies = [self._intact(path) for path in copies]
        body = next((body for body in bodies if body is not None), None)
        if body is None:
            raise Fault(
                "storage",
                f"Both copies of the {self._kind} {name!r} were damaged, and are set aside in "
                "the state folder. Record or import it again.",
            )
        for path, found in zip(copies, bodies, strict=True):
            if found != body:
                with suppress(Fault):
                    write_durably(path, _stamp(body) + body)
        return body.decode()

    def delete(self, name: str) -> None:
        if name not in self:
            raise no_such(self._kind, check_name(name), self.names())
        with writing(self._folder):
            for path in reversed(self._copies(name)):
                path.unlink(missing_ok=True)
            sync_folder(self._folder)

    def _copies(self, name: str) -> list[Path]:
        return [self._folder / (check_name(name) + suffix) for suffix in _SUFFIXES]

    def _intact(self, path: Path) -> bytes | None:
        if not path.exists():
            return None
        stamp, newline, body = read_bytes(path, 2 * document.MAX_BYTES).partition(b"\n")
        if stamp + newline == _stamp(body):
            return body
        self._set_aside(path)
        return None
