"""Known places that are worth going back to while exploring."""

import math

import numpy as np

from cnmd.predictive.map import PredictiveMap
from cnmd.predictive.samples import Samples
from cnmd.space import Vector

LOOP_SCANS = 60  # a track that is met again after this many scans closes a loop
MEETING_M = 1.2
OVERLAP_M = 2.5  # driven along the older track, so that the survey can match the two
POOR_SHARE = 0.3  # of the usual score
MOST_REVISITS = 2
PLACE_M, WORTH_M = 1.5, 3.0  # each poor sample of a place is worth this long a trip


class Loops:
    def __init__(self) -> None:
        self._closed_at = 0

    def to_close(self, samples: Samples) -> Vector | None:
        """A point along the older track, if the robot has just come upon it from new ground."""
        count = len(samples)
        if count - self._closed_at < LOOP_SCANS // 2 or count < LOOP_SCANS + 20:
            return None
        older, poses = samples[np.arange(count - LOOP_SCANS)], samples.poses
        now = older.distances(poses[-1])
        strange = all(older.distances(pose).min() > MEETING_M for pose in poses[-16:-4:3])
        if now.min() > MEETING_M or not strange:
            return None
        self._closed_at = count
        behind = older.distances(poses[-4])
        return np.asarray(
            older.poses[(np.abs(now - OVERLAP_M) + 0.3 * (now - behind)).argmin(), :2]
        )


def poorly_predicted(chart: PredictiveMap, start: Vector) -> list[Vector]:
    """Places whose own samples the map explains badly, in the order of a short tour."""
    samples = chart.samples
    scores = chart.field.score_each(samples.poses, samples.sensations)
    places: list[Vector] = []
    poor = samples[np.argsort(scores)[: np.count_nonzero(scores < POOR_SHARE * np.median(scores))]]
    for place in poor.poses[:, :2]:
        worth = WORTH_M * np.count_nonzero(poor.distances(place) < PLACE_M)
        if math.dist(place, start[:2]) < worth and all(
            math.dist(place, p) > PLACE_M for p in places
        ):
            places.append(place)
    places, tour = places[:MOST_REVISITS], [start[:2]]
    while places:
        tour.append(places.pop(int(np.hypot(*(np.array(places) - tour[-1]).T).argmin())))
    return tour[1:]
