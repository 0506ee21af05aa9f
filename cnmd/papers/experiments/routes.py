"""Chrisley 1990, section 5.2: does a route of sensations outlast one of states?"""

from dataclasses import replace

from cnmd.mock import flat
from cnmd.papers.experiments.report import Report, Row, Table, bars
from cnmd.papers.experiments.study import REPEAT_COLUMNS, WEAR, Study, summary
from cnmd.route import Route

REPEATS, LEGS = 4, 2


def experiment(seed: int) -> Report:
    study = Study(flat(seed), seed)
    study.explore()
    states, way = study.teach(LEGS)
    rows: list[Row] = []

    def compare(when: str) -> None:
        # The daemon refuses states from another map. Relabelled, they show what it is spared.
        routes = {
            "states": replace(states, map_id=study.session.map.id),
            "sensations": Route(states.sensations),
        }
        for kind, route in routes.items():
            repeats = [study.repeat(route, way) for _ in range(REPEATS)]
            rows.append([f"{kind}, {when}", *summary(repeats)])

    compare("new treads")
    study.world.wear = WEAR
    compare("worn treads")
    study.stored = None
    study.rewire()
    study.set_down()
    study.explore()
    compare("worn, learned anew")
    table = Table(
        f"A route of {len(states.sensations)} stops, before and after {WEAR:.0%} tread wear",
        ["route", *REPEAT_COLUMNS],
        rows,
        ["Wear changes T and not the map's frame. Learning the floor anew changes the frame."],
    )
    return Report(table, [bars(table, "cm RMS off the way", log=True)])
