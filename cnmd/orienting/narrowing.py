"""Successive recognition on a continuous floor.

While in doubt every channel of the panorama is scored, and each peak becomes a hypothesis that
is tracked to centimetres. Two more explanations always compete with those: that the robot was
carried off, and that it stands somewhere the map does not know.
"""

import math
from collections import deque
from typing import NamedTuple

import numpy as np

from cnmd.orienting.belief import Hypothesis
from cnmd.orienting.tracking import TEMPER, Fix, locate
from cnmd.predictive import panorama
from cnmd.predictive.geometry import Geometry
from cnmd.predictive.map import PredictiveMap
from cnmd.space import Vector, between, compose

# Weights and evidence are in nats; a scan at the right place usually gives about 25.
JUMP = 14.0  # against having been carried to one given place
LEAVING = 13.0  # against having left the known floor
SLIP = 3.0  # against the wheels having slipped or stalled
SURE = 9.0  # the lead over every rival that counts as oriented
STILL_SURE = 5.0  # the lead that keeps it so
DROPPED = 30.0  # a hypothesis this far behind is dead
SAME_M, SAME_RAD = 0.3, 0.25
WIDEST_M = 0.22  # with a larger spread the pose is not worth reporting
SEEN_ENOUGH = 2.5  # scans from different places, before the first claim

# These are shares of the usual evidence.
UNKNOWN_FLOOR = 0.25  # what a scan is taken to give at a place that the map lacks
POOR = 0.55  # below this, look for a slip, and then over the whole floor
DEADBAND = 0.12  # the map's own flaws make look-alikes differ by this much

PEAKS_LOST, PEAKS_DOUBTING = 80, 16
SEARCHED_SCANS, REMEMBERED_SCANS = 3, 6
SLIP_COVARIANCE = np.diag([0.2, 0.2, 0.2]) ** 2
_STILL = np.zeros(3)


class Moment(NamedTuple):
    step: Vector
    sensation: Vector
    novelty: float
    """A scan from the same spot repeats the map's errors, so it counts for little."""
    entry: float
    """The weight with which a new hypothesis may begin here."""
    most: float
    """The evidence at which this scan's deadband began."""


class Narrowing:
    def __init__(self, chart: PredictiveMap, topology: Geometry | None = None) -> None:
        self._map, self._topology = chart, topology or chart.topology
        self._usual = TEMPER * chart.usual_score
        self.forget()

    def forget(self) -> None:
        self.hypotheses: list[Hypothesis] = []
        self.oriented = False
        self.fit = 0.0
        self._unknown = 0.0
        self._seen = 0.0
        self._doubted = 0
        self._past: deque[Moment] = deque(maxlen=REMEMBERED_SCANS)

    def place(self, pose: Vector, covariance: Vector) -> None:
        self.forget()
        self._usual = max(self._usual, TEMPER * self._map.usual_score)
        self.hypotheses = [Hypothesis(np.array(pose), covariance, 0.0)]
        self.oriented, self.fit, self._unknown, self._seen = True, 1.0, -LEAVING, math.inf

    @property
    def n(self) -> float:
        if not self.hypotheses:
            return float(self._map.floor.area / panorama.SPACING_M**2 * panorama.HEADINGS)
        return sum(math.exp(h.weight - self.hypotheses[0].weight) for h in self.hypotheses)

    def update(self, step: Vector, sensation: Vector, certain: bool = True) -> None:
        fresh = not self.hypotheses
        best = 0.0 if fresh else self.hypotheses[0].weight
        moved = math.hypot(step[0], step[1]) / 0.4 + abs(step[2]) / 3
        novelty = 1.0 if fresh else min(1.0, 0.05 + moved)
        fixes = [
            self._follow(rank, step, sensation, certain) for rank in range(len(self.hypotheses))
        ]
        evidence = fixes[0].evidence if fixes else 0.0
        poor = evidence < POOR * self._usual
        if poor and self.fit > POOR:
            novelty = 1.0  # the same spot cannot sense differently: something has happened
        most = max((fix.evidence for fix in fixes), default=math.inf) - DEADBAND * self._usual
        if poor:
            most = max(most, self._usual * (1 - DEADBAND)) if fixes else math.inf
        moment = Moment(step, sensation, novelty, 0.0 if fresh else best - JUMP, most)
        self._past.append(moment)
        for hypothesis, fix in zip(self.hypotheses, fixes, strict=True):
            hypothesis.pose, hypothesis.covariance = fix.pose, fix.covariance
            hypothesis.weight += self._worth(moment, fix.evidence)
        self._unknown = max(self._unknown, best - LEAVING)
        self._unknown += self._worth(moment, UNKNOWN_FLOOR * self._usual)

        young = self._seen < SEEN_ENOUGH
        self._seen += novelty
        self._doubted = self._doubted + 1 if poor or young else 0
        if self._doubted and novelty > 0.2:
            evidence = max(evidence, self._search(PEAKS_DOUBTING if self.oriented else PEAKS_LOST))
        self.fit += (1.0 if fresh else 0.6) * (evidence / self._usual - self.fit)
        self._judge()
        if self.oriented:
            self._usual += 0.03 * novelty * (max(evidence, 1.0) - self._usual)

    def _worth(self, moment: Moment, evidence: float) -> float:
        # One scan can be spoilt by a crowd, so none may sink a hypothesis by itself.
        return moment.novelty * min(max(evidence, -0.2 * self._usual), moment.most)

    def _follow(self, rank: int, step: Vector, sensation: Vector, certain: bool) -> Fix:
        hypothesis, topology = self.hypotheses[rank], self._topology
        before, description = hypothesis.pose, self._map.description
        pose, prior = topology.predict(before, hypothesis.covariance, step)
        fix = locate(description, pose, prior, sensation)
        if not certain or (rank < 3 and fix.evidence < 1.2 * POOR * self._usual):
            guesses = [(pose, prior + SLIP_COVARIANCE)]
            for part in ((0, 0, 0), (0, 0, 1), (0.5, 0.5, 1), (0, 0, 0.5))[: 2 if certain else 4]:
                short = compose(before, step * part)
                guesses.append((short, prior if certain else prior + SLIP_COVARIANCE / 2))
            other = max((locate(description, *g, sensation) for g in guesses), key=_evidence)
            other = other._replace(evidence=other.evidence - SLIP * certain)
            if other.evidence > fix.evidence:
                return other
        if self.oriented and rank == 0 and certain:
            topology.learn(before, step, prior, fix.pose - pose, fix.covariance)
        return fix

    def _search(self, count: int) -> float:
        """Add the whole floor's peaks as hypotheses, and return the best of their evidence."""
        offset, scans = _STILL, []
        for moment in list(reversed(self._past))[: min(self._doubted, SEARCHED_SCANS)]:
            scans.append((offset, moment.sensation))
            offset = compose(offset, between(moment.step, _STILL))
        best = -math.inf
        for peak in self._map.panorama.peaks(scans, count):
            fix = locate(self._map.description, peak, panorama.COVARIANCE, scans[0][1])
            if fix.evidence > UNKNOWN_FLOOR * self._usual / 2:
                self.hypotheses.append(Hypothesis(fix.pose, fix.covariance, self._look_back(fix)))
                best = max(best, fix.evidence)
        self._map.heartbeat()
        return best

    def _look_back(self, fix: Fix) -> float:
        """A new hypothesis's weight: chain it back through the past, to its best beginning."""
        total, weight, later = 0.0, -math.inf, None
        for moment in list(reversed(self._past))[: self._doubted + 1]:
            if later is not None:
                back = between(later.step, _STILL)
                guess = self._topology.predict(fix.pose, fix.covariance, back)
                fix = locate(self._map.description, *guess, moment.sensation)
            total += self._worth(moment, fix.evidence)
            weight, later = max(weight, moment.entry + total), moment
            if fix.evidence < 0:
                break
        return weight

    def _judge(self) -> None:
        if len(self.hypotheses) > 1:
            self.hypotheses = _distinct(self.hypotheses)
        if not self.hypotheses:
            self.forget()
            return
        best = self.hypotheses[0]
        rival = max([self._unknown, *(h.weight for h in self.hypotheses[1:2])])
        self.oriented = (
            best.weight - rival > (STILL_SURE if self.oriented else SURE)
            and self._seen >= SEEN_ENOUGH
            and best.covariance[0, 0] + best.covariance[1, 1] < WIDEST_M**2
        )


def _evidence(fix: Fix) -> float:
    return fix.evidence


def _distinct(hypotheses: list[Hypothesis]) -> list[Hypothesis]:
    """The live hypotheses, best first, less those that have merged with a better one."""
    ranked = sorted(hypotheses, key=lambda h: -h.weight)
    ranked = [h for h in ranked if h.weight > ranked[0].weight - DROPPED]
    x, y, heading = np.array([h.pose for h in ranked]).T
    same = np.hypot(x[:, None] - x, y[:, None] - y) < SAME_M
    same &= np.cos(heading[:, None] - heading) > math.cos(SAME_RAD)
    kept: list[int] = []
    for index in range(len(ranked)):
        if not same[index, kept].any():
            kept.append(index)
    return [ranked[index] for index in kept[: 2 * PEAKS_LOST]]
