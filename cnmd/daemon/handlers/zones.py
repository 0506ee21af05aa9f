"""Requests about the keep-out zones of the map in use."""

import numpy as np

from cnmd.client import Json
from cnmd.daemon.memory import Memory
from cnmd.faults import Fault
from cnmd.files.names import check_name, name_in_use, no_such
from cnmd.files.zones import Zone, ZoneSet
from cnmd.jobs import edits
from cnmd.planning.zones import check_length, check_outline


class ZoneHandlers:
    def __init__(self, memory: Memory) -> None:
        self._memory = memory

    def list_zones(self) -> Json:
        stored = self._memory.zones
        return {
            "zones": {name: zone.points for name, zone in stored.zones.items()},
            "unconfirmed": stored.outside(self._memory.frame),
            "lost": stored.lost,
        }

    def set_zone(self, name: str, points: list[tuple[float, float]], replace: bool) -> Json:
        name, stored = check_name(name), self._editable()
        if name in stored.zones and not replace:
            raise name_in_use("zone", name)
        check_outline(np.array(points, float))
        zones = stored.zones | {name: self._on_this_map(name, points)}
        check_length([np.array(zone.points) for zone in zones.values()])
        self._memory.save_zones(stored.but(zones=zones))
        return {"name": name, "points": points}

    def delete(self, name: str) -> Json:
        name, stored = self._stored_name(name), self._editable()
        others = {key: zone for key, zone in stored.zones.items() if key != name}
        self._memory.save_zones(stored.but(zones=others))
        return {"name": name, "points": None}

    def confirm(self, name: str | None) -> Json:
        """The owner's word that a zone lies right on this map; without a name, that all do."""
        stored = self._editable()
        names = [self._stored_name(name)] if name else stored.outside(self._memory.frame)
        kept = {each: self._on_this_map(each, stored.zones[each].points) for each in names}
        lost = stored.lost and name is not None
        self._memory.save_zones(stored.but(zones=stored.zones | kept, lost=lost))
        return {"confirmed": names}

    def _editable(self) -> ZoneSet:
        if self._memory.unusable:
            raise self._memory.unusable
        return self._memory.zones

    def _stored_name(self, name: str) -> str:
        name, names = check_name(name), list(self._memory.zones.zones)
        if name not in names:
            raise no_such("zone", name, names)
        return name

    def _on_this_map(self, name: str, points: list[tuple[float, float]]) -> Zone:
        if (frame := self._memory.frame) is None:
            remedy = "Begin one with `learn --steps 1`"
            if self._memory.zones.zones:
                remedy = "Import or restore the one that the zones were drawn on, or delete them"
            raise Fault("no_map", f"A zone is drawn on a map. {remedy}.")
        what = f"A point of the zone {name!r}"
        edits.check_near(self._memory.session, np.array(points, float), what)
        return Zone(points=points, frame=frame)
