"""From a floor plan to the samples that a robot would have gathered on it."""

import math

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from cnmd.faults import BadInput
from cnmd.plan import FREE, FloorPlan, check_width
from cnmd.predictive.echo_field import EchoField
from cnmd.predictive.map import PredictiveMap
from cnmd.predictive.samples import Samples
from cnmd.space import compose

SPACING_M = 0.45
NEAREST_WALL_M = 0.25
LARGEST_M2 = 5000.0
# A plan does not say which walls are smooth, so the samples take turns at assuming each.
ECHO_LIMITS = np.radians([20.0, 35.0, 60.0])
UNTRIED_SHARE = 0.65  # real scans fit a plan's map this much worse than a learned one
_NO_FLOOR = "The plan has no free floor to stand on. Check its thresholds and negate."


def import_plan(chart: PredictiveMap, plan: FloorPlan) -> None:
    """Fill an empty map from a plan, in the plan's frame. Unknown cells are taken as solid."""
    free = plan.cells == FREE
    area = np.count_nonzero(free) * plan.resolution**2
    if area > LARGEST_M2:
        raise BadInput(
            f"The plan has {area:.0f} m2 of free floor, and the limit is {LARGEST_M2:.0f}. "
            "Check its resolution, or crop it."
        )
    if not area:
        raise BadInput(_NO_FLOOR)
    cropped = _cropped(plan)
    free = cropped.cells == FREE
    rows, columns = np.nonzero(~free & ndimage.binary_dilation(free))
    stride = max(1, round(SPACING_M / plan.resolution))
    standing = np.zeros_like(free)
    standing[::stride, ::stride] = standing[stride // 2 :: stride, stride // 2 :: stride] = True
    stands = np.argwhere(standing & free)
    stands = stands[
        KDTree(np.c_[rows, columns]).query(stands)[0] * plan.resolution > NEAREST_WALL_M
    ]
    if not len(stands):
        raise BadInput(_NO_FLOOR)
    rng = np.random.default_rng(0)
    places = cropped.points(*stands.T)
    check_width(places, "The plan's free floor", "Check its resolution, or crop it.")
    poses = np.c_[places, rng.uniform(-math.pi, math.pi, len(places))]

    blurred = ndimage.gaussian_filter(free.astype(np.float32), 0.06 / plan.resolution)
    up, right = (slope[rows, columns] for slope in np.gradient(blurred))
    normals = np.arctan2(up, right)
    faces = cropped.points(rows + np.sin(normals) / 2, columns + np.cos(normals) / 2)
    normals = normals + plan.origin[2]
    parts = math.ceil(plan.resolution / 0.06)  # coarse cells would leave gaps between the units
    along = plan.resolution * np.c_[-np.sin(normals), np.cos(normals)]
    faces = np.concatenate([faces + (0.5 - (part + 0.5) / parts) * along for part in range(parts)])
    normals = np.tile(normals, parts)

    sensations = np.empty((len(poses), len(chart.sonar)))
    kinds = rng.integers(len(ECHO_LIMITS), size=len(poses))
    for kind, limit in enumerate(ECHO_LIMITS):
        walls = EchoField.of_surfaces(chart.sonar, faces, normals, limit)
        ranges, chances = walls.expect(poses[kinds == kind], chart.sonar.mounts)
        sensations[kinds == kind] = np.where(chances > 0.5, ranges, np.inf)
        chart.heartbeat()
    chart.samples = Samples.of(poses, sensations, sensed=False)
    chart.imported = FloorPlan(plan.cells, plan.resolution, plan.origin)
    chart.complete = chart.enclosed = True
    chart.fit()
    chart.usual_score *= UNTRIED_SHARE


def _cropped(plan: FloorPlan) -> FloorPlan:
    """The free cells and a margin, so that the work does not grow with the unknown round them."""
    free, stride = plan.cells == FREE, max(1, round(SPACING_M / plan.resolution))
    rows, columns = (np.flatnonzero(free.any(axis=axis)) for axis in (1, 0))
    bottom, left = (max(0, int(each[0]) // stride - 1) * stride for each in (rows, columns))
    cells = plan.cells[bottom : rows[-1] + stride + 1, left : columns[-1] + stride + 1]
    corner = compose(plan.origin, np.array([left, bottom, 0]) * plan.resolution)
    return FloorPlan(cells, plan.resolution, corner)
