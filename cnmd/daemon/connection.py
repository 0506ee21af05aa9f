"""One client of the socket: JSON-RPC 2.0 objects, one a line, in both directions."""

import asyncio
import math
import select
from typing import Any

from pydantic_core import from_json, to_json

from cnmd.client import Json
from cnmd.faults import BadInput, Fault

PARSE_ERROR, INVALID_REQUEST, NO_SUCH_METHOD = -32700, -32600, -32601
INVALID_PARAMS, FAILED = -32602, -32000

UNREAD_BYTES = 1 << 18
"""A client with this much still to read is sent no notifications until it catches up."""


class Malformed(BadInput):
    def __init__(self, code: int, message: str, identity: Any = None) -> None:
        super().__init__(message)
        self.code = code
        self.identity = identity


def parse(line: bytes) -> Json:
    try:
        request = from_json(line, allow_inf_nan=False)
    except ValueError as error:
        raise Malformed(PARSE_ERROR, f"Not JSON: {error}. Send one object a line.") from error
    if not isinstance(request, dict):
        raise Malformed(INVALID_REQUEST, "Send one JSON object a line; batches are not read.")
    identity = request.get("id")
    number = type(identity) is int or (type(identity) is float and math.isfinite(identity))
    if not (number or isinstance(identity, str | None)):
        raise Malformed(INVALID_REQUEST, "`id` must be a string, a number or null.")
    if request.get("jsonrpc") != "2.0" or not isinstance(request.get("method"), str):
        raise Malformed(
            INVALID_REQUEST, 'A request needs "jsonrpc": "2.0" and a "method" name.', identity
        )
    return request


def encode(**message: Any) -> bytes:
    """JSON has no inf or nan: no echo, like no reading, is null."""
    message = {"jsonrpc": "2.0", **message}
    return to_json(message, inf_nan_mode="null", fallback=lambda array: array.tolist()) + b"\n"


def failure(identity: Any, fault: Fault, details: Json | None = None) -> bytes:
    code = INVALID_PARAMS if isinstance(fault, BadInput) else FAILED
    error = {
        "code": fault.code if isinstance(fault, Malformed) else code,
        "message": str(fault).encode(errors="replace").decode(),
        "data": {"kind": fault.kind, **(details or {})},
    }
    return encode(id=identity, error=error)


class Connection:
    def __init__(self, writer: asyncio.StreamWriter) -> None:
        self.writer = writer
        self.subscribed = False
        self.pending: set[asyncio.Task[None]] = set()

    def send(self, line: bytes) -> None:
        if not self.writer.is_closing():
            self.writer.write(line)

    def notify(self, line: bytes) -> None:
        if self.writer.transport.get_write_buffer_size() < UNREAD_BYTES:
            self.send(line)

    async def hung_up(self) -> None:
        """Return once the client has gone. One that has only finished sending, as socat does
        at the end of its input, is still there to read its answers."""
        if self.writer.is_closing():
            return
        loop, gone = asyncio.get_running_loop(), asyncio.Event()
        # The duplicate outlives the transport, which closes its own on a failed write.
        with select.epoll() as poll, self.writer.get_extra_info("socket").dup() as peer:
            poll.register(peer, select.EPOLLHUP)
            loop.add_reader(poll, gone.set)
            try:
                await gone.wait()
            finally:
                loop.remove_reader(poll)
