"""The walls and posts that explain some echoes.

They are found afresh whenever the poses have changed, so no echo stays bound to a wrong one.
"""

import math

import numpy as np

from cnmd.slam import specular
from cnmd.slam.arcs import Arcs, tabulate
from cnmd.slam.point_landmarks import find_posts, post_misfits
from cnmd.slam.scans import Echoes
from cnmd.slam.walls import find_walls, wall_misfits
from cnmd.space import Vector, compose, wrap

_SHORT_ARC_M = 1.5
"""Within this range, the middle of an arc will do for the place of an unexplained echo."""


class Landmarks:
    def __init__(self, echoes: Echoes, poses: Vector, half_cone: float, slack: float) -> None:
        self._echoes, self._half_cone = echoes, half_cone
        self.walls, self.posts = np.zeros((0, 4)), np.zeros((0, 2))
        self.wall_of, self.post_of = np.full((2, len(echoes.ranges)), -1)
        """For each echo, or -1."""
        if echoes.spreads.any():
            found = specular.find_landmarks(echoes, poses, slack)
            self.walls, self.wall_of, self.posts, self.post_of = found
        elif len(echoes.ranges):
            arcs = Arcs(echoes, poses, half_cone, slack)
            self.walls, wall_of = find_walls(arcs)
            self.posts, post_of = find_posts(arcs, wall_of >= 0)
            self.wall_of[arcs.order], self.post_of[arcs.order] = wall_of, post_of
            self.walls[:, :2] += arcs.corner
            self.posts += arcs.corner

    def explain(self, scan: Echoes, poses: Vector, slack: float) -> Vector:
        """About how many of another scan's echoes they would explain, from each of `poses`."""
        count = len(scan.ranges)
        echoes = scan.take(np.tile(np.arange(count), len(poses)))
        arcs = tabulate(echoes, compose(poses[:, :3].repeat(count, axis=0), echoes.mounts), slack)
        cone = math.cos(self._half_cone), math.sin(self._half_cone)
        misfits = np.full(len(arcs), np.inf)
        wall_misfits(arcs, cone, self.walls, misfits)
        post_misfits(arcs, cone, self.posts, misfits)
        return np.asarray(np.exp(-misfits / 2).reshape(len(poses), count).sum(axis=1))

    def contacts(self, poses: Vector) -> Vector:
        """Where each echo arose, in its scan's frame, and the heading into the surface; or nan."""
        echoes = self._echoes
        x, y, bearings = echoes.sonars(poses).T
        headings = np.where(echoes.ranges < _SHORT_ARC_M, bearings, np.nan)
        on = self.wall_of >= 0
        headings[on] = self.walls[self.wall_of[on], 2]
        on = self.post_of >= 0
        post_x, post_y = self.posts[self.post_of[on]].T
        headings[on] = np.arctan2(post_y - y[on], post_x - x[on])
        off_axis = wrap(headings - bearings)
        rays = np.clip(off_axis, -self._half_cone, self._half_cone)
        ahead, left = echoes.ranges * np.cos(rays), echoes.ranges * np.sin(rays)
        return compose(echoes.mounts, np.column_stack([ahead, left, off_axis]))
