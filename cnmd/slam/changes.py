"""Telling lasting changes of the floor from passers-by: they are there again on later errands."""

from collections.abc import Callable

import numpy as np
from scipy import ndimage, spatial

from cnmd.predictive.map import PredictiveMap
from cnmd.predictive.occupancy import CELL_M, REACH_M, distances
from cnmd.predictive.samples import Samples
from cnmd.robot import reflectors as heard
from cnmd.robot.reflectors import Sweep
from cnmd.sonar import Sonar
from cnmd.space import Array, Vector, compose

SAME_M = 0.15  # two sightings this near together are of one thing
NEAR_M = 1.5  # a farther echo says too little about where its thing stands
SURE_CHANCE = 0.75  # D must have been this sure of an echo, for its absence to count
BEYOND_M = 0.25
CLEARED_M = 1.0  # a sample vouches for empty floor out to its nearest echo, but no farther
PASSAGE_M = 1.2  # half the side of the square in which a thing may be shutting a passage
LOOKED_M = 0.8  # a thing that goes unnoticed from this near is not there
INSIDE_M = 0.25  # a sample this near a new thing stood where no robot can now
MOST_ERASED = 0.6
ERRANDS = 2  # that must agree, with none between them that disagrees
MOST_SUSPECTS = 5000


class Suspects:
    """Points where the floor seemed to differ from the map, and on how many errands it did."""

    def __init__(self) -> None:
        self._points, self._counts = np.empty((0, 2)), np.empty(0, int)

    def judge(
        self, sightings: list[Vector], track: Vector, refuted: Callable[[Vector], Array]
    ) -> Vector:
        """Take in the sightings of each scan of an errand. Return those now beyond doubt."""
        seen, scans = (
            np.concatenate(sightings),
            np.repeat(np.arange(len(track)), [*map(len, sightings)]),
        )
        pairs = spatial.KDTree(seen).query_pairs(SAME_M, output_type="ndarray")
        borne_out = np.unique(pairs[scans[pairs[:, 0]] != scans[pairs[:, 1]]])
        glimpsed, seen = seen, seen[borne_out]  # ghosts and walkers are in one scan only
        seen = seen[np.unique(np.round(seen / 2 / CELL_M), axis=0, return_index=True)[1]]
        gaps, earlier = spatial.KDTree(self._points).query(seen)
        counts = 1 + np.where(gaps < SAME_M, np.r_[self._counts, 0][earlier], 0)
        missed = within(self._points, track, LOOKED_M) & ~within(self._points, glimpsed, 2 * SAME_M)
        older = ~missed & ~within(self._points, seen, 2 * CELL_M)
        points, counts = np.r_[self._points[older], seen], np.r_[self._counts[older], counts]
        standing, fresh = ~refuted(points), np.arange(len(points)) >= older.sum()
        self._points = points[standing][-MOST_SUSPECTS:]
        self._counts = counts[standing][-MOST_SUSPECTS:]
        return np.asarray(points[standing & fresh & (counts >= ERRANDS)])


def within(points: Vector, others: Vector, metres: float) -> Array:
    return np.asarray(spatial.KDTree(others).query(points)[0] < metres)


def ends(sonar: Sonar, pose: Vector, ranges: Vector, beams: Array) -> Vector:
    """Where the axes of those beams reach their ranges."""
    x, y, axes = compose(pose, sonar.mounts[beams]).T
    return np.column_stack([x + ranges[beams] * np.cos(axes), y + ranges[beams] * np.sin(axes)])


def missing(chart: PredictiveMap, pose: Vector, sensation: Vector) -> Vector:
    """Where the map is sure of an echo, and two neighbouring beams or more went on past it."""
    (ranges,), (chances,) = chart.field.expect(pose[None], chart.sonar.mounts)
    passed = (chances > SURE_CHANCE) & (ranges < NEAR_M) & (sensation > ranges + BEYOND_M)
    bearings = chart.sonar.bearings
    company = (np.cos(bearings[:, None] - bearings[passed]) > np.cos(0.55)).sum(axis=1)
    return ends(chart.sonar, pose, ranges, passed & (company > 1))


def on_open_floor(chart: PredictiveMap, pose: Vector, sensation: Vector) -> Vector:
    """The reflectors that would be new solids, if this scan had a vote."""
    rows = Sweep.of(chart.sonar, sensation).reflectors
    points = heard.points(heard.placed(pose, rows[rows[:, heard.RANGE] < REACH_M]))
    cells = chart.floor.cells(points)
    return np.asarray(points[chart.floor.free[cells] & (chart.floor.clearance[cells] > SAME_M)])


def cleared(scans: Samples, points: Vector) -> Array:
    """For each scan (rows), which of the points it shows to be empty floor."""
    nearest = np.fmin.reduce(scans.sensations, axis=1, initial=CLEARED_M)
    return np.asarray(spatial.distance.cdist(scans.poses[:, :2], points) < nearest[:, None] - 0.08)


def shutting(chart: PredictiveMap, points: Vector, radius: float) -> Array:
    """Which of these new things cut a passage. A shut door is soon open again, and only a robot
    that still plans through it will find that out."""
    floor, span = chart.floor, int(PASSAGE_M / CELL_M)
    solid = floor.solid.copy()
    solid[floor.cells(points)] = True
    after = distances(solid)
    shuts = np.zeros(len(points), bool)
    for index, (row, column) in enumerate(zip(*floor.cells(points), strict=True)):
        square = np.s_[max(row - span, 0) : row + span, max(column - span, 0) : column + span]
        seen = floor.free[square]
        was, _ = ndimage.label(seen & (floor.clearance[square] > radius - 0.03))
        now, count = ndimage.label(seen & (after[square] > radius + 0.05))
        parts = [was[now == part][0] for part in range(1, count + 1) if (now == part).sum() > 32]
        shuts[index] = len(set(parts)) < len(parts)
    return within(points, points[shuts], 4 * SAME_M)


def without(chart: PredictiveMap, come: Vector, gone: Vector) -> tuple[Samples, int]:
    """The samples, less whatever they say against these changes, and how many that touched."""
    samples, sonar, points = chart.samples, chart.sonar, np.r_[come, gone]
    sensations, kept = samples.sensations.copy(), np.ones(len(samples), bool)
    is_gone, touched = np.arange(len(points)) >= len(come), 0
    for index in np.flatnonzero(within(samples.poses[:, :2], points, sonar.max_range)):
        x, y, axes = compose(samples.poses[index], sonar.mounts).T[..., None]
        local = (points @ [1, 1j] - x - 1j * y) * np.exp(-1j * axes)
        ranges, distance = sensations[index, :, None], np.abs(local)
        covered = np.abs(local.imag) < local.real * np.tan(chart.field.cone / 2) + 0.03
        echoed, passed = np.abs(ranges - distance) < SAME_M, ranges > distance + SAME_M
        # A pulse may glance off a thing that is there, so only near silences are held against it.
        passed &= (distance < CLEARED_M) | np.isfinite(ranges)
        stale = covered & np.where(is_gone, echoed, passed)
        kept[index] = not (distance[:, ~is_gone] < INSIDE_M).any()
        sensations[index, stale.any(axis=1)] = np.nan
        kept[index] &= np.isnan(sensations[index]).mean() < MOST_ERASED
        touched += stale.any()
    return Samples(samples.poses, sensations, samples.sensed)[kept], int(touched)
