"""What a person changes between jobs, with no move: zones, the map's plan, the route in hand."""

import numpy as np

from cnmd.faults import BadInput, Fault
from cnmd.jobs.navigator import Navigator
from cnmd.jobs.wiring import wire
from cnmd.learning import imported
from cnmd.plan import FloorPlan
from cnmd.planning import zones
from cnmd.space import Vector


def set_zone(nav: Navigator, name: str, points: Vector | None) -> None:
    if points is None:
        del nav.zones[name]
    elif len(points) < 2 or not np.abs(points).max() < 1000:
        raise BadInput("A zone takes two or more points, each within 1000 m of the origin.")
    elif not nav.mapped:
        raise Fault("no_map", "A zone is drawn on a map. Begin one with `learn --steps 1`.")
    else:
        nav.zones[name] = points
    nav.fence = zones.fence(nav.zones)
    nav.unsaved += 1


def import_plan(nav: Navigator, plan: FloorPlan) -> None:
    nav.require_coordinates("A floor plan")
    parts = wire(nav.profile, nav.methods, None, nav.heartbeat)
    imported.import_plan(parts.map, plan)
    nav.adopt(parts)
    nav.unsaved += 1


def begin_route(nav: Navigator, name: str, states: bool) -> None:
    if states:
        nav.require_coordinates("A route of states")
        if not nav.mapped:
            raise Fault("no_map", "A route of states needs a map. Run `cnmctl learn` first.")
    nav.teacher.begin(name, states)
