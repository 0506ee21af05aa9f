"""From a floor plan to the samples that a robot would have gathered on it."""

import math

import numpy as np
from scipy import ndimage

from cnmd.faults import BadInput
from cnmd.plan import FREE, FloorPlan
from cnmd.predictive.echo_field import EchoField
from cnmd.predictive.map import PredictiveMap
from cnmd.predictive.samples import Samples

SPACING_M = 0.45
NEAREST_WALL_M = 0.25
LARGEST_M2 = 5000.0
# A plan does not say which walls are smooth, so the samples take turns at assuming each.
ECHO_LIMITS = np.radians([20.0, 35.0, 60.0])
UNTRIED_SHARE = 0.8  # real scans fit a plan's map this much worse than a learned one


def import_plan(chart: PredictiveMap, plan: FloorPlan) -> None:
    """Fill an empty map from a plan, in the plan's frame. Unknown cells are taken as solid."""
    free = plan.cells == FREE
    area = np.count_nonzero(free) * plan.resolution**2
    if area > LARGEST_M2:
        raise BadInput(
            f"The plan has {area:.0f} m2 of free floor, and the limit is {LARGEST_M2:.0f}. "
            "Check its resolution, or crop it."
        )
    stride = max(1, round(SPACING_M / plan.resolution))
    standing = np.zeros_like(free)
    standing[::stride, ::stride] = standing[stride // 2 :: stride, stride // 2 :: stride] = True
    standing &= ndimage.distance_transform_edt(free) * plan.resolution > NEAREST_WALL_M
    if not standing.any():
        raise BadInput("The plan has no free floor to stand on. Check its thresholds and negate.")
    rng = np.random.default_rng(0)
    places = plan.points(*np.nonzero(standing))
    poses = np.c_[places, rng.uniform(-math.pi, math.pi, len(places))]

    rows, columns = np.nonzero(~free & ndimage.binary_dilation(free))
    blurred = ndimage.gaussian_filter(free.astype(np.float32), 0.06 / plan.resolution)
    up, right = (slope[rows, columns] for slope in np.gradient(blurred))
    normals = np.arctan2(up, right)
    faces = plan.points(rows + np.sin(normals) / 2, columns + np.cos(normals) / 2)
    if plan.resolution > 0.06:  # coarse cells would leave gaps between the units
        along = plan.resolution / 4 * np.c_[-np.sin(normals), np.cos(normals)]
        faces, normals = np.r_[faces + along, faces - along], np.r_[normals, normals]

    sensations = np.empty((len(poses), len(chart.sonar)))
    kinds = rng.integers(len(ECHO_LIMITS), size=len(poses))
    for kind, limit in enumerate(ECHO_LIMITS):
        walls = EchoField.of_surfaces(chart.sonar, faces, normals + plan.origin[2], limit)
        ranges, chances = walls.expect(poses[kinds == kind], chart.sonar.mounts)
        sensations[kinds == kind] = np.where(chances > 0.5, ranges, np.inf)
        chart.heartbeat()
    chart.samples, chart.imported = Samples.of(poses, sensations, sensed=False), plan
    chart.fit()
    chart.usual_score *= UNTRIED_SHARE
