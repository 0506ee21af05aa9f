"""Requests about maps and their keep-out zones."""

import numpy as np

from cnmd.client import Json
from cnmd.daemon.bulletin import Bulletin
from cnmd.daemon.memory import Memory
from cnmd.faults import BadInput
from cnmd.files.rosmap import pack_plan, unpack_plan
from cnmd.files.shelf import check_name, no_such
from cnmd.jobs import edits
from cnmd.jobs.snapshot import snapshot
from cnmd.predictive import drawing


class Atlas:
    def __init__(self, memory: Memory, bulletin: Bulletin) -> None:
        self._memory = memory
        self._store = memory.store
        self._bulletin = bulletin

    def plan(self) -> Json:
        navigator = self._memory.navigator
        return {"plan": pack_plan(drawing.floor_plan(navigator.map)) if navigator.mapped else None}

    def list_maps(self) -> Json:
        maps = [
            {"name": name, "versions": [each._asdict() for each in self._store.versions(name)]}
            for name in self._store.map_names()
        ]
        return {"current": self._store.map_name, "maps": maps}

    def import_plan(self, plan: Json, name: str | None) -> Json:
        name = check_name(name or self._store.map_name)
        floor = unpack_plan(plan)
        self._leave()
        navigator = self._memory.fresh()
        edits.import_plan(navigator, floor)
        self._store.use_map(name)
        self._memory.replace(navigator)
        self._store.seal()
        self._memory.save("import")
        return self._current()

    def use(self, name: str) -> Json:
        if check_name(name) != self._store.map_name or self._memory.unusable:
            self._leave()
            stored = self._store.use_map(name)
            self._memory.take_up(lambda: stored)
        return self._current()

    def restore(self, version: int | None) -> Json:
        self._leave()
        stored = self._store.restore_map(version)
        self._memory.take_up(lambda: stored)
        return self._current()

    def delete(self, name: str) -> Json:
        in_use = check_name(name) == self._store.map_name
        if in_use:
            self._refuse_while_recording()
        self._store.delete_map(name)
        if in_use:
            self._memory.replace(self._memory.fresh())
        return {"name": name}

    def list_zones(self) -> Json:
        zones = self._memory.navigator.zones
        return {"zones": {name: points.tolist() for name, points in zones.items()}}

    def set_zone(self, name: str, points: list[list[float]] | None = None) -> Json:
        """Without points, delete it."""
        name, navigator = check_name(name), self._memory.navigator
        if self._memory.unusable:
            raise self._memory.unusable
        if points is None and name not in navigator.zones:
            raise no_such("zone", name, list(navigator.zones))
        edits.set_zone(navigator, name, None if points is None else np.array(points, float))
        self._bulletin.changed("zones")
        self._memory.save()
        return {"name": name, "points": points}

    def _leave(self) -> None:
        """Lose nothing with the navigator that is about to be replaced."""
        self._refuse_while_recording()
        self._memory.save_changes()

    def _refuse_while_recording(self) -> None:
        if snapshot(self._memory.navigator)["recording"]:
            raise BadInput(
                "A route is being recorded. Run `cnmctl route finish` or `cancel` first."
            )

    def _current(self) -> Json:
        return {"name": self._store.map_name, "map": snapshot(self._memory.navigator)["map"]}
