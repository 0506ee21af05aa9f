"""The floor as a planner needs it: how far the nearest solid is, and what has been looked at."""

import math

import numpy as np

from cnmd.kernel import kernel
from cnmd.predictive.grain import credence
from cnmd.predictive.samples import Samples
from cnmd.sonar import Sonar
from cnmd.space import LONGEST_MOVE_M, Array, Vector

CELL_M = 0.1
FARTHEST_M = 0.9  # clearance beyond this makes no difference to a path
SEEN_M = 2.0  # farther on, a pulse may have glanced off a smooth wall unnoticed
COVERED_M = 0.9  # this near, a scan shows doorways and the corners of furniture
BORDER_M = 5.0
OPEN_M = 0.17  # a pulse that passed nearer than this to a solid may have found a gap in the map
SEEN, COVERED, DRIVEN, OPEN = 1, 2, 4, 8
SQUARE, BOXED = 16, 32  # crossed by a pulse that can be believed: see `grain`
TRODDEN, TRODDEN_M = 64, 0.27  # the body has stood there
KNOWN_M = 0.1  # anything this near a solid is part of it
SQUARE_RAD = 0.22  # even a smooth wall echoes a ray this near head-on
AXIS_RAD = 0.14  # even a narrow cone has such rays this far from its axis


class Floor:
    """Grids indexed `[row, column]`, which grow as the robot goes."""

    def __init__(self, sonar: Sonar, poses: Vector, sensations: Vector, solid: Vector) -> None:
        self._bearings = np.ascontiguousarray(sonar.bearings)
        self._half_gap = max(sonar.cone, 0.35)
        places = poses[:, :2] if len(poses) else np.zeros((1, 2))
        self.corner = np.floor((places.min(axis=0) - BORDER_M) / CELL_M) * CELL_M
        columns, rows = ((places.max(axis=0) + BORDER_M - self.corner) / CELL_M).astype(int)
        self.clearance: Array = np.full((rows, columns), FARTHEST_M, np.float32)
        self.marks: Array = np.zeros((rows, columns), np.uint8)
        self.stamp(self.clearance, solid)
        self._look(poses, sensations)

    def cells(self, points: Vector) -> tuple[Array, Array]:
        """The rows and columns of points; those outside fall on the border."""
        column, row = np.floor((points[..., :2] - self.corner) / CELL_M).astype(int).T
        rows, columns = self.marks.shape
        return row.T.clip(0, rows - 1), column.T.clip(0, columns - 1)

    def points(self, rows: Array, columns: Array) -> Vector:
        return np.asarray(self.corner + (np.stack([columns, rows], axis=-1) + 0.5) * CELL_M)

    def window(self, centre: Vector, reach: float) -> tuple[slice, slice]:
        """The rows and columns of the square within `reach` of `centre`."""
        rows, columns = self.cells(centre[:2] + np.array([[-reach], [reach]]))
        return slice(rows[0], rows[1] + 1), slice(columns[0], columns[1] + 1)

    def marked(self, mark: int) -> Array:
        return np.asarray(self.marks & mark > 0)

    @property
    def area(self) -> float:
        return int(np.count_nonzero(self.marks)) * CELL_M**2

    def unproven(self, centre: Vector, reach: float) -> Vector:
        """The points within `reach` where a smooth corner could stand, and never have echoed."""
        rows, columns = window = self.window(centre, reach)
        hidden = (self.marks[window] & (SQUARE + TRODDEN) == 0) & (self.clearance[window] > KNOWN_M)
        blocks = hidden[:-1, :-1] & hidden[1:, :-1] & hidden[:-1, 1:] & hidden[1:, 1:]
        row, column = np.nonzero(blocks)  # nothing that matters hides in less
        return self.points(row + rows.start, column + columns.start) + CELL_M / 2

    def stamp(self, clearance: Array, points: Vector) -> None:
        """Lower `clearance` to the distance from each of `points`."""
        _stamp(clearance, np.ascontiguousarray((points - self.corner) / CELL_M - 0.5))

    def redraw(self, centre: Vector, reach: float, samples: Samples, solid: Vector) -> None:
        """Bring the square within `reach` of `centre` up to date."""
        self._grow(centre)
        rows, columns = self.cells(centre[:2] + np.array([[-reach], [reach]]))
        window = np.s_[rows[0] : rows[1], columns[0] : columns[1]]
        self.clearance[window], self.marks[window] = FARTHEST_M, 0
        self.stamp(
            self.clearance, solid[np.abs(solid - centre[:2]).max(axis=1) < reach + FARTHEST_M]
        )
        near = samples[np.abs(samples.poses - centre)[:, :2].max(axis=1) < reach + SEEN_M]
        for place in near.poses[
            [*near.poses[:, :2].argmin(axis=0), *near.poses[:, :2].argmax(axis=0)]
        ]:
            self._grow(place)
        self._look(near.poses, near.sensations)

    def _look(self, poses: Vector, sensations: Vector) -> None:
        local = np.c_[(poses[:, :2] - self.corner) / CELL_M, poses[:, 2]]
        sensations = np.ascontiguousarray(sensations)
        beams = *credence(self._bearings, poses, sensations), self._bearings, self._half_gap
        _look(self.marks, self.clearance, local, sensations, *beams)
        moved = np.hypot(*np.diff(poses[:, :2], axis=0).T) < 1.1 * LONGEST_MOVE_M
        track = np.linspace(poses[:-1][moved, :2], poses[1:][moved, :2], 12).reshape(-1, 1, 2)
        beside = CELL_M / 3 * np.array([[1, 1], [1, -1], [-1, 1], [-1, -1]])
        self.marks[self.cells(track + beside)] |= SEEN + COVERED + DRIVEN

    def _grow(self, pose: Vector) -> None:
        inside = pose[:2] - self.corner
        spare = np.array([inside, np.array(self.marks.shape[::-1]) * CELL_M - inside])
        more = np.where(spare < BORDER_M / 2, np.ceil((BORDER_M - spare) / CELL_M), 0).astype(int)
        if more.any():
            self.clearance = np.pad(self.clearance, more.T[::-1], constant_values=FARTHEST_M)
            self.marks = np.pad(self.marks, more.T[::-1])
            self.corner = self.corner - more[0] * CELL_M


@kernel
def _stamp(clearance: Array, points: Vector) -> None:
    span = int(FARTHEST_M / CELL_M)
    for p in range(len(points)):
        x, y = points[p, 0], points[p, 1]
        left, right = max(int(x) - span, 0), min(int(x) + span + 2, clearance.shape[1])
        for row in range(max(int(y) - span, 0), min(int(y) + span + 2, clearance.shape[0])):
            for column in range(left, right):
                distance = CELL_M * math.sqrt((column - x) ** 2 + (row - y) ** 2)
                clearance[row, column] = min(clearance[row, column], distance)


@kernel
def _look(
    marks: Array,
    clearance: Array,
    poses: Vector,
    sensations: Vector,
    slants: Vector,
    boxed: Vector,
    bearings: Vector,
    gap: float,
) -> None:
    """Mark the cells along rays from each pose, up to the echo or the first solid."""
    rays = 120
    for ray in range(rays):
        bearing = ray * math.tau / rays
        beam, aside = 0, math.pi
        for k in range(len(bearings)):
            angle = (bearing - bearings[k] + math.pi) % math.tau - math.pi
            if abs(angle) < abs(aside):
                beam, aside = k, angle
        off = abs(aside)
        for p in range(len(poses)):
            measured = sensations[p, beam]
            length = 0.3 if off > gap or math.isnan(measured) else min(measured, SEEN_M)
            cos, sin = math.cos(poses[p, 2] + bearing), math.sin(poses[p, 2] + bearing)
            slant = (slants[p, beam] + aside + math.pi / 4) % (math.pi / 2) - math.pi / 4
            narrowest, sure = 1.0, SQUARE * (off < AXIS_RAD and not abs(slant) > SQUARE_RAD)
            for half in range(int(2 * length / CELL_M)):
                distance = half * CELL_M / 2
                row, column = int(poses[p, 1] + sin * half / 2), int(poses[p, 0] + cos * half / 2)
                narrowest = min(narrowest, clearance[row, column] if distance > 0.3 else 1.0)
                if narrowest < 0.7 * CELL_M:
                    break
                mark = SEEN + COVERED * (distance < COVERED_M) + DRIVEN * (distance < 0.08)
                mark += (
                    sure + BOXED * (distance < boxed[p, beam]) + TRODDEN * (distance < TRODDEN_M)
                )
                marks[row, column] |= mark + OPEN * (narrowest > OPEN_M)
