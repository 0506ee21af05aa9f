"""A floor plan as something to hear and to hit, in metres and in the plan's frame."""

import math

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from cnmd.mock import rays
from cnmd.mock.physics import Physics
from cnmd.plan import FREE, FloorPlan
from cnmd.robot.profile import Body
from cnmd.space import Vector, between, compose

PATCH_M = 2.5
"""Surfaces are smooth or rough in stretches of about a room's wall."""


class Ground:
    def __init__(self, plan: FloorPlan, physics: Physics, rng: np.random.Generator) -> None:
        self._physics = physics
        self.lay(plan)
        self._patch = PATCH_M * rng.uniform(0.8, 1.2) / plan.resolution
        shape = [int(cells / self._patch) + 1 for cells in self._depth.shape]
        order = rng.permutation(math.prod(shape)).reshape(shape)
        self._smooth = order < physics.smooth_share * order.size

    def lay(self, plan: FloorPlan) -> None:
        """Change to another plan of the same size. Unknown cells, and all outside, are solid."""
        self.plan = plan
        self._depth = ndimage.distance_transform_edt(np.pad(plan.cells == FREE, 1)).astype("f4")
        self._reachable: dict[float, NDArray[np.bool_]] = {}

    def _in_cells(self, poses: Vector) -> Vector:
        local = np.ascontiguousarray(between(self.plan.origin, poses))
        local[..., :2] = local[..., :2] / self.plan.resolution + 1
        return local

    def _people_in_cells(self, people: Vector) -> Vector:
        if not len(people):
            return people
        local = self._in_cells(people)
        local[:, 2] = people[:, 2] / self.plan.resolution
        return local

    def echoes(self, sonars: Vector, reach: float, people: Vector) -> Vector:
        physics, cell = self._physics, self.plan.resolution
        return cell * rays.echoes(
            self._depth,
            self._smooth,
            self._patch,
            self._people_in_cells(people),
            self._in_cells(sonars),
            physics.cone,
            physics.smooth_limit,
            physics.rough_limit,
            physics.sharp_corners,
            reach / cell,
        )

    def free_run(self, way: Vector, body: Body, people: Vector) -> int:
        """How many of the poses on `way` the body reaches before it touches something."""
        boxed = body.length and body.width
        shape = [(body.length or 0) / 2, (body.width or 0) / 2, 0 if boxed else body.radius]
        return rays.free_run(
            self._depth,
            self._people_in_cells(people),
            self._in_cells(way),
            np.array(shape) / self.plan.resolution,
        )

    def clearance(self, xy: Vector) -> Vector:
        poses = np.zeros((*xy.shape[:-1], 3))
        poses[..., :2] = xy[..., :2]
        columns, rows, _ = self._in_cells(poses.reshape(-1, 3)).T - 0.5
        depth = ndimage.map_coordinates(self._depth, [rows, columns], float, order=1)
        metres: Vector = np.maximum(depth - 0.5, 0) * self.plan.resolution
        return metres.reshape(poses.shape[:-1])[()]

    def roomy(self, radius: float) -> NDArray[np.bool_]:
        roomy: NDArray[np.bool_] = self._depth[1:-1, 1:-1] >= radius / self.plan.resolution + 0.5
        return roomy

    def reachable(self, radius: float) -> NDArray[np.bool_]:
        """The largest connected set of cells in which a disc's centre can be."""
        if radius not in self._reachable:
            labels, _ = ndimage.label(self.roomy(radius))
            sizes = np.bincount(labels[labels > 0], minlength=1)
            self._reachable[radius] = (labels == sizes.argmax()) & (labels > 0)
        return self._reachable[radius]

    def centres(self, cells: NDArray[np.intp]) -> Vector:
        """The x and y of cells given by their flat indices."""
        rows, columns = np.divmod(cells, self.plan.cells.shape[1])
        local = np.column_stack([columns + 0.5, rows + 0.5, 0 * rows]) * self.plan.resolution
        return compose(self.plan.origin, local)[:, :2]
