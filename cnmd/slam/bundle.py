"""Bundle adjustment: poses, landmarks and calibration fitted together to wheels and echoes.

A pose here has a fourth number, its jitter. The unknowns are, in order: the calibration's terms,
the free poses, each wall's depth and normal, each point's x, y and radius, and the axes.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from cnmd.slam.calibration import (
    ALONG,
    HALF_CONE,
    HALF_CONE_LIMITS_RAD,
    HEADING,
    SCALE,
    TERMS,
    TURN_SCALE,
    Calibration,
    motion,
)
from cnmd.slam.landmarks import Landmarks
from cnmd.slam.least_squares import FIXED, LeastSquares, cauchy
from cnmd.slam.right_angles import find_axes, skew
from cnmd.slam.scans import Scans
from cnmd.slam.walls import EDGE_NOISE_RAD
from cnmd.space import Array, Vector, wrap

_WHEEL_WIDTH, _SQUARE_WIDTH = 3.0, 3.0
"""Of the Cauchy losses, in standard deviations."""
_WALL_WEIGHT = 0.8
"""Less than 1, since the echoes of one landmark err together."""
_ROUGHNESS_GUESS_ECHOES = 8
"""A wall is taken to be as rough as usual until it has about so many echoes."""
_RADIUS_M, _RADIUS_SPREAD_M = 0.2, 0.3
"""Taking points for points would shrink the map, as the echo slides along with the robot."""
_IN_CONE_WEIGHT = 0.2
"""A point's bearing counts only outside the cone, but must not be left wholly free inside it."""
_SQUARE_RAD = 0.01
"""How true builders make a right angle."""


class Trust(NamedTuple):
    echo_width: float
    """Of an echo's Cauchy loss, in standard deviations."""
    point_weight: float
    edge_noise_rad: float
    skew_gain: float
    """An axis's spread over its walls' mean skew: walls that resist squaring were built so."""


ROUGH = Trust(2.0, 0.7, EDGE_NOISE_RAD, 0.0)
"""For poses that may be well off: a wide loss draws them in, and right angles hold the heading."""
FINE = Trust(1.3, 1.0, 0.008, 2.5)
"""For a whole floor that is nearly right, where what still misfits is clutter or truly skew."""


class Bundle:
    """Moves the `free` scans' poses in place, among those of the `held` scans."""

    landmarks: Landmarks

    def __init__(
        self,
        scans: Scans,
        poses: Vector,
        free: Array,
        held: Array,
        calibration: Calibration,
        trust: Trust = ROUGH,
    ) -> None:
        self._scans, self._poses, self._free = scans, poses, free
        self._calibration, self._terms = calibration, calibration.terms.copy()
        self._trust = trust
        self.echoes = scans.echoes(np.concatenate([free, held]))
        self._columns = np.full((len(poses), 4), FIXED)
        self._columns[free] = TERMS + np.arange(4 * len(free)).reshape(-1, 4)
        moved = np.union1d(free, free + 1)
        self._moved = moved[moved < len(poses)]

    def adjust(
        self, slack: float, steps: int = 1, heartbeat: Callable[[], None] = lambda: None
    ) -> None:
        """Find the landmarks, allowing each echo `slack` metres, then take Gauss-Newton steps."""
        heartbeat()
        self.landmarks = Landmarks(self.echoes, self._poses, self._terms[HALF_CONE], slack)
        walls, points = self.landmarks.walls, self.landmarks.points
        first_wall = TERMS + 4 * len(self._free)
        first_point = first_wall + 2 * len(walls)
        first_axis = first_point + 3 * len(points)
        for _ in range(steps):
            heartbeat()
            axes, axis_of = find_axes(walls)
            self._problem = LeastSquares(first_axis + len(axes))
            self._add_calibration()
            self._add_wheels()
            self._add_walls(first_wall, slack)
            self._add_points(first_point, slack)
            self._add_right_angles(first_wall, first_axis, axes, axis_of)
            change = self._problem.solve()
            self._terms += change[:TERMS]
            self._terms[HALF_CONE] = np.clip(self._terms[HALF_CONE], *HALF_CONE_LIMITS_RAD)
            self._poses[self._free] += change[TERMS:first_wall].reshape(-1, 4)
            depth, turn = change[first_wall:first_point].reshape(-1, 2).T
            walls[:, 0] += depth * np.cos(walls[:, 2])
            walls[:, 1] += depth * np.sin(walls[:, 2])
            walls[:, 2] += turn
            points += change[first_point:first_axis].reshape(-1, 3)[:, :2]

    def teach(self, window: int) -> None:
        """Tell the calibration what the last adjustment showed, as one of a sliding `window`."""
        middle = len(self._moved) // 2
        columns, slopes, errors = (part[middle] for part in self._wheel_rows)
        covariance = self._problem.covariance(columns)
        self._calibration.learn_terms(self._terms, covariance[-TERMS:, -TERMS:], 1 / window)
        if len(self._free) > window / 2:
            redundancies = 1 - ((slopes @ covariance) * slopes).sum(axis=1)
            scan = self._moved[middle : middle + 1]
            self._calibration.learn_noise(self._scans.sizes(scan), errors, redundancies)

    def _add_calibration(self) -> None:
        root = np.linalg.cholesky(self._calibration.information).T
        errors = root @ (self._terms - self._calibration.terms)
        self._problem.add(np.tile(np.arange(TERMS), (TERMS, 1)), root, errors, 1.0)

    def _add_wheels(self) -> None:
        moved, poses, steps = self._moved, self._poses, self._scans.steps.rows
        said, by_term = motion(steps[moved], self._scans.turns(moved))
        dx, dy, turn, jitter_change = (poses[moved] - poses[moved - 1]).T
        heading, jitter = poses[moved, 2:].T
        cos, sin = np.cos(heading - jitter), np.sin(heading - jitter)
        along, across = cos * dx + sin * dy, cos * dy - sin * dx
        turn = said[:, HEADING] + wrap(turn - jitter_change - said[:, HEADING])
        # Regressing on the wheels' own noisy report would dilute both scales.
        by_term[:, ALONG, SCALE], by_term[:, HEADING, TURN_SCALE] = along, turn
        errors = np.column_stack([along, across, turn, jitter]) - said - by_term @ self._terms
        zero, one = np.zeros_like(cos), np.ones_like(cos)
        by_pose = [
            [-cos, -sin, zero, zero, cos, sin, across, -across],
            [sin, -cos, zero, zero, -sin, cos, -along, along],
            [zero, zero, -one, one, zero, zero, one, -one],
            [zero, zero, zero, zero, zero, zero, zero, one],
        ]
        slopes = np.concatenate([np.array(by_pose).transpose(2, 0, 1), -by_term], axis=2)
        terms = np.tile(np.arange(TERMS), (len(moved), 1))
        columns = np.hstack([self._columns[moved - 1], self._columns[moved], terms])
        noise = self._calibration.noise_factor * self._calibration.noise(self._scans.sizes(moved))
        noise = np.hypot(noise, self._scans.doubts.rows[moved])
        weights = cauchy(errors / noise, _WHEEL_WIDTH) / noise
        self._wheel_rows = columns, slopes * weights[:, :, None], errors * weights
        self._problem.add(
            columns.repeat(4, axis=0),
            slopes.reshape(-1, 8 + TERMS),
            errors.ravel(),
            weights.ravel(),
        )

    def _add_walls(self, first: int, slack: float) -> None:
        on = np.flatnonzero(self.landmarks.wall_of >= 0)
        echoes, wall = self.echoes.take(on), self.landmarks.wall_of[on]
        x, y, normal, _ = self.landmarks.walls[wall].T
        sonar_x, sonar_y, bearing = echoes.sonars(self._poses).T
        robot_x, robot_y = self._poses[echoes.scans, :2].T
        slant = self._outside_cone(bearing - normal) * (echoes.spreads == 0)
        nx, ny, aside = np.cos(normal), np.sin(normal), echoes.ranges * np.sin(slant)
        errors = (sonar_x - x) * nx + (sonar_y - y) * ny + echoes.ranges * np.cos(slant)
        across = (sonar_y - y) * nx - (sonar_x - x) * ny + aside
        arm = (sonar_y - robot_y) * nx - (sonar_x - robot_x) * ny + aside
        variance = echoes.noise**2 + (aside * self._trust.edge_noise_rad) ** 2
        deviations = errors / np.sqrt(variance + slack**2)
        roughness = (np.bincount(wall, deviations**2) + _ROUGHNESS_GUESS_ECHOES) / (
            np.bincount(wall) + _ROUGHNESS_GUESS_ECHOES
        )
        own, cone = first + 2 * wall, np.full_like(wall, HALF_CONE)
        self._problem.add(
            np.column_stack([self._columns[echoes.scans, :3], own, own + 1, cone]),
            np.column_stack([nx, ny, -arm, -np.ones_like(nx), across, np.abs(aside)]),
            errors,
            _WALL_WEIGHT
            * cauchy(deviations, self._trust.echo_width)
            / np.sqrt(variance * roughness[wall]),
        )
        sharp = echoes.spreads > 0
        errors, spreads = wrap(normal - bearing)[sharp], echoes.spreads[sharp]
        self._problem.add(
            np.column_stack([self._columns[echoes.scans, 2], own + 1])[sharp],
            np.tile([-1.0, 1.0], (len(errors), 1)),
            errors,
            _WALL_WEIGHT * cauchy(errors / spreads, self._trust.echo_width) / spreads,
        )

    def _add_points(self, first: int, slack: float) -> None:
        on = np.flatnonzero(self.landmarks.point_of >= 0)
        echoes, point = self.echoes.take(on), self.landmarks.point_of[on]
        sonars, places = echoes.sonars(self._poses), self.landmarks.points[point]
        dx, dy = (places - sonars[:, :2]).T
        distance, direction = np.hypot(dx, dy), np.arctan2(dy, dx)
        ux, uy = np.cos(direction), np.sin(direction)
        arm_x, arm_y = (places - self._poses[echoes.scans, :2]).T
        own = first + 3 * point
        columns = np.column_stack([self._columns[echoes.scans, :3], own, own + 1, own + 2])
        # A point's place is that of its near side. From aside, a round one is nearer than that.
        facing = np.arctan2(np.bincount(point, uy), np.bincount(point, ux))[point]
        bulge = np.cos(direction - facing) - 1
        errors, noise = distance - echoes.ranges, echoes.noise
        self._problem.add(
            columns,
            np.column_stack([-ux, -uy, ux * arm_y - uy * arm_x, ux, uy, bulge]),
            errors + _RADIUS_M * bulge * (echoes.spreads == 0),
            self._trust.point_weight
            * cauchy(errors / np.hypot(noise, slack), self._trust.echo_width)
            / noise,
        )
        outside = self._outside_cone(direction - sonars[:, 2])
        weights = np.where(outside, 1, _IN_CONE_WEIGHT) / (
            noise + distance * self._terms[HALF_CONE]
        )
        sharp = echoes.spreads > 0
        outside[sharp], spreads = wrap(direction - sonars[:, 2])[sharp], echoes.spreads[sharp]
        weights[sharp] = _WALL_WEIGHT * cauchy(outside[sharp] / spreads, self._trust.echo_width)
        weights[sharp] /= noise[sharp] + distance[sharp] * spreads
        self._problem.add(
            columns[:, :-1],
            np.column_stack([uy, -ux, -uy * arm_y - ux * arm_x, -uy, ux]),
            distance * outside,
            weights,
        )
        radii = first + 2 + 3 * np.arange(len(self.landmarks.points))[:, None]
        self._problem.add(radii, np.ones(radii.shape), np.zeros(len(radii)), 1 / _RADIUS_SPREAD_M)

    def _add_right_angles(
        self, first_wall: int, first_axis: int, axes: Vector, axis_of: Array
    ) -> None:
        wall = np.flatnonzero(axis_of >= 0)
        errors = skew(self.landmarks.walls[wall, 2] - axes[axis_of[wall]])
        axis, weights = axis_of[wall], self.landmarks.walls[wall, 3] ** 2
        skews = np.bincount(axis, weights * np.abs(errors)) / np.bincount(axis, weights)
        spreads = np.maximum(_SQUARE_RAD, self._trust.skew_gain * skews)[axis]
        self._problem.add(
            np.column_stack([first_wall + 2 * wall + 1, first_axis + axis]),
            np.tile([1.0, -1.0], (len(wall), 1)),
            errors,
            cauchy(errors / spreads, _SQUARE_WIDTH) / spreads,
        )

    def _outside_cone(self, off_axis: Vector) -> Vector:
        off_axis, half_cone = wrap(off_axis), self._terms[HALF_CONE]
        return np.asarray(off_axis - np.clip(off_axis, -half_cone, half_cone))
