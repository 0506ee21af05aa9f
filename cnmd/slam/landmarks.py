"""The walls and points that explain some echoes.

They are found afresh whenever the poses have changed, so no echo stays bound to a wrong one.
"""

import math

import numpy as np

from cnmd.slam import specular
from cnmd.slam.arcs import Arcs, tabulate
from cnmd.slam.point_landmarks import find_points, point_misfits
from cnmd.slam.scans import Echoes
from cnmd.slam.walls import find_walls, wall_misfits
from cnmd.space import Vector, compose, wrap

_SHORT_ARC_M = 1.5
"""Within this range, the middle of an arc will do for the place of an unexplained echo."""


class Landmarks:
    def __init__(self, echoes: Echoes, poses: Vector, half_cone: float, slack: float) -> None:
        self._echoes, self._half_cone = echoes, half_cone
        self.walls, self.points = np.zeros((0, 4)), np.zeros((0, 2))
        self.wall_of, self.point_of = np.full((2, len(echoes.ranges)), -1)
        """For each echo, or -1."""
        if echoes.spreads.any():
            found = specular.find_landmarks(echoes, poses, slack)
            self.walls, self.wall_of, self.points, self.point_of = found
        elif len(echoes.ranges):
            arcs = Arcs(echoes, poses, half_cone, slack)
            self.walls, wall_of = find_walls(arcs)
            self.points, point_of = find_points(arcs, wall_of >= 0)
            self.wall_of[arcs.order], self.point_of[arcs.order] = wall_of, point_of
            self.walls[:, :2] += arcs.corner
            self.points += arcs.corner

    def explain(self, scan: Echoes, poses: Vector, slack: float) -> Vector:
        """About how many of another scan's echoes they would explain, from each of `poses`."""
        count = len(scan.ranges)
        echoes = scan.take(np.tile(np.arange(count), len(poses)))
        arcs = tabulate(echoes, compose(poses[:, :3].repeat(count, axis=0), echoes.mounts), slack)
        cone = math.cos(self._half_cone), math.sin(self._half_cone)
        misfits = np.full(len(arcs), np.inf)
        wall_misfits(arcs, cone, self.walls, misfits)
        point_misfits(arcs, cone, self.points, misfits)
        return np.asarray(np.exp(-misfits / 2).reshape(len(poses), count).sum(axis=1))

    def contacts(self, poses: Vector) -> Vector:
        """Where each echo arose, in its scan's frame, and the heading into the surface; or nan."""
        echoes = self._echoes
        x, y, bearings = echoes.sonars(poses).T
        headings = np.where(echoes.ranges < _SHORT_ARC_M, bearings, np.nan)
        on = self.wall_of >= 0
        headings[on] = self.walls[self.wall_of[on], 2]
        on = self.point_of >= 0
        point_x, point_y = self.points[self.point_of[on]].T
        headings[on] = np.arctan2(point_y - y[on], point_x - x[on])
        off_axis = wrap(headings - bearings)
        rays = np.clip(off_axis, -self._half_cone, self._half_cone)
        ahead, left = echoes.ranges * np.cos(rays), echoes.ranges * np.sin(rays)
        return compose(echoes.mounts, np.column_stack([ahead, left, off_axis]))
