"""The stored routes and places, read and written for this robot's sonars."""

from dataclasses import replace
from pathlib import PurePath

import numpy as np

from cnmd.client import Json
from cnmd.daemon.bulletin import Bulletin
from cnmd.daemon.memory import Memory
from cnmd.faults import Fault
from cnmd.files.routes import format_route, parse_route
from cnmd.files.shelf import check_name
from cnmd.jobs import edits
from cnmd.jobs.snapshot import snapshot
from cnmd.route import Route
from cnmd.sonar import Sonar


class Library:
    def __init__(self, memory: Memory, sonar: Sonar, bulletin: Bulletin) -> None:
        self._memory = memory
        self._routes, self._places = memory.store.routes, memory.store.places
        self._sonar = sonar
        self._bulletin = bulletin
        self._lengths: dict[str, int | None] = {}
        self._unstored: Route | None = None
        """A finished recording that the disk would not take."""

    def route(self, route: str | None, text: str | None = None, source: str = "route") -> Route:
        if route is not None:
            text, source = self._routes.load(route), f"The stored route {route!r}"
        return parse_route(text or "", self._sonar, source)

    def place(self, name: str) -> Route:
        """Its sensation, and the pose that it was saved at, which counts only in that map."""
        return parse_route(self._places.load(name), self._sonar, f"The place {name!r}")

    def here(self) -> Route:
        sensation = self._memory.navigator.sensation
        assert sensation is not None, "called after a scan"
        return Route(np.array([sensation]))

    def text(self, route: Route) -> str:
        return format_route(route, self._sonar)

    def record(self, name: str, states: bool) -> Json:
        name = check_name(name)
        edits.begin_route(self._memory.navigator, name, states)
        self._unstored = None
        return {"name": name, "sensations": 0, "states": states}

    def finish(self) -> Json:
        navigator = self._memory.navigator
        route = self._unstored = self._unstored or navigator.teacher.finish(navigator.map)
        stored = self._store(route.name or "route", self.text(route), route)
        self._unstored = None
        return stored

    def cancel(self) -> Json:
        unstored, self._unstored = self._unstored, None
        return {"name": unstored.name if unstored else self._memory.navigator.teacher.cancel()}

    def import_route(self, text: str, source: str, name: str | None) -> Json:
        route = self.route(None, text, source)
        stored = self._store(name or route.name or PurePath(source).stem, text, route)
        del stored["text"]
        return stored

    def get_route(self, name: str) -> Json:
        return {"name": name, "sensations": self._length(name), "text": self._routes.load(name)}

    def list_routes(self) -> Json:
        names = self._routes.names()
        return {"routes": [{"name": name, "sensations": self._length(name)} for name in names]}

    def delete_route(self, name: str) -> Json:
        self._routes.delete(name)
        self._lengths.pop(name, None)
        self._bulletin.changed("routes")
        return {"name": name}

    def save_place(self, name: str) -> Json:
        place, now = replace(self.here(), name=name), snapshot(self._memory.navigator)
        pose = now["pose"] if now["oriented"] and now["map"] else None
        if pose:
            hint = np.array([[pose["x"], pose["y"], pose["heading"]]])
            place = replace(place, states=hint, map_id=now["map"]["id"])
        self._places.save(name, self.text(place))
        self._bulletin.changed("places")
        return {"name": name, "pose": pose}

    def list_places(self) -> Json:
        return {
            "places": [{"name": name, "pose": self._hint(name)} for name in self._places.names()]
        }

    def delete_place(self, name: str) -> Json:
        self._places.delete(name)
        self._bulletin.changed("places")
        return {"name": name}

    def _store(self, name: str, text: str, route: Route) -> Json:
        name = check_name(name)
        self._routes.save(name, text)
        self._lengths[name] = len(route.sensations)
        self._bulletin.changed("routes")
        return {"name": name, "sensations": len(route.sensations), "text": text}

    def _length(self, name: str) -> int | None:
        """None for one that this robot cannot read, which must still be listed and exported."""
        if name not in self._lengths:
            try:
                self._lengths[name] = len(self.route(name).sensations)
            except Fault:
                return None
        return self._lengths[name]

    def _hint(self, name: str) -> Json | None:
        try:
            place = self.place(name)
        except Fault:
            return None
        current = self._bulletin.status.get("map")
        if place.states is None or not current or place.map_id != current["id"]:
            return None
        return dict(zip(("x", "y", "heading"), place.states[0].tolist(), strict=True))
