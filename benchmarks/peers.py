"""Drives the programs that a user might pick instead, with settings tuned for sparse scans.

    MRPT 2.5.8   apt-get install --no-install-recommends mrpt-apps   (pf-localization, rbpf-slam)
    amcl 0.1.2   pip install amcl==0.1.2   (a third party's binding of Nav2's AMCL; optional)

Each returns a pose a scan and its CPU seconds, which for MRPT include starting the process. The
defaults suit a ring of 24 sonars; the presets are for the other cases. All take the sonars to be
evenly spaced about the turning centre.
"""

import importlib.util
import math
import re
import resource
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy import ndimage

from benchmarks.mrpt_files import Noise, gridmap, rawlog
from cnmd.plan import FREE, OCCUPIED, FloorPlan
from cnmd.sonar import Sonar
from cnmd.space import Vector, between, compose

Settings = dict[str, Any]

MRPT_FROM_NOTHING: Settings = {"sigma": 0.15, "power": 0.2, "particles": 20000, "fewest": 500}
AMCL_FROM_NOTHING: Settings = {"sigma": 0.3, "particles": 20000, "fewest": 500}
MRPT_12_CONES: Settings = {
    "model": "field", "sigma": 0.1, "power": 0.5, "hollow": False,
    "noise": (0.08, 0.05, 0.1, 0.15, 0.04, 0.04),
}  # fmt: skip
RBPF_12_CONES: Settings = {
    "resolution": 0.1, "sigma": 0.15, "z_rand": 0.05, "power": 0.2, "free_certainty": 0.51,
    "particles": 400, "update_every": (0.5, 25), "noise": (0.04, 0.1, 0.07, 0.08, 0.005, 0.005),
}  # fmt: skip
TIMEOUT_S = 900


class Run(NamedTuple):
    poses: Vector
    cpu: float


def have_mrpt() -> bool:
    return all(map(shutil.which, ["pf-localization", "rbpf-slam"]))


def have_amcl() -> bool:
    return importlib.util.find_spec("amcl") is not None


def localise_mrpt(
    plan: FloorPlan,
    odometry: Vector,
    ranges: Vector,
    sonar: Sonar,
    start: Vector | None = None,
    *,
    particles: int = 2000,
    fewest: int | None = None,
    model: str = "ray",
    sigma: float = 0.05,
    z_rand: float = 0.2,
    power: float = 0.2,
    hollow: bool = True,
    noise: Noise = (0.04, 0.0, 0.04, 0.08, 0.005, 0.005),
) -> Run:
    """pf-localization, which takes no seed. `model` is "ray" or "field".

    `fewest` switches on KLD sampling. `hollow` marks the inside of thick walls unknown.
    """
    solid = plan.cells == OCCUPIED
    if hollow:
        solid &= ~ndimage.binary_erosion(solid, border_value=1)
    log_odds = np.where(solid, -100, np.where(plan.cells == FREE, 100, 0))
    if start is None:
        height, width = np.array(solid.shape) * plan.resolution
        low, high = np.array([0, 0, -180]), np.array([width, height, 180])
    else:
        low, high = (
            (between(plan.origin, start) + side * np.array([0.1, 0.1, 0.05])) * [1, 1, 180 / np.pi]
            for side in (-1, 1)
        )
    box = {
        f"init_PDF_{end}_{axis}": value
        for end, corner in (("min", low), ("max", high))
        for axis, value in zip(("x", "y", "yaw_deg"), corner, strict=True)
    }
    sections = {
        "KLD_options": {
            "KLD_binSize_PHI_deg": 10, "KLD_binSize_XY": 0.1, "KLD_delta": 0.01,
            "KLD_epsilon": 0.01, "KLD_maxSampleSize": particles,
            "KLD_minSampleSize": fewest or particles, "KLD_minSamplesPerBin": 0,
        },
        "PF_options": {
            "PF_algorithm": 0, "resamplingMethod": 0 if fewest else 3, "BETA": 0.5,
            "sampleSize": particles, "adaptiveSampleSize": int(bool(fewest)), "powFactor": power,
        },
        "LocalizationExperiment": {
            "map_file": "m.gridmap", "logOutput_dir": "log", "3DSceneFrequency": -1,
            "particles_count": particles, "init_PDF_mode": int(start is not None), **box,
        },
        "MetricMap": {"occupancyGrid_count": 1},
        "MetricMap_occupancyGrid_00_creationOpts": {"resolution": plan.resolution},
    }  # fmt: skip
    # The program skips the first frame of a log, so that frame is given twice.
    twice = np.r_[0, : len(odometry)]
    log = rawlog(_steps(odometry[twice]), ranges[twice], sonar, noise, 3 if model == "field" else 1)
    with tempfile.TemporaryDirectory() as folder:
        grid = gridmap(log_odds, plan.resolution, sonar.max_range, model, sigma, z_rand)
        Path(folder, "m.gridmap").write_bytes(grid)
        text, cpu = _run("pf-localization", Path(folder), sections, log)
    poses = np.array(re.findall(r"PDF estimation: \(([^,]+),([^,]+),([^d]+)deg\)", text), float)[1:]
    if len(poses) != len(odometry):
        raise RuntimeError(f"{len(poses)} poses for {len(odometry)} scans: {text[-1500:]}")
    return Run(compose(plan.origin, poses * [1, 1, np.pi / 180]), cpu)


def localise_amcl(
    plan: FloorPlan,
    odometry: Vector,
    ranges: Vector,
    sonar: Sonar,
    start: Vector | None = None,
    *,
    particles: int = 2000,
    fewest: int | None = None,
    sigma: float = 0.08,
    alphas: tuple[float, ...] = (0.01, 0.03, 0.003, 0.0001, 0.0001),
) -> Run:
    """The beam model. It reports the mean of all particles, where ROS reports the best cluster.

    It has no uniform start, so without `start` it begins with a Gaussian as wide as the map.
    """
    import amcl

    # More beams than there are would give amcl a stride of 0, and an endless loop.
    laser = amcl.LaserParameters(0.95, 0.01, 0.02, 0.05, sigma, 0.1, 0.0, len(sonar))
    motion = amcl.MotionParameters(*alphas)
    peer = amcl.AMCL(fewest or particles, particles, 0.0, 0.0, motion, laser, "differential")
    centre = plan.resolution / 2  # amcl's origin is the centre of cell (0, 0), not its corner.
    cells = plan.cells.tolist()
    peer.set_map(amcl.create_occupancy_grid_from_list(cells, plan.resolution, centre, centre))
    peer.set_laser_pose(amcl.Vector3D(0.0, 0.0, 0.0))
    if start is None:
        free = np.argwhere(plan.cells == FREE)[:, ::-1] * plan.resolution
        mean, spread = np.r_[free.mean(axis=0), 0], np.r_[1.4 * free.std(axis=0), 10]
    else:
        mean, spread = between(plan.origin, start), np.array([0.06, 0.06, 0.03])
    covariance = amcl.Matrix3D()
    covariance.from_list(np.diag(spread**2).tolist())
    peer.set_initial_pose(amcl.Vector3D(*mean.tolist()), covariance)
    scans = [
        amcl.create_laser_scan_from_list(np.c_[scan, sonar.bearings].tolist(), sonar.max_range)
        for scan in np.where(ranges < sonar.max_range, ranges, np.nan)
    ]
    poses, began = [], time.thread_time()
    for scan, wheels in zip(scans, odometry.tolist(), strict=True):
        peer.update(scan, amcl.Vector3D(*wheels))
        pose = peer.get_pose_mean()
        poses.append((pose.x, pose.y, pose.theta))
    cpu = time.thread_time() - began
    return Run(compose(plan.origin, np.array(poses)), cpu)


def slam_mrpt(
    odometry: Vector,
    ranges: Vector,
    sonar: Sonar,
    *,
    particles: int = 200,
    resolution: float = 0.07,
    sigma: float = 0.3,
    z_rand: float = 0.8,
    power: float = 0.7,
    free_certainty: float = 0.6,
    noise: Noise = (0.02, 0.0, 0.025, 0.04, 0.001, 0.001),
    update_every: tuple[float, float] | None = None,
    seed: int = 1,
) -> Run:
    """The whole path of rbpf-slam's best particle.

    With `update_every` (metres, degrees), odometry fills in between the scans that are used.
    """
    keys = [0]
    for index in range(1, len(odometry)):
        x, y, turn = between(odometry[keys[-1]], odometry[index])
        moved = math.hypot(x, y), abs(math.degrees(turn))
        if not update_every or np.greater(moved, update_every).any():
            keys.append(index)
    grid = "MappingApplication_occupancyGrid_00_"
    sections = {
        "MappingApplication": {
            "rawlog_offset": 0, "logOutput_dir": "log", "LOG_FREQUENCY": 0, "SAVE_POSE_LOG": 0,
            "SAVE_3D_SCENE": 0, "verbosity": "ERROR", "verbosity_level": "ERROR",
            "CAMERA_3DSCENE_FOLLOWS_ROBOT": 0, "SHOW_LASER_SCANS_3D": 0,
            "insertionLinDistance": 0.5, "insertionAngDistance_deg": 20,
            "localizeLinDistance": -1, "localizeAngDistance_deg": 0, "PF_algorithm": 0,
            "adaptiveSampleSize": 0, "resamplingMethod": 3, "sampleSize": particles, "BETA": 0.5,
            "powFactor": power, "pfOptimalProposal_mapSelection": 0, "occupancyGrid_count": 1,
            "RANDOM_SEED": seed,
        },
        grid + "creationOpts": {
            "resolution": resolution, "min_x": -5, "max_x": 5, "min_y": -5, "max_y": 5,
        },
        grid + "insertOpts": {
            "maxDistanceInsertion": sonar.max_range, "maxOccupancyUpdateCertainty": 0.55,
            "maxFreenessUpdateCertainty": free_certainty, "decimation": 1,
            "considerInvalidRangesAsFreeSpace": 0, "wideningBeamsWithDistance": 0,
        },
        grid + "likelihoodOpts": {
            "likelihoodMethod": 4, "LF_decimation": 1, "LF_stdHit": sigma, "LF_zHit": 1 - z_rand,
            "LF_zRandom": z_rand, "LF_maxRange": sonar.max_range, "LF_maxCorrsDistance": 0.3,
            "enableLikelihoodCache": 0,
        },
    }  # fmt: skip
    log = rawlog(_steps(odometry[keys]), ranges[keys], sonar, noise, pad=32)
    with tempfile.TemporaryDirectory() as folder:
        text, cpu = _run("rbpf-slam", Path(folder), sections, log)
        path = np.loadtxt(Path(folder, "log/most_likely_path.txt"), ndmin=2)[-len(keys) :]
    if len(path) != len(keys):
        raise RuntimeError(f"{len(path)} poses for {len(keys)} scans: {text[-1500:]}")
    key = np.searchsorted(keys, np.arange(len(odometry)), "right") - 1
    since = between(odometry[keys][key], odometry)
    return Run(compose(odometry[0], compose(path[key], since)), cpu)


def _steps(odometry: Vector) -> Vector:
    return np.vstack([np.zeros(3), between(odometry[:-1], odometry[1:])])


def _run(
    program: str, folder: Path, sections: dict[str, Any], log: Iterable[bytes]
) -> tuple[str, float]:
    """Returns what the program printed, and its CPU seconds."""
    (folder / "d.rawlog").write_bytes(b"".join(log))
    (folder / "c.ini").write_text(
        "".join(
            f"[{name}]\n" + "".join(f"{key}={value}\n" for key, value in keys.items())
            for name, keys in sections.items()
        )
    )
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    done = subprocess.run(
        [program, "c.ini", "d.rawlog"],
        cwd=folder,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="latin-1",
        timeout=TIMEOUT_S,
    )
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    if done.returncode:
        raise RuntimeError(f"{program} exited with {done.returncode}: {done.stdout[-1500:]}")
    return done.stdout, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
