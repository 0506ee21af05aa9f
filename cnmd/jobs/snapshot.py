"""A belief, as `status` shows it."""

import math

import numpy as np

from cnmd.jobs.job import Json
from cnmd.orienting.belief import Belief

MOST_HYPOTHESES = 40


def belief_json(belief: Belief) -> Json:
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
