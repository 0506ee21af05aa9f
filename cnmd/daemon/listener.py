"""Claims the socket's path for one daemon, and opens it to its owner and group only."""

import fcntl
import os
import socket
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from cnmd.faults import BadInput, Fault

LONGEST_PATH_BYTES = 107
BACKLOG = 4096


@contextmanager
def listening(path: Path) -> Iterator[socket.socket]:
    if len(os.fsencode(path)) > LONGEST_PATH_BYTES:
        raise BadInput(
            f"socket: {path} is over the limit of {LONGEST_PATH_BYTES} bytes. Use a shorter path."
        )
    if path.exists() and not (path.is_socket() or (path.is_file() and not path.stat().st_size)):
        raise BadInput(f"socket: {path} exists and is not a socket. Choose another path.")
    with ExitStack() as stack:
        listener = stack.enter_context(socket.socket(socket.AF_UNIX))
        umask = os.umask(0o007)
        try:
            path.parent.mkdir(0o750, parents=True, exist_ok=True)
            # Binding would take the path from a live daemon without a word.
            lock = stack.enter_context(path.with_name(f"{path.name}.lock").open("a"))
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            path.unlink(missing_ok=True)
            listener.bind(str(path))
            stack.callback(path.unlink, missing_ok=True)
            path.chmod(0o660)
            listener.listen(BACKLOG)
        except BlockingIOError:
            raise Fault(
                "in_use", f"Another cnmd is running on {path}. Stop it, or set another `socket`."
            ) from None
        except OSError as error:
            raise BadInput(
                f"socket: cannot listen on {path}: {error.strerror}. Name a folder you can write."
            ) from error
        finally:
            os.umask(umask)
        yield listener
