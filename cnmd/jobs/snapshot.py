"""What the robot believes, as `status` shows it."""

import math

import numpy as np

from cnmd.jobs.job import Json, ranges_json
from cnmd.jobs.navigator import Navigator
from cnmd.orienting.belief import Belief

MOST_HYPOTHESES, MOST_PATH_POINTS = 40, 200


def snapshot(nav: Navigator) -> Json:
    chart, belief, lesson = nav.map, (nav.parts.codes or nav).belief, nav.teacher.lesson
    about = {"id": chart.id, "scans": len(chart.samples), "revision": chart.revision}
    return {
        "oriented": bool(belief.oriented),
        "pose": nav.pose_json(),
        "n": round(belief.n, 2) if nav.mapped else None,
        **_belief_json(nav.belief),
        "sensed": None if nav.sensation is None else ranges_json(nav.sensation),
        "predicted": ranges_json(chart.description.predict(nav.pose)) if nav.oriented else None,
        "path": nav.path[:: len(nav.path) // MOST_PATH_POINTS + 1].round(2).tolist(),
        "progress": dict(nav.progress),
        "map": about | {"area": round(chart.floor.area, 1)} if nav.mapped else None,
        "recording": lesson.name if lesson else None,
    }


def _belief_json(belief: Belief) -> Json:
    live = belief.hypotheses
    if not live:
        return {"spread": None, "fit": None, "hypotheses": []}
    weights = np.exp([h.weight - live[0].weight for h in live])
    weights /= weights.sum()
    gaps = [np.sum((h.pose - live[0].pose)[:2] ** 2) + np.trace(h.covariance[:2, :2]) for h in live]
    return {
        "spread": round(math.sqrt(weights @ gaps), 3),
        "fit": round(belief.fit, 2),
        "hypotheses": [
            [*h.pose.round(3).tolist(), round(float(weight), 4)]
            for h, weight in zip(live[:MOST_HYPOTHESES], weights, strict=False)
        ],
    }
