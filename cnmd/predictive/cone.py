"""The width of the sonar's cone, as the samples show it. A profile's figure is only a guess."""

from collections.abc import Callable

import numpy as np

from cnmd.predictive.echo_field import EchoField
from cnmd.predictive.samples import Samples
from cnmd.sonar import Sonar

WIDTHS = np.array([0.7, 0.95, 1.2, 1.45, 1.7])  # as multiples of the profile's
WIDEST_RAD = 1.2  # no sonar's cone is wider
TIE = 0.7  # nats a sample: widths that score this near the best are averaged with it
MOST_SAMPLES, FEWEST_SAMPLES = 160, 6  # a room's worth; and three for each half
CHECK_M = 0.3  # samples this close together repeat each other, so they go in the same half


def best_cone(sonar: Sonar, samples: Samples, heartbeat: Callable[[], None]) -> float:
    """The width under which each half of some neighbouring samples best predicts the other."""
    if len(samples) < FEWEST_SAMPLES:
        return sonar.cone
    samples = samples[np.argsort(samples.distances(samples.poses[len(samples) // 2]))]
    _, distinct = np.unique((samples.poses / (CHECK_M / 2)).round(), axis=0, return_index=True)
    samples = samples[np.sort(distinct)[:MOST_SAMPLES]]
    black = np.floor(samples.poses[:, :2] / CHECK_M).sum(axis=1) % 2 == 0
    if black.all() or not black.any():
        return sonar.cone
    cones = np.minimum(WIDTHS * sonar.cone, WIDEST_RAD)
    scores = np.zeros(len(cones))
    for index, cone in enumerate(cones):
        for taught, tested in (
            (samples[black], samples[~black]),
            (samples[~black], samples[black]),
        ):
            field = EchoField(sonar, cone=cone)
            field.fit(taught.poses, taught.sensations, heartbeat, epochs=1)
            scores[index] += field.score_each(tested.poses, tested.sensations).sum()
        heartbeat()
    weights = np.exp((scores - scores.max()) / (TIE * len(samples)))
    return float(cones @ weights / weights.sum())
