"""Content-addressable planning by search: every place that has a sensation."""

from typing import NamedTuple, Protocol

import numpy as np

from cnmd.orienting.tracking import TEMPER, locate
from cnmd.predictive import panorama
from cnmd.predictive.map import PredictiveMap
from cnmd.sonar import Sonar
from cnmd.space import Vector, wrap

PEAKS = 60
LEAST_FIT = 0.3  # below this share of the usual evidence, a place does not have the sensation
SLACK_M, SLACK_SHARE = 0.04, 0.04  # two readings of one surface differ by less
FAR = 0.6  # of the sonar's range
SKETCH_BEARINGS = 0.5  # a goal that gives no more than this share of the bearings is partial


class Place(NamedTuple):
    pose: Vector
    fit: float
    """How well the map explains the sensation there; about 1 where it was sensed."""
    trail: Vector | None = None
    """The states to pass on the way, if the planner names any."""


class Planner(Protocol):
    def __call__(self, chart: PredictiveMap, pose: Vector | None, goal: Vector, /) -> list[Place]:
        """The places that have the sensation `goal`, likeliest first."""


def is_partial(goal: Vector) -> bool:
    return bool(np.mean(~np.isnan(goal)) <= SKETCH_BEARINGS)


def misses(goal: Vector, ranges: Vector, sonar: Sonar) -> Vector:
    """By how many slacks each of `ranges` misses the goal; nan where either says nothing."""
    top = FAR * sonar.max_range if is_partial(goal) else sonar.max_range
    ceiling = np.where(np.isinf(goal), top, sonar.max_range + is_partial(goal))
    wanted = np.minimum(goal, ceiling)
    return np.asarray((np.minimum(ranges, ceiling) - wanted) / (SLACK_M + SLACK_SHARE * wanted))


def search(
    chart: PredictiveMap, _pose: Vector | None, goal: Vector, near: Vector | None = None
) -> list[Place]:
    if is_partial(goal):
        return _search_partial(chart, goal)
    places = []
    for peak in chart.panorama.peaks([(np.zeros(3), goal)], PEAKS if near is None else 20, near):
        fix = locate(chart.description, peak, panorama.COVARIANCE, goal)
        if fix.evidence > 0.5 * LEAST_FIT * TEMPER * chart.usual_score:
            fix = locate(chart.description, fix.pose, panorama.COVARIANCE / 4, goal)
            places.append(Place(fix.pose, fix.evidence / TEMPER / chart.usual_score))
    return _distinct([place for place in places if place.fit >= LEAST_FIT])


def _search_partial(chart: PredictiveMap, goal: Vector) -> list[Place]:
    said = np.flatnonzero(~np.isnan(goal))
    table, sonar = chart.panorama, chart.sonar
    rng = np.random.default_rng(0)

    def error(ranges: Vector, chances: Vector) -> Vector:
        heard, silent = (
            np.minimum(misses(goal, r, sonar) ** 2, 9) for r in (ranges, ranges + np.inf)
        )
        return np.asarray((chances * heard + (1 - chances) * silent)[:, said].mean(axis=1))

    headings = np.arange(0, panorama.HEADINGS, 2) * 2 * np.pi / panorama.HEADINGS
    errors = np.empty((len(headings), len(table.places)))
    for row, heading in zip(errors, headings, strict=True):
        row[:] = error(*table.expect(np.c_[table.places, np.full(len(row), heading)])[1:])
        chart.heartbeat()
    errors += 3.0 * (chart.floor.clearance[chart.floor.cells(table.places)] < 0.4)
    places = []
    for index in np.argsort(errors.min(axis=0))[: 2 * PEAKS]:
        pose = np.r_[table.places[index], headings[errors[:, index].argmin()]]
        poses = pose + rng.normal(size=(24, 3)) * 0.06
        fine = error(*chart.description.expect(poses, sonar.mounts))
        places.append(Place(poses[fine.argmin()], 1 - float(fine.min()) / 4))
    return _distinct([place for place in places if place.fit >= LEAST_FIT])


def _distinct(places: list[Place]) -> list[Place]:
    kept: list[Place] = []
    for place in sorted(places, key=lambda place: -place.fit):
        gaps = (place.pose - other.pose for other in kept)
        if not any(np.hypot(x, y) < 0.2 and abs(wrap(turn)) < 0.2 for x, y, turn in gaps):
            kept.append(place)
    return kept
