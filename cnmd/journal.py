"""What a session needs to go on after a power cut: where it was, and what it had not yet stored."""

import numpy as np

from cnmd.predictive.samples import Samples
from cnmd.robot.protocol import Motion
from cnmd.robot.reflectors import Sweep
from cnmd.session import Session
from cnmd.space import Arrays


def entry(session: Session, stored: int) -> Arrays:
    """`stored` is how many of the map's samples its last save holds."""
    chart, sweep = session.map, session.estimator.continuity.sweep
    arrays = {"id": np.array(chart.id), "stored": np.array(stored)}
    if session.exploring and len(chart.samples) > stored:
        arrays |= {"poses": chart.samples.poses, "sensations": chart.samples.sensations[stored:]}
    if session.oriented and sweep:
        best = session.estimator.hypotheses[0]
        arrays |= {"pose": best.pose, "covariance": best.covariance, "step": session.motion.step}
        arrays |= {"sonars": sweep.sonars, "ranges": sweep.ranges}
    return arrays


def resume(session: Session, arrays: Arrays) -> None:
    """The pose is only a guess until a scan bears it out, as the robot may have been moved."""
    chart = session.map
    if str(arrays["id"]) != chart.id or not session.mapped:
        return
    if "poses" in arrays and int(arrays["stored"]) == len(chart.samples):
        chart.samples += Samples.of(arrays["poses"][len(chart.samples) :], arrays["sensations"])
        chart.samples.poses[:] = arrays["poses"]
        chart.refresh(reshaped=True)
        chart.fitted, session.unsaved = False, session.unsaved + 1
    if "pose" in arrays:
        session.estimator.belief.place(arrays["pose"], arrays["covariance"])
        session.estimator.continuity.recall(Sweep(arrays["sonars"], arrays["ranges"]))
        session.motion = Motion(arrays["step"], certain=not arrays["step"].any())
        session.left_alone()
