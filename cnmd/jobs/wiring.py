"""Chooses the parts that the methods in force name."""

from collections.abc import Callable
from dataclasses import dataclass

from cnmd.inverse.derived import APriori
from cnmd.inverse.protocol import Inverse
from cnmd.methods import Methods
from cnmd.orienting.belief import Belief
from cnmd.orienting.narrowing import Narrowing
from cnmd.planning import goals
from cnmd.predictive.map import PredictiveMap
from cnmd.robot.profile import Profile
from cnmd.space import Arrays


@dataclass
class Parts:
    map: PredictiveMap
    belief: Belief
    inverse: Inverse
    planner: goals.Planner


def wire(
    profile: Profile, methods: Methods, stored: Arrays | None, heartbeat: Callable[[], None]
) -> Parts:
    chart = PredictiveMap(profile.ring, methods.topology == "variable", stored, heartbeat)
    return Parts(chart, Narrowing(chart), APriori(chart.topology), goals.search)
