"""Trajectory error of the survey on recordings and mock tours, beside MRPT's rbpf-slam.

python -m benchmarks.mapping DATA [--only NAME ...] [--no-peer] [--perturbed] [--offices N]

DATA/recordings holds NAME.csv, NAME.tum (the reference) and NAME.profile.yaml. Errors are RMSE of
position after the best rigid fit; if `evo_ape` is on the PATH, each of ours is checked against it.
"""

import argparse
import itertools
import math
import re
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks import peers
from benchmarks.judge import trajectory_error
from benchmarks.tours import Tour, round_world, tour
from cnmd.files.recording import read_recording, write_trajectory
from cnmd.jobs.replay import steps_of
from cnmd.jobs.warm import warm_up
from cnmd.mock import office
from cnmd.robot.profile import load_sonar
from cnmd.slam.survey import Survey
from cnmd.space import Vector, compose

FIRST_SEED = 1000
TOUR_SCANS = 500
ROW = "{:<24}{:>7}{:>9}{:>9}{:>8}{:>10}{:>9}{:>9}"


def load(path: Path) -> Tour:
    recording = read_recording(path, load_sonar(path.with_suffix(".profile.yaml")))
    _, x, y, *_, qz, qw = np.loadtxt(path.with_suffix(".tum")).T
    truth = np.column_stack([x, y, 2 * np.arctan2(qz, qw)])
    return Tour(recording.sonar, steps_of(recording.poses), recording.ranges, truth)


def odometry(steps: Vector) -> Vector:
    return np.array(list(itertools.accumulate(steps, compose)))


def perturbations(log: Tour) -> Iterator[tuple[str, Tour]]:
    """The same floor as another log might show it."""
    sonar, steps, ranges, truth = log
    for name, rows in [("reversed", slice(None, None, -1)), ("cut", slice(len(steps) // 5, None))]:
        yield name, Tour(sonar, steps_of(odometry(steps)[rows]), ranges[rows], truth[rows])
    flip = np.array([1, -1, -1])
    mirrored = replace(sonar, mounts=sonar.mounts * flip)
    yield "mirrored", Tour(mirrored, steps * flip, ranges, truth * flip)
    worn = 1.03 * steps - 0.03 * np.outer(steps[:, 0], [0, 0, 1])
    yield "more drift", log._replace(steps=worn)
    halved = replace(
        sonar, mounts=(sonar.mounts[::2] + sonar.mounts[1::2]) / 2, cone=2 * sonar.cone
    )
    yield "half the cones", Tour(halved, steps, np.fmin(ranges[:, ::2], ranges[:, 1::2]), truth)


def evo_error(poses: Vector, truth: Vector) -> float:
    with tempfile.TemporaryDirectory() as folder:
        for name, path in ("truth", truth), ("ours", poses):
            write_trajectory(Path(folder, name), np.arange(len(path), dtype=float), path)
        command = ["evo_ape", "tum", "truth", "ours", "--align"]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True)
    return float(re.findall(r"rmse\s+(\S+)", done.stdout)[0])


def measure(name: str, log: Tour, peer: bool) -> None:
    survey, clock = Survey(log.sonar), [time.process_time()]
    for step, sensation in zip(log.steps, log.ranges, strict=True):
        survey.add(step, sensation)
        clock.append(time.process_time())
    survey.refine()
    seconds, adds = time.process_time() - clock[0], 1000 * np.diff(clock)
    error, wheels = trajectory_error(survey.poses, log.truth), odometry(log.steps)
    if shutil.which("evo_ape"):
        theirs = evo_error(survey.poses, log.truth)
        if not math.isclose(error, theirs, abs_tol=1e-3):
            raise SystemExit(f"{name}: our RMSE is {error:.4f} m, but evo's is {theirs:.4f} m.")
    rival = ["-", "-"]
    if peer:
        settings = peers.RBPF_12_CONES if len(log.sonar) <= 12 else {}
        run = peers.slam_mrpt(wheels, log.ranges, log.sonar, **settings)
        rival = [f"{trajectory_error(run.poses, log.truth):.3f}", f"{run.cpu:.1f}"]
    drift, pace = trajectory_error(wheels, log.truth), f"{adds.mean():.1f}/{adds.max():.0f}"
    ours = f"{drift:.2f}", f"{error:.3f}", f"{seconds:.1f}", pace
    print(ROW.format(name, len(wheels), *ours, *rival), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", nargs="*", help="the recordings to use; the default is all")
    parser.add_argument("--no-peer", action="store_true")
    parser.add_argument("--perturbed", action="store_true", help="also altered copies of each")
    parser.add_argument("--offices", type=int, default=0, help="also so many generated offices")
    options = parser.parse_args()
    paths = sorted((options.data / "recordings").glob("*.csv"))
    if not paths:
        parser.error(f"{options.data / 'recordings'} holds no .csv recording")
    peer = not options.no_peer
    if peer and not peers.have_mrpt():
        parser.error("install mrpt-apps, or pass --no-peer")
    warm_up(lambda: None)
    print("Checked against evo." if shutil.which("evo_ape") else "No evo_ape to check against.")
    print(ROW.format("", "scans", "wheels m", "cnmd m", "CPU s", "ms/worst", "MRPT m", "CPU s"))
    for path in paths:
        if options.only is None or path.stem in options.only:
            log = load(path)
            measure(path.stem, log, peer)
            for name, altered in perturbations(log) if options.perturbed else ():
                measure(f"  {name}", altered, peer=False)
    for seed in range(FIRST_SEED, FIRST_SEED + options.offices):
        measure(f"mock office {seed}", tour(round_world(office(seed), seed), TOUR_SCANS), peer)


if __name__ == "__main__":
    main()
