"""The robot's own learning and orienting, run on a recording."""

import numpy as np

from cnmd.faults import BadInput
from cnmd.files.recording import Recording
from cnmd.orienting.estimator import Estimator
from cnmd.orienting.narrowing import Narrowing
from cnmd.plan import check_width
from cnmd.predictive.map import PredictiveMap
from cnmd.predictive.samples import Samples
from cnmd.slam.mapper import adopt_wheels
from cnmd.slam.survey import Survey
from cnmd.space import Array, Arrays, Vector, between, compose

GIVEN_START = np.diag([0.08, 0.08, 0.05]) ** 2  # metres and radians: a pose read off a plan
FARTHEST_START_M = 50.0  # from the mapped floor: a run may begin outside it, and drive in


def steps_of(poses: Vector) -> Vector:
    return np.ascontiguousarray(between(np.r_[poses[:1], poses[:-1]], poses))


def learn_steps(
    chart: PredictiveMap, steps: Vector, sensations: Vector, guessed: frozenset[int] = frozenset()
) -> None:
    survey = Survey(chart.sonar, chart.heartbeat)
    for index, (step, sensation) in enumerate(zip(steps, sensations, strict=True)):
        survey.add(step, sensation, index not in guessed)
    survey.refine()
    chart.samples = Samples.of(survey.poses, sensations)
    adopt_wheels(chart, survey)
    chart.fit()


def learn_recording(recording: Recording, trust_poses: bool) -> tuple[Arrays, Vector]:
    """The map, and the pose of each scan in it."""
    if not np.isfinite(recording.ranges).any():
        raise BadInput(
            "The recording has no echo to learn from. "
            "Check that its ranges are in metres, and the profile's max_range."
        )
    chart = PredictiveMap(recording.sonar)
    if trust_poses:
        chart.samples = Samples.of(recording.poses, recording.ranges)
        chart.fit()
    else:
        learn_steps(chart, steps_of(recording.poses), recording.ranges, recording.guessed)
    return chart.arrays(), chart.samples.poses


def orient_recording(
    recording: Recording, arrays: Arrays, start: Vector | None
) -> tuple[Vector, Array]:
    """After each scan, the pose by that scan and earlier ones, and whether it was sure."""
    chart = PredictiveMap(recording.sonar, stored=arrays)
    places = chart.samples.poses[:, :2]
    if not len(places):
        raise BadInput("The map is empty. Use one that `cnmctl log learn` wrote.")
    check_width(places, "The map", "Learn it again, from a recording without stray poses.")
    if start is not None and np.abs(places - start[:2]).max(axis=1).min() > FARTHEST_START_M:
        (left, bottom), (right, top) = places.min(axis=0), places.max(axis=0)
        raise BadInput(
            f"The start is off the map, whose x runs from {left:.1f} to {right:.1f} and y from "
            f"{bottom:.1f} to {top:.1f}. Give metres, in the map's frame."
        )
    return follow(chart, recording, start)


def follow(
    chart: PredictiveMap, recording: Recording, start: Vector | None
) -> tuple[Vector, Array]:
    chart.enclosed = True  # A recording is followed on the understanding that it is of this floor.
    _ = chart.panorama  # worked out now, so that no scan has to wait for it
    estimator, pose = Estimator(chart, Narrowing(chart)), np.zeros(3)
    if start is not None:
        estimator.belief.place(np.array(start, float), GIVEN_START)
    poses, sure = np.empty((len(recording), 3)), np.empty(len(recording), bool)
    scans = zip(steps_of(recording.poses), np.ascontiguousarray(recording.ranges), strict=True)
    for index, (step, sensation) in enumerate(scans):
        estimator.update(step, sensation)
        pose = estimator.pose if estimator.hypotheses else compose(pose, step)
        poses[index], sure[index] = pose, estimator.oriented
    return poses, sure
