"""Bundle adjustment: poses, landmarks and calibration fitted together to wheels and echoes."""

import numpy as np

from cnmd.learning.survey.calibration import HALF_CONE, TERMS, Calibration, motion
from cnmd.learning.survey.landmarks import contacts, find_landmarks
from cnmd.learning.survey.scans import Scans
from cnmd.learning.survey.squares import FIXED, Squares, cauchy
from cnmd.space import Array, Vector, between, wrap

_ECHO_WIDTH, _WHEEL_WIDTH = 2.0, 3.0
"""Of the Cauchy losses, in standard deviations."""
_POST_WEIGHT = 0.7
"""Few posts are true points."""
_LONG_WALL_M = 1.5
_SQUARE_RAD = 0.01
"""How true builders make a right angle."""
_SQUARE_GATE_RAD = 0.08


class Bundle:
    """Moves the `free` scans' poses in place, among those of the `held` scans."""

    def __init__(
        self, scans: Scans, poses: Vector, free: Array, held: Array, calibration: Calibration
    ) -> None:
        self._scans, self._poses, self._free = scans, poses, free
        self._calibration = calibration
        self.terms = calibration.terms.copy()
        self.echoes = scans.echoes(np.concatenate([free, held]))
        self._columns = np.full((len(poses), 4), FIXED)
        self._columns[free] = TERMS + np.arange(4 * len(free)).reshape(-1, 4)
        moved = np.union1d(free, free + 1)
        self._moved = moved[moved < len(poses)]

    def adjust(self, slack: Vector | float, steps: int = 1) -> None:
        """Find the landmarks, allowing each echo `slack` metres, then take Gauss-Newton steps."""
        self.landmarks = find_landmarks(self.echoes, self._poses, self.terms[HALF_CONE], slack)
        walls, posts = self.landmarks.walls, self.landmarks.posts
        first_wall = TERMS + 4 * len(self._free)
        first_post = first_wall + 2 * len(walls)
        first_axis = first_post + 2 * len(posts)
        slack = np.broadcast_to(slack, len(self.echoes.ranges))
        for _ in range(steps):
            axes, axis_of = _axes(walls)
            self.squares = Squares(first_axis + len(axes))
            self._add_wheels()
            self._add_walls(first_wall, slack)
            self._add_posts(first_post, slack)
            self._add_right_angles(first_wall, first_axis, axes, axis_of)
            change = self.squares.solve()
            self.terms += change[:TERMS]
            self.terms[HALF_CONE] = min(max(self.terms[HALF_CONE], 0.005), 0.6)
            self._poses[self._free] += change[TERMS:first_wall].reshape(-1, 4)
            depth, turn = change[first_wall:first_post].reshape(-1, 2).T
            walls[:, 0] += depth * np.cos(walls[:, 2])
            walls[:, 1] += depth * np.sin(walls[:, 2])
            walls[:, 2] += turn
            posts += change[first_post:first_axis].reshape(-1, 2)

    def _add_wheels(self) -> None:
        root = np.linalg.cholesky(self._calibration.information).T
        terms = np.tile(np.arange(TERMS), (TERMS, 1))
        self.squares.add(terms, root, root @ (self.terms - self._calibration.terms), 1.0)

        moved, all_steps = self._moved, self._scans.steps.rows
        steps = all_steps[moved]
        said, by_term = motion(steps, all_steps[np.minimum(moved + 1, len(self._poses) - 1), 2])
        dx, dy, turn, jitter = (self._poses[moved] - self._poses[moved - 1]).T
        heading = self._poses[moved, 2] - self._poses[moved, 3]
        cos, sin = np.cos(heading), np.sin(heading)
        along, across = cos * dx + sin * dy, cos * dy - sin * dx
        errors = np.column_stack([along, across, turn - jitter, self._poses[moved, 3]])
        errors -= said + by_term @ self.terms
        errors[:, 2] = wrap(errors[:, 2])
        zero, one = np.zeros_like(cos), np.ones_like(cos)
        by_pose = np.array(
            [
                [-cos, -sin, zero, zero, cos, sin, across, -across],
                [sin, -cos, zero, zero, -sin, cos, -along, along],
                [zero, zero, -one, one, zero, zero, one, -one],
                [zero, zero, zero, zero, zero, zero, zero, one],
            ]
        )
        slopes = np.concatenate([by_pose.transpose(2, 0, 1), -by_term], axis=2)
        noise = np.hypot(self._calibration.noise(steps), self._scans.doubts.rows[moved])
        columns = np.hstack(
            [self._columns[moved - 1], self._columns[moved], terms[:1].repeat(len(moved), axis=0)]
        )
        weights = cauchy(errors / noise, _WHEEL_WIDTH) / noise
        self._wheel_rows = columns, slopes * weights[:, :, None], errors * weights
        self.squares.add(
            columns.repeat(4, axis=0),
            slopes.reshape(-1, 8 + TERMS),
            errors.ravel(),
            weights.ravel(),
        )

    def mark_contacts(self) -> None:
        echoes = self.echoes
        self._scans.contacts.rows[echoes.scans, echoes.beams] = np.where(
            self._columns[echoes.scans, :1] != FIXED,
            contacts(echoes, self._poses, self.landmarks, self.terms[HALF_CONE]),
            self._scans.contacts.rows[echoes.scans, echoes.beams],
        )

    def teach(self, share: float) -> None:
        """Pass on what the last adjustment showed of the terms, and of one step's noise."""
        middle = len(self._moved) // 2
        columns, slopes, errors = (part[middle] for part in self._wheel_rows)
        covariance = self.squares.covariance(columns)
        self._calibration.learn_terms(self.terms, covariance[-TERMS:, -TERMS:], share)
        if share * len(self._free) > 0.5:
            redundancies = 1 - ((slopes @ covariance) * slopes).sum(axis=1)
            self._calibration.learn_noise(
                self._scans.steps.rows[self._moved[middle]], errors, redundancies
            )

    def _add_walls(self, first: int, slack: Vector) -> None:
        on = np.flatnonzero(self.landmarks.wall_of >= 0)
        echoes, wall = self.echoes.take(on), self.landmarks.wall_of[on]
        x, y, normal, _ = self.landmarks.walls[wall].T
        sonar_x, sonar_y, bearing = echoes.sonars(self._poses).T
        off_axis, half_cone = wrap(bearing - normal), self.terms[HALF_CONE]
        slant = off_axis - np.clip(off_axis, -half_cone, half_cone)
        nx, ny, aside = np.cos(normal), np.sin(normal), echoes.ranges * np.sin(slant)
        errors = (sonar_x - x) * nx + (sonar_y - y) * ny + echoes.ranges * np.cos(slant)
        across = (sonar_y - y) * nx - (sonar_x - x) * ny + aside
        robot_x, robot_y, _ = self._poses[echoes.scans, :3].T
        arm = (sonar_y - robot_y) * nx - (sonar_x - robot_x) * ny + aside
        noise = np.hypot(echoes.noise, aside * 0.015)
        deviations = errors / np.hypot(noise, slack[on])
        roughness = (np.bincount(wall, deviations**2) + 8) / (np.bincount(wall) + 8)
        trust = 0.8 * roughness**-0.5
        own = first + 2 * wall
        self.squares.add(
            np.column_stack(
                [self._columns[echoes.scans, :3], own, own + 1, np.full_like(own, HALF_CONE)]
            ),
            np.column_stack([nx, ny, -arm, -np.ones_like(nx), across, np.abs(aside)]),
            errors,
            trust[wall] * cauchy(deviations, _ECHO_WIDTH) / noise,
        )

    def _add_posts(self, first: int, slack: Vector) -> None:
        on = np.flatnonzero(self.landmarks.post_of >= 0)
        echoes, post = self.echoes.take(on), self.landmarks.post_of[on]
        sonars, posts = echoes.sonars(self._poses), self.landmarks.posts[post]
        dx, dy = (posts - sonars[:, :2]).T
        distance, direction = np.hypot(dx, dy), np.arctan2(dy, dx)
        ux, uy = np.cos(direction), np.sin(direction)
        arm_x, arm_y = (posts - self._poses[echoes.scans, :2]).T
        own = first + 2 * post
        columns = np.column_stack([self._columns[echoes.scans, :3], own, own + 1])
        errors, noise = distance - echoes.ranges, echoes.noise
        self.squares.add(
            columns,
            np.column_stack([-ux, -uy, ux * arm_y - uy * arm_x, ux, uy]),
            errors,
            _POST_WEIGHT * cauchy(errors / np.hypot(noise, slack[on]), _ECHO_WIDTH) / noise,
        )
        self.squares.add(
            columns,
            np.column_stack([uy, -ux, -uy * arm_y - ux * arm_x, -uy, ux]),
            distance * wrap(direction - sonars[:, 2]),
            1 / (noise + echoes.ranges * self.terms[HALF_CONE]),
        )

    def _add_right_angles(
        self, first_wall: int, first_axis: int, axes: Vector, axis_of: Array
    ) -> None:
        wall = np.flatnonzero(axis_of >= 0)
        errors = _skew(self.landmarks.walls[wall, 2] - axes[axis_of[wall]])
        self.squares.add(
            np.column_stack([first_wall + 2 * wall + 1, first_axis + axis_of[wall]]),
            np.tile([1.0, -1.0], (len(wall), 1)),
            errors,
            cauchy(errors / _SQUARE_RAD, 3) / _SQUARE_RAD,
        )


def frames(headings: Vector) -> Vector:
    """The matrices that express a change of pose in frames with these headings."""
    result = np.zeros((len(headings), 3, 3))
    result[:, 0, 0] = result[:, 1, 1] = np.cos(headings)
    result[:, 0, 1] = np.sin(headings)
    result[:, 1, 0], result[:, 2, 2] = -result[:, 0, 1], 1
    return result


def step_errors(starts: Vector, ends: Vector, steps: Vector) -> tuple[Vector, Vector]:
    """How the way from starts to ends differs from `steps`, and the slopes by start and end."""
    actual, by_end = between(starts, ends), frames(starts[:, 2])
    by_start = -by_end
    by_start[:, 0, 2], by_start[:, 1, 2] = actual[:, 1], -actual[:, 0]
    errors = actual - steps
    errors[:, 2] = wrap(errors[:, 2])
    return errors, np.concatenate([by_start, by_end], axis=2)


def _skew(angles: Vector) -> Vector:
    """The angles from the nearest multiples of a right angle."""
    return wrap(4 * angles) / 4


def _axes(walls: Vector) -> tuple[Vector, Array]:
    """The directions to which several long walls are square, and each wall's, or -1."""
    axes, axis_of = [], np.full(len(walls), -1)
    rest = np.flatnonzero(2 * walls[:, 3] > _LONG_WALL_M)
    while len(rest) > 1:
        normals, weights = walls[rest, 2], walls[rest, 3] ** 2
        skews = _skew(normals - normals[:200, None])
        best = np.argmax(np.exp(-((2 * skews / _SQUARE_GATE_RAD) ** 2)) @ weights)
        near = np.abs(skews[best]) < _SQUARE_GATE_RAD
        if near.sum() < 2:
            break
        axis_of[rest[near]] = len(axes)
        axes.append(normals[best] + skews[best, near] @ weights[near] / weights[near].sum())
        rest = rest[~near]
    return np.array(axes), axis_of
