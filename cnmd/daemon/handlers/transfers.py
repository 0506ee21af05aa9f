"""Files too large for one line of the socket, held while they pass through it in chunks."""

import base64
import io
import secrets
import tempfile
import time
from pathlib import Path
from typing import IO

from cnmd.client import CHUNK_BYTES, LARGEST_TRANSFER_BYTES, Json
from cnmd.faults import BadInput
from cnmd.files.disk import too_large, writing

MOST_TRANSFERS = 4
IDLE_S = 120.0
IN_MEMORY_BYTES = 32 << 20
"""So that a usual backup can be made when the disk is full."""
SCRATCH = Path("The daemon's temporary folder")


class Transfers:
    def __init__(self) -> None:
        self._files: dict[str, tuple[IO[bytes], float]] = {}
        """With the time of last use, in that order."""

    def open(self) -> tuple[str, IO[bytes]]:
        if len(self._files) == MOST_TRANSFERS:
            self.take(next(iter(self._files))).close()
        transfer = secrets.token_hex(8)
        self._files[transfer] = tempfile.SpooledTemporaryFile(IN_MEMORY_BYTES), 0.0  # noqa: SIM115
        return transfer, self._use(transfer)

    def take(self, transfer: str) -> IO[bytes]:
        """End a transfer. The caller closes its file."""
        if transfer not in self._files:
            raise BadInput(
                f"There is no transfer {transfer[:40]!r}, or it has lapsed. Begin again."
            )
        file, _ = self._files.pop(transfer)
        file.seek(0)
        return file

    def upload(self, transfer: str | None, data: str) -> Json:
        try:
            chunk = base64.b64decode(data, validate=True)
        except ValueError:
            raise BadInput("upload: data: should be base64.") from None
        transfer, file = (transfer, self._use(transfer)) if transfer else self.open()
        if file.seek(0, io.SEEK_END) + len(chunk) > LARGEST_TRANSFER_BYTES:
            self.take(transfer).close()
            raise too_large("The upload", LARGEST_TRANSFER_BYTES)
        with writing(SCRATCH):
            file.write(chunk)
            file.flush()
        return {"transfer": transfer, "size": file.tell()}

    def download(self, transfer: str, offset: int) -> Json:
        file = self._use(transfer)
        file.seek(offset)
        return {"data": base64.b64encode(file.read(CHUNK_BYTES)).decode()}

    def drop_idle(self) -> None:
        for transfer, (_, used) in list(self._files.items()):
            if time.monotonic() - used > IDLE_S:
                self.take(transfer).close()

    def _use(self, transfer: str) -> IO[bytes]:
        file = self.take(transfer)
        self._files[transfer] = file, time.monotonic()
        return file
