"""What a person changes between jobs, with no move: zones, the map's plan, the route in hand."""

from contextlib import suppress

import numpy as np

from cnmd.faults import BadInput, Fault
from cnmd.jobs.navigator import Navigator
from cnmd.jobs.wiring import wire
from cnmd.learning import imported
from cnmd.plan import FloorPlan
from cnmd.planning import zones
from cnmd.predictive import drawing
from cnmd.predictive.map import PredictiveMap
from cnmd.space import Arrays, Vector

NEAR_M = 1000.0
"""A point farther from the map than this is a slip of the unit or of the frame."""


def set_zones(nav: Navigator, outlines: dict[str, Vector]) -> None:
    """The zones that jobs keep out of, from the next move on."""
    nav.map.zones = outlines
    nav.fence = zones.fence(outlines)


def set_zone(nav: Navigator, name: str, points: Vector) -> None:
    set_zones(nav, nav.zones | {name: points})


def id_of(nav: Navigator) -> str:
    return nav.map.id


def set_id(nav: Navigator, frame: str) -> None:
    nav.map.id = frame


def is_mapped_as(nav: Navigator, frame: str) -> bool:
    return nav.mapped and nav.map.id == frame


def check_near(nav: Navigator, points: Vector, what: str) -> None:
    """A plan's frame may have its origin far away, so distances are from the map itself."""
    known = nav.map.samples.poses[:, :2] if nav.mapped else np.zeros((1, 2))
    low, high = known.min(axis=0), known.max(axis=0)
    if not np.abs(points - points.clip(low, high)).max() < NEAR_M:
        x, y = (low + high) / 2
        raise BadInput(
            f"{what} lies over {NEAR_M:g} m from the map, which is round ({x:.0f}, {y:.0f}). "
            "Give metres in the map's frame."
        )


def floor_plan(nav: Navigator) -> FloorPlan | None:
    return drawing.floor_plan(nav.map) if nav.mapped else None


def stored_plan(nav: Navigator, stored: Arrays) -> FloorPlan | None:
    """Of another map, if it is one that this robot could use."""
    with suppress(BadInput):
        chart = PredictiveMap(nav.sonar, stored=stored)
        return drawing.floor_plan(chart) if len(chart.samples) else None
    return None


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
