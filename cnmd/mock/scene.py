"""A floor's surfaces, as the tables that the acoustics and the contact test read."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import shapely
from scipy import special

from cnmd.mock.building import Building, Circle, Piece
from cnmd.mock.physics import Physics, Surface
from cnmd.plan import FREE, FloorPlan
from cnmd.space import Array, Vector

SCATTERER_M = 0.1
SCATTER_SPREAD_DB = 3.0
PROUD_M = 0.001
"""Edges and scatterers stand this far off their faces, which then hide them only from behind."""
SQUARE_RAD = math.radians(2)
"""A corner that is out of square by more than the Fresnel zone allows sends the pulse aside."""
ON_CURVE_M = 0.004


class Scene(NamedTuple):
    faces: Vector
    """x and y of the start and the end, with the air on the left; dB; for a chord of a curve its
    centre and radius, which is negative where it is hollow, and otherwise zeros."""
    discs: Vector
    """x, y, radius, dB."""
    points: Vector
    """Edges, corners and scatterers: x, y, dB at 1 m, and dB lost for ten times the range."""

    @classmethod
    def joined(cls, parts: Sequence["Scene"]) -> "Scene":
        return cls(*(np.vstack(tables) for tables in zip(EMPTY, *parts, strict=True)))


EMPTY = Scene(np.zeros((0, 8)), np.zeros((0, 4)), np.zeros((0, 4)))


def walls_of(plan: FloorPlan, physics: Physics, salt: float) -> Scene:
    """`salt` settles which walls are rough, by where they are."""
    air, curves = (plan.air, plan.curves) if isinstance(plan, Building) else (traced(plan), ())
    parts = []
    for ring in shapely.get_rings(shapely.get_parts(shapely.orient_polygons(air))):
        corners = shapely.get_coordinates(ring) @ [1, 1j]
        rough = _luck((corners[1:] + corners[:-1]) / 2, salt) < physics.rough_share
        surfaces = np.where(rough[:, None], physics.rough, Surface())
        parts.append(_outline(corners, surfaces, curves, physics))
    return Scene.joined(parts)


def piece_of(piece: Piece, physics: Physics) -> Scene:
    surface = physics.surface(piece.material)
    if piece.discs:
        return Scene.joined([disc_of(disc, surface) for disc in piece.discs])
    ring = shapely.orient_polygons(piece.outline, exterior_cw=True).exterior
    corners = shapely.get_coordinates(ring) @ [1, 1j]
    return _outline(corners, np.tile(surface, (len(corners) - 1, 1)), (), physics)


def disc_of(disc: Circle, surface: Surface) -> Scene:
    count = round(math.tau * disc.radius / SCATTERER_M) if surface.scatter_db > -math.inf else 0
    around = np.exp(1j * np.linspace(0, math.tau, count, endpoint=False))
    places = complex(disc.x, disc.y) + (disc.radius + PROUD_M) * around
    discs = np.array([[*disc, surface.specular_db]])
    return EMPTY._replace(discs=discs, points=_scatterers(places, surface.scatter_db))


def traced(plan: FloorPlan) -> shapely.Geometry:
    """A raster's free floor. Its stairs are straightened, or every slanted wall would be rough."""
    changes = np.diff(np.pad(plan.cells == FREE, ((0, 0), (1, 1))).astype(np.int8))
    (rows, starts), (_, ends) = np.nonzero(changes > 0), np.nonzero(changes < 0)
    cells = shapely.union_all(shapely.box(starts, rows, ends, rows + 1))
    x, y, heading = plan.origin

    def placed(points: Vector) -> Vector:
        moved = points @ [1, 1j] * plan.resolution * np.exp(1j * heading) + complex(x, y)
        return np.column_stack([moved.real, moved.imag])

    # A stair's corners lie within a cell's diagonal of the line through its ends.
    return shapely.transform(shapely.simplify(cells, math.sqrt(2)), placed)


def _outline(corners: Array, surfaces: Vector, curves: Sequence[Circle], physics: Physics) -> Scene:
    """A closed ring, with a row of `Surface` for each face."""
    starts, ends = corners[:-1], corners[1:]
    lengths, (specular, scatter) = np.abs(ends - starts), surfaces.T
    units = (ends - starts) / lengths
    faces = np.zeros((len(starts), 8))
    faces[:, :5] = np.column_stack([starts.real, starts.imag, ends.real, ends.imag, specular])
    for x, y, radius in curves:
        thirds = np.linspace(starts, ends, 3) - complex(x, y)
        on = (np.abs(np.abs(thirds) - radius) < ON_CURVE_M).all(axis=0)
        hollow = (thirds[1] * units.conj()).imag < 0
        faces[on, 5:7], faces[on, 7] = (x, y), np.where(hollow, -radius, radius)[on]

    # At each face's start: a turn to the right is an edge, and one to the left a corner.
    before, before_db = np.roll(units, 1), np.roll(specular, 1)
    turns = np.angle(units / before)
    places = starts + PROUD_M * 1j * before * np.exp(0.5j * turns)
    sharpness = np.sin(np.clip(-turns, 1e-6, math.pi / 2))
    diffracted = 20 * np.log10(math.sqrt(physics.ranger.wavelength) / math.tau * sharpness)
    edges = _points(places, diffracted + np.maximum(specular, before_db), 10)[turns < 0]
    askew = (turns - math.pi / 2) / SQUARE_RAD
    narrow = 20 * np.log10(np.minimum(np.minimum(lengths, np.roll(lengths, 1)) / SCATTERER_M, 1))
    returned = specular + before_db + physics.bounce_db + narrow - 4.3 * askew**2
    square = _points(places, returned, 0)[np.abs(askew) < 3]

    counts = np.where(scatter > -math.inf, np.round(lengths / SCATTERER_M), 0).astype(int)
    face = np.repeat(np.arange(len(starts)), counts)
    slots = np.arange(len(face)) - np.repeat(counts.cumsum() - counts, counts)
    shares = (slots + _luck(starts[face] + slots, 1.0)) / counts[face]
    along = starts[face] + units[face] * (lengths[face] * shares + 1j * PROUD_M)
    points = np.vstack([edges, square, _scatterers(along, scatter[face])])
    return EMPTY._replace(faces=faces, points=points)


def _scatterers(places: Array, decibels: Vector | float) -> Vector:
    luck = special.ndtri(_luck(places, 2.0).clip(0.01, 0.99))
    return _points(places, decibels + SCATTER_SPREAD_DB * luck, 20)


def _points(places: Array, decibels: Vector, fall: float) -> Vector:
    return np.column_stack([places.real, places.imag, decibels, np.full(len(places), fall)])


def _luck(places: Array, salt: float) -> Vector:
    """Even on 0 to 1, and fixed for a place, so that a surface stays as it was when others move."""
    millimetres = np.round(places, 3)
    return np.asarray(np.sin(millimetres.real * 91.7 + millimetres.imag * 47.3 + salt) * 9973 % 1)
