"""What the loop publishes and the socket reads, so that neither waits for the other."""

import math
import threading
import time
from collections import deque
from collections.abc import Callable

from cnmd.client import Json
from cnmd.faults import Fault

TRAIL_POINTS = 2000
TRAIL_SPACING_M = 0.02
FAULTS_KEPT = 50


class StatusPublisher:
    def __init__(self, facts: Json) -> None:
        self.current: Json = {
            "state": "idle",
            "oriented": False,
            "pose": None,
            "connected": False,
            "ready": False,
            "fault": None,
            "map_name": None,
            **facts,
        }
        """Replaced whole, never changed, so any thread may read it."""
        self.listener: Callable[[Json], None] = lambda event: None
        self._lock = threading.RLock()
        self._job: str | None = None
        self._standing: dict[str, Fault] = {}
        self._last_reported: Fault | None = None
        self._faults: deque[Json] = deque(maxlen=FAULTS_KEPT)
        self._trail: deque[tuple[float, float]] = deque(maxlen=TRAIL_POINTS)

    def update(self, **changes: object) -> None:
        with self._lock:
            fault = next(iter(self._standing.values()), None)
            state = self._job or ("fault" if fault else "idle")
            self.current = self.current | changes | {"state": state, "fault": problem(fault)}
            self._extend_trail()
            self.listener({"type": "status", "status": self.current})

    def set_job(self, name: str | None) -> None:
        with self._lock:
            self._job = name
            self.update()

    def set_fault(self, part: str, fault: Fault | None) -> bool:
        """Note what is wrong with a part until it is put right. True if that is news."""
        with self._lock:
            before = self._standing.get(part)
            if (before and before.kind) == (fault and fault.kind):
                if fault and str(fault) != str(before):
                    self._standing[part] = fault
                    self.update()
                return False
            if fault:
                self._standing[part] = fault
                self.report(fault)
            else:
                del self._standing[part]
            self.update()
        return True

    def report(self, fault: Fault) -> None:
        entry = {"kind": fault.kind, "message": str(fault), "time": time.time()}
        with self._lock:
            if fault is self._last_reported:
                return
            self._last_reported = fault
            self._faults.append(entry)
        self.listener({"type": "fault", **entry})

    def job_ended(self, name: str, outcome: Json | Fault) -> None:
        ending = {"error": problem(outcome)} if isinstance(outcome, Fault) else {"result": outcome}
        self.listener({"type": "job", "job": name, **ending})

    def changed(self, what: str) -> None:
        self.listener({"type": "changed", "what": what})

    def clear_trail(self) -> None:
        with self._lock:
            self._trail.clear()

    def faults(self) -> Json:
        with self._lock:
            return {"faults": list(self._faults)}

    def trail(self) -> Json:
        with self._lock:
            return {"trail": list(self._trail)}

    def _extend_trail(self) -> None:
        pose = self.current["pose"]
        if pose and self.current["oriented"]:
            point = round(pose["x"], 3), round(pose["y"], 3)
            if not self._trail or math.dist(point, self._trail[-1]) > TRAIL_SPACING_M:
                self._trail.append(point)


def problem(fault: Fault | None) -> Json | None:
    return {"kind": fault.kind, "message": str(fault)} if fault else None
