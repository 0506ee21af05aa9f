"""The mock's sonar beside a real HC-SR04 on a bench, and its mirror paths beside pyroomacoustics.

python -m benchmarks.acoustics DATA    (after `pip install pyroomacoustics`)
"""

import argparse
import csv
import math
import re
from pathlib import Path

import numpy as np
import pyroomacoustics
import shapely
from shapely import affinity

from benchmarks.targets import Target, print_targets
from cnmd.mock import acoustics, home
from cnmd.mock.building import Piece, build
from cnmd.mock.ground import Ground
from cnmd.mock.physics import Physics

SILENT_M = 5.0
"""The bench prints 5.2 or more for no echo."""
FIELD = build([shapely.box(0.5, 0.5, 14, 14)])
WIDTHS_M = (0.01, 0.015, 0.02, 0.03, 0.04, 0.06, 0.08, 0.5)
SAME_M = 0.001


def bench_positions(path):
    """Distance, bearing, the share of pulses answered, and their median and spread."""
    with path.open() as file:
        columns = list(zip(*csv.reader(file), strict=True))
    for name, *cells in columns:
        if match := re.fullmatch(r"([\d.]+)m_(-?\d+)deg", name):
            ranges, metres = np.array([float(cell) for cell in cells if cell]), float(match[1])
            heard = ranges[ranges < min(SILENT_M, 2 * metres)]
            figures = (np.median(heard), heard.std()) if len(heard) else (math.nan, math.nan)
            yield metres, int(match[2]), len(heard) / len(ranges), *figures


def mock_ranges(physics, width, positions):
    """Of a hard board that faces the sonar."""
    ground = Ground(
        FIELD.holding([Piece(shapely.box(7, 7 - width / 2, 7.01, 7 + width / 2))]), physics, 0
    )
    sonars = np.c_[7 - positions[:, 0], np.full(len(positions), 7), np.radians(positions[:, 1])]
    ranges = ground.echoes(sonars, 4.4)
    return np.where(ranges < positions[:, 0] + 0.1, ranges, np.inf)


def against_the_bench(folder, seeds):
    drawn = [Physics.drawn("hc-sr04", np.random.default_rng(seed)) for seed in range(seeds)]
    for path in sorted(folder.glob("*.csv")):
        positions = np.array(list(bench_positions(path)))
        heard = positions[:, 2] > 0.5
        # The targets' sizes are not stated. A large one is taken for a wall; the others are fitted.
        widths = WIDTHS_M[-1:] if "large" in path.stem else WIDTHS_M
        agreed = {
            width: np.mean([np.isfinite(mock_ranges(p, width, positions)) == heard for p in drawn])
            for width in widths
        }
        width = max(agreed, key=agreed.get)
        name = f"{path.stem}, {len(positions)} positions"
        yield Target(
            f"{name}, as a board of {width} m: heard or not alike", 100 * agreed[width], "%"
        )
        yield Target(
            f"{name}: by always guessing the commoner",
            100 * max(heard.mean(), 1 - heard.mean()),
            "%",
        )
    positions = np.array(list(bench_positions(folder / "HC-SR04_large.csv")))
    ranges = np.array([mock_ranges(physics, WIDTHS_M[-1], positions) for physics in drawn])
    for metres in 1, 2, 3:
        here = positions[:, 0] == metres
        real = np.abs(positions[here & (positions[:, 2] > 0.5), 1]).max()
        mock = np.median([np.abs(positions[here & np.isfinite(row), 1]).max() for row in ranges])
        yield Target(
            f"large, {metres} m: heard off axis to; the bench's is {real:.0f}", mock, "degrees"
        )
    yield Target("the bench's range noise, median", 100 * np.nanmedian(positions[:, 4]), "cm")


def our_paths(ground, at):
    faces, discs, points = ground.scene
    every = acoustics.paths(faces, discs, points[:0], at, 100.0, 0.007, 0.0)
    return [echo[acoustics.RANGE] for echo in every if acoustics.is_open(echo, faces, discs, at)]


def their_paths(room, at):
    corners = shapely.get_coordinates(shapely.orient_polygons(room).exterior)[:-1]
    model = pyroomacoustics.Room.from_corners(corners.T, max_order=acoustics.MOST_BOUNCES)
    model.add_source([at.real, at.imag])
    # It drops the direct path of a microphone that is at the source.
    model.add_microphone([at.real + 1e-4, at.imag + 1e-4])
    model.image_source_model()
    source = model.sources[0]
    images = source.images[:, model.visibility[0][0].astype(bool) & (source.orders > 0)]
    return np.abs(images[0] + 1j * images[1] - at) / 2


def against_images(homes):
    """In the homes' slanted rooms, each with a corner built in, so that walls hide walls."""
    found, confirmed, rng = [], [], np.random.default_rng(0)
    for seed in range(1000, 1000 + homes):
        plan = home(seed)
        for whole in plan.rooms[1:]:
            corner = shapely.Point(whole.exterior.coords[0]).buffer(1.2, quad_segs=1)
            room = whole.difference(affinity.rotate(corner, rng.uniform(20, 70)))
            ground = Ground(build([room]), Physics(), 0)
            for cell in rng.choice(np.flatnonzero(ground.reachable(0.2)), 5):
                at = complex(*ground.centres(np.array([cell]))[0])
                ours, theirs = np.array(our_paths(ground, at)), their_paths(room, at)
                alike = np.abs(ours[:, None] - theirs) < SAME_M
                found += alike.any(axis=0).tolist()
                confirmed += alike.any(axis=1).tolist()
    yield Target(f"of their {len(found)} paths, ours to 1 mm", 100 * np.mean(found), "%")
    yield Target(f"of our {len(confirmed)} paths, theirs to 1 mm", 100 * np.mean(confirmed), "%")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder with sonar/hc-sr04-bench")
    given = parser.parse_args()
    bench = against_the_bench(given.data / "sonar" / "hc-sr04-bench", seeds=20)
    print_targets([*bench, *against_images(homes=10)])


if __name__ == "__main__":
    main()
