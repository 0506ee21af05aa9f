"""Successive recognition on a continuous floor.

While in doubt every channel of the panorama is scored, and each peak becomes a hypothesis that
is tracked to centimetres. One more explanation always competes with those: that the robot is
elsewhere, on this map or off it. Every new hypothesis has to earn its way up from that one.
"""

import math
from collections import deque
from typing import NamedTuple

import numpy as np

from cnmd.orienting.belief import Hypothesis
from cnmd.orienting.standing import Standing
from cnmd.orienting.tracking import TEMPER, Fix, locate, locate_slipped
from cnmd.orienting.yardstick import Yardstick
from cnmd.predictive import panorama
from cnmd.predictive.geometry import Geometry
from cnmd.predictive.map import PredictiveMap
from cnmd.space import Array, Vector, between, compose

# Weights and evidence are in nats; 24 sonars at the right place usually give about 25.
LEAVING = 13.0  # against having been carried off
ENTRY = 18.0  # against any one place, since a floor has many chances to match by luck
FAITH = 5.0  # against the last sure pose, however long the map has not borne it out
SPOILT = 5.0  # the most that one scan costs that pose: it takes two to unseat it
REARRANGED = 1.0  # against most of a room having changed
SLIP = 3.5  # against the wheels having slipped or stalled
OVERLOOKED = 3.0  # against the searches having missed the right place so far
SURE = 9.0  # the lead over every rival that counts as oriented
STILL_SURE = 4.0  # the lead that keeps it so
# Each fresh scan of a contest is a chance for a flaw of the map to decide it, and adds one to that.
SHORT_CONTEST, LONG_CONTEST = 1.0, 16.0
USURPING = 1.5  # the most that a scan gives a rival, while a proven pose's fit has faded
DROPPED = 34.0  # a hypothesis this far behind is dead

# These are shares of the evidence that the scan would usually give at the right place.
ELSEWHERE = 0.25  # what it gives at a wrong place that looks roughly alike
UNPROVEN = 0.3  # what a newcomer must give, to gain on that
ALIKE = 0.9  # the same, once the robot has driven off the map
POOR = 0.6
STEADY = 0.7  # a fall from this is a kidnap, and from less it is a changed room
EARNING = 0.5  # what a pose must give, once it has spent its standing
EXCUSED_M, EXCUSES = (0.25, 0.9), (0.0, 0.35)  # what the map loses, this far from a sample
DEADBAND = 0.12  # the map's own flaws make true twins differ by this much
TIE_BREAK = 0.15  # the part of such a difference that still counts
LEAK = 0.1  # the part of its arrears that a rival makes up, by a scan that fits as well

# These are mean deviations below the usual.
DOUBTFUL, SUSPICIOUS = 2.0, 4.0  # doubt builds up below the first; the second is worth a search
SLIPPED, SHOCKING, MEDIOCRE = 2.5, 3.0, 3.3

SAME_M, SAME_RAD = 0.3, 0.25
NEIGHBOURLY = 1.5  # times those: a hypothesis this near is no rival
SLIPPERY = 6.0  # times those: the wheels may account for one this near
WIDEST_M = 0.22  # with a larger spread the pose is not worth reporting
FAMILIAR_M = 0.9  # farther from every sample, the map is as likely at fault as the pose
FRESH_M, FRESH_RAD = 0.4, 3.0  # after such a move, a scan's errors are new ones
SEEN_ENOUGH = 2.5  # fresh scans, before the first claim
SEARCH_EVERY = 0.4  # fresh scans, while lost
MOST_HYPOTHESES = 120
ASTRAY_SCANS = 40  # after so long off the map, the last sure pose has nothing more to say
LONG_DOUBT_SCANS = 15  # until then a narrow search will do
SEARCHED_SCANS, REMEMBERED_SCANS = 3, 6
_STILL = np.zeros(3)


class Breadth(NamedTuple):
    peaks: int
    margin: float
    """A peak that scores this much less than the best is not worth refining."""


WIDE, NARROW = Breadth(80, 30.0), Breadth(10, 18.0)


class Moment(NamedTuple):
    step: Vector
    sensation: Vector
    novelty: float
    """A scan from the same spot repeats the map's errors, so it counts for little."""
    usual: float
    most: float
    """The evidence at which this scan's deadband begins."""
    entry: float
    """The weight with which a newcomer may begin here."""
    lead: float | None
    """The best weight before this scan, if only rivals kept it from being sure."""
    best: float
    """The best evidence that any hypothesis got from it."""
    bar: float
    """The evidence that a newcomer needs, to gain."""
    ceiling: float
    """The most that it can gain."""

    def gain(self, evidence: float, bar: float, worst: float = 2 * SPOILT) -> float:
        evidence -= (1 - TIE_BREAK) * max(0.0, evidence - self.most)
        return self.novelty * max(evidence - bar, -worst)


class Narrowing:
    def __init__(self, chart: PredictiveMap, topology: Geometry | None = None) -> None:
        self._map, self._topology = chart, topology or chart.topology
        self._yardstick = Yardstick(chart)
        self.forget()

    def forget(self) -> None:
        self.hypotheses: list[Hypothesis] = []
        self.trusted: Hypothesis | None = None
        """The hypothesis that was last sure. It is followed until another one is."""
        self.oriented = self._shocked = self._carried = self._astray = self._faded = False
        self.fit = self._elsewhere = self._seen = self._doubt = self._unsearched = 0.0
        self._doubted, self._contest, self._led, self._steady = 0, 0.0, 0.0, 1.0
        self._standing = Standing()
        self._past: deque[Moment] = deque(maxlen=REMEMBERED_SCANS)

    def place(self, pose: Vector, covariance: Vector) -> None:
        self.forget()
        self.trusted = Hypothesis(np.array(pose), covariance, LEAVING)
        self.hypotheses = [self.trusted]
        self.oriented, self.fit, self._seen = True, 1.0, math.inf
        self._standing = Standing(surveyed=True)

    @property
    def proven(self) -> bool:
        return self.oriented and self._standing.proven

    @property
    def n(self) -> float:
        if not self.hypotheses:
            return float(self._map.floor.area / panorama.SPACING_M**2 * panorama.HEADINGS)
        return sum(math.exp(h.weight - self.hypotheses[0].weight) for h in self.hypotheses)

    def update(self, step: Vector, sensation: Vector, certain: bool = True) -> None:
        usual, live = self._yardstick.usual(sensation), list(self.hypotheses)
        followed = [self._follow(h, step, sensation, certain, usual) for h in live]
        evidence = [fix.evidence for fix, _ in followed] or [0.0]
        share = evidence[0] / usual
        novelty = self._notice(step, share)
        lead = live[0].weight if live else -math.inf
        self._elsewhere = max(self._elsewhere, lead - LEAVING)
        most = max(*evidence, usual if share < POOR else 0.0) - DEADBAND * usual
        bar = ALIKE if self._astray else max(UNPROVEN, self._yardstick.below(MEDIOCRE))
        bar *= usual / min(self._yardstick.level, 1.0)
        contested = (self._carried or not self.trusted) and lead > self._elsewhere + SURE
        self._contest += novelty * contested
        entry, par = self._elsewhere - ENTRY, lead if contested else None
        ceiling = USURPING if self._faded else math.inf
        now = Moment(step, sensation, novelty, usual, most, entry, par, max(evidence), bar, ceiling)
        self._past.append(now)
        for hypothesis, (fix, slip) in zip(live, followed, strict=True):
            if slip:
                weight = hypothesis.weight - SLIP + now.gain(slip.evidence, bar)
                self.hypotheses.append(Hypothesis(slip.pose, slip.covariance, weight))
            self._advance(hypothesis, fix, now)

        if self._search_due(share, novelty):
            recent = self.oriented or (self.trusted and self._doubted < LONG_DOUBT_SCANS)
            share = max(share, self._search(NARROW if recent else WIDE) / usual)
        self.fit += (0.6 if live else 1.0) * (share - self.fit)
        self._steady = self.fit * float(np.mean(~np.isnan(sensation)))
        if self.hypotheses:
            self._judge(novelty)
        if self.oriented:
            self._yardstick.learn(share, novelty)
        elif not self._astray:
            self._yardstick.relax(novelty)

    def _follow(
        self, hypothesis: Hypothesis, step: Vector, sensation: Vector, certain: bool, usual: float
    ) -> tuple[Fix, Fix | None]:
        """Where the step has led; and where a slip has, if that explains the scan better."""
        before, description = hypothesis.pose, self._map.description
        pose, prior = self._topology.predict(before, hypothesis.covariance, step)
        fix = locate(description, pose, prior, sensation)
        if not certain:
            slip = locate_slipped(description, before, step, pose, prior, sensation, certain)
            return (slip if slip.evidence > fix.evidence else fix), None
        if fix.evidence > min(self._yardstick.below(SLIPPED), POOR) * usual:
            if self.oriented and hypothesis is self.trusted:
                self._topology.learn(before, step, prior, fix.pose - pose, fix.covariance)
            return fix, None
        if hypothesis is not self.hypotheses[0]:
            return fix, None
        slip = locate_slipped(description, before, step, pose, prior, sensation, certain)
        least = max(fix.evidence + SLIP / 2, POOR * usual / min(self._yardstick.level, 1.0))
        return fix, slip if slip.evidence > least else None

    def _notice(self, step: Vector, share: float) -> float:
        """Tell a kidnap from unmapped floor or a changed room, and return the scan's novelty."""
        adrift = bool(
            self.trusted
            and not (self._carried or (self.oriented and share > POOR))
            and self._doubted < ASTRAY_SCANS
        )
        self._astray = bool(
            adrift
            and self.trusted
            and (self._astray or step[:2].any())
            and self._map.samples.distances(self.trusted.pose).min() > FAMILIAR_M
        )
        fading = self._faded or (self._steady < STEADY and not self._shocked)
        self._faded = adrift and self._standing.proven and (fading or self._astray)
        # A fit that collapses at once is news, however short the move: a kidnap takes none.
        sudden = (self._shocked or self.fit > POOR) and not (self._astray or self._faded)
        collapsed = share < max(self._yardstick.below(SHOCKING), ELSEWHERE)
        self._shocked = self.oriented and sudden and collapsed
        if self._shocked or not self._past:
            return 1.0
        return min(1.0, 0.05 + math.hypot(step[0], step[1]) / FRESH_M + abs(step[2]) / FRESH_RAD)

    def _excused(self, fix: Fix, moment: Moment) -> float:
        """The evidence, with the benefit of the doubt where the map is thin, but no lead by it."""
        if fix.evidence >= moment.best:
            return fix.evidence
        gap = self._map.samples.distances(fix.pose).min()
        excuse = moment.usual * float(np.interp(gap, EXCUSED_M, EXCUSES))
        return min(fix.evidence + excuse, moment.best)

    def _advance(self, hypothesis: Hypothesis, fix: Fix, now: Moment) -> None:
        hypothesis.pose, hypothesis.covariance = fix.pose, fix.covariance
        if hypothesis is not self.trusted:
            evidence = self._excused(fix, now)
            if evidence >= now.most and now.lead is not None:
                hypothesis.weight += LEAK * now.novelty * (now.lead - hypothesis.weight)
            hypothesis.weight += self._rival_gain(now, evidence, fix.pose)
            return
        evidence = fix.evidence
        self._standing.learn(evidence / now.usual, now.novelty)
        if evidence < POOR * now.usual and not (self._shocked or self._standing.spent):
            agreement = TEMPER * self._map.field.agreement(fix.pose, now.sensation)
            evidence = max(evidence, agreement - REARRANGED)
        bar = now.usual * (EARNING if self._standing.spent else ELSEWHERE)
        gain = now.gain(evidence, bar, SPOILT / 2 if self._astray else SPOILT)
        hypothesis.weight = max(hypothesis.weight + gain, self._elsewhere - FAITH)

    def _rival_gain(self, moment: Moment, evidence: float, pose: Vector) -> float:
        gain = moment.gain(evidence, moment.bar)
        return min(gain, moment.novelty * moment.ceiling) if self._far(pose) else gain

    def _far(self, pose: Vector) -> bool:
        """Whether it would take more than a slip of the wheels to get there from the sure pose."""
        return bool(self.trusted and not _same(pose, self.trusted.pose, SLIPPERY))

    def _search_due(self, share: float, novelty: float) -> bool:
        self._seen += novelty
        self._unsearched += novelty
        shortfall = min(self._yardstick.below(DOUBTFUL) - share, 0.5)
        self._doubt = max(0.0, self._doubt + novelty * shortfall)
        self._doubted = self._doubted + 1 if self._doubt or not self.oriented else 0
        if self.oriented:
            due = self._doubt > SUSPICIOUS * self._yardstick.scatter
        else:
            recovering = share > POOR and self.hypotheses[0] is self.trusted
            due = self._unsearched > SEARCH_EVERY and not recovering
        if due:
            self._doubt = self._unsearched = 0.0
        return due

    def _search(self, breadth: Breadth) -> float:
        """Add the whole floor's peaks as hypotheses, and return the best of their evidence."""
        offset, scans, now = _STILL, [], self._past[-1]
        for moment in list(reversed(self._past))[: min(self._doubted, SEARCHED_SCANS)]:
            scans.append((offset, moment.sensation))
            offset = compose(offset, between(moment.step, _STILL))
        best, followed = -math.inf, np.array([h.pose for h in self.hypotheses]).reshape(-1, 3)
        for peak in self._map.panorama.peaks(scans, breadth.peaks, margin=breadth.margin):
            if _same(followed, peak, 0.5).any():
                continue
            fix = locate(self._map.description, peak, panorama.COVARIANCE, now.sensation)
            if fix.evidence > ELSEWHERE * now.usual / 2:
                self.hypotheses.append(Hypothesis(fix.pose, fix.covariance, self._look_back(fix)))
                best = max(best, fix.evidence)
        self._map.heartbeat()
        return best

    def _look_back(self, fix: Fix) -> float:
        """A new hypothesis's weight: chain it back through the past, to its best beginning."""
        total, weight, later, found = 0.0, -math.inf, None, fix.pose
        for moment in list(reversed(self._past))[: self._doubted + 1]:
            if later is not None:
                back = between(later.step, _STILL)
                guess = self._topology.predict(fix.pose, fix.covariance, back)
                fix = locate(self._map.description, *guess, moment.sensation)
            total += self._rival_gain(moment, self._excused(fix, moment), found)
            weight, later = max(weight, moment.entry + total), moment
            if fix.evidence < 0:
                return weight
        if (lead := self._past[0].lead) is not None and self._doubted >= REMEMBERED_SCANS:
            # For all that is remembered it was there throughout, and merely overlooked.
            return max(weight, lead - OVERLOOKED + total)
        return weight

    def _judge(self, novelty: float) -> None:
        if len(self.hypotheses) > 1:
            self._merge()
        best, *others = self.hypotheses
        rivals = (h.weight for h in others if not _same(h.pose, best.pose, NEIGHBOURLY))
        rival = next(rivals, -math.inf) + min(max(self._contest - SHORT_CONTEST, 0), LONG_CONTEST)
        lead = best.weight - max(self._elsewhere, rival)
        last = self.trusted or best
        held = self.oriented and (best is last or _same(best.pose, last.pose, NEIGHBOURLY))
        far = self._far(best.pose)
        self._led = self._led + novelty if far and lead > SURE else 0.0
        self.oriented = bool(
            lead > (STILL_SURE if held else SURE)
            and self._seen >= SEEN_ENOUGH
            and (not far or self._led >= self._standing.probation(self._carried))
            and best.covariance[0, 0] + best.covariance[1, 1] < WIDEST_M**2
        )
        if self.oriented and far:
            self._standing.succeed(self._carried)
        self._carried = not self.oriented and (self._carried or self._shocked)
        if self.oriented:
            self.trusted, self._contest = best, 0.0
            if not self._standing.proven:
                extent = np.hypot(*np.ptp(self._map.samples.poses[:, :2], axis=0))
                self._standing.reach(best.pose, float(extent))

    def _merge(self) -> None:
        """Rank the hypotheses, and drop the dead and those that have met a better one."""
        ranked = sorted(self.hypotheses, key=lambda h: -h.weight)
        least = max(ranked[0].weight - DROPPED, min(ranked[0].weight, self._elsewhere - ENTRY))
        ranked = [h for h in ranked if h.weight >= least or h is self.trusted]
        poses = np.array([h.pose for h in ranked])
        same = _same(poses[:, None], poses)
        kept: list[int] = []
        for index, hypothesis in enumerate(ranked):
            twins = same[index, kept]
            if hypothesis is self.trusted and twins.any():
                self.trusted = ranked[kept[twins.argmax()]]
            elif hypothesis is self.trusted or not (twins.any() or len(kept) >= MOST_HYPOTHESES):
                kept.append(index)
        self.hypotheses = [ranked[index] for index in kept]


def _same(one: Vector, other: Vector, scale: float = 1.0) -> Array:
    gap = one - other
    near = np.hypot(gap[..., 0], gap[..., 1]) < scale * SAME_M
    return np.asarray(near & (np.cos(gap[..., 2]) > math.cos(scale * SAME_RAD)))
