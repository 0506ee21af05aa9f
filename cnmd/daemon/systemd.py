"""The notify protocol of sd_notify(3): readiness, a line of status and the watchdog."""

import os
import socket
import time
from contextlib import suppress

FEEDS_A_PERIOD = 4
"""systemd advises two; more leaves most of the period for one slow step."""
PATIENCE_S = 2.0
"""For a manager whose queue is full to take a message that is sent only once."""


class Notifier:
    """Does nothing outside systemd."""

    def __init__(self) -> None:
        address = os.environ.get("NOTIFY_SOCKET", "")
        self._address = "\0" + address[1:] if address.startswith("@") else address
        ours = os.environ.get("WATCHDOG_PID", str(os.getpid())) == str(os.getpid())
        period_s = int(os.environ.get("WATCHDOG_USEC", 0)) / 1e6 if ours else 0.0
        self.feed_every_s = period_s / FEEDS_A_PERIOD or None
        self._next_feed = 0.0

    def send(self, message: str, patience: float = PATIENCE_S) -> None:
        if self._address:
            with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
                manager.settimeout(patience)
                manager.connect(self._address)
                manager.send(message.encode())

    def feed(self) -> None:
        """Cheap enough to call at every heartbeat."""
        if self.feed_every_s and (now := time.monotonic()) >= self._next_feed:
            self._next_feed = now + self.feed_every_s / 2
            self.send("WATCHDOG=1", 0.0)  # A busy manager must not hold up the loop.
