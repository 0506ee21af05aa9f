"""Wires each method of the socket to the job or the query that serves it."""

from collections.abc import Callable
from typing import Any

from cnmd.client import Json
from cnmd.daemon.atlas import Atlas
from cnmd.daemon.bulletin import Bulletin
from cnmd.daemon.library import Library
from cnmd.daemon.memory import Memory
from cnmd.daemon.setup import Setup
from cnmd.daemon.tapes import Tapes
from cnmd.files.shelf import check_name
from cnmd.jobs import goto, learn, loop, manual, orient
from cnmd.jobs.job import Job
from cnmd.jobs.navigator import Navigator
from cnmd.robot.protocol import Robot
from cnmd.space import Move


class Desk:
    def __init__(self, setup: Setup, bulletin: Bulletin, heartbeat: Callable[[], None]) -> None:
        self.memory = Memory(setup, bulletin, heartbeat)
        self._library = library = Library(self.memory, setup.profile.ring, bulletin)
        self._tapes = Tapes(setup)
        atlas = Atlas(self.memory, bulletin)
        self.jobs: dict[str, Callable[..., Job]] = {
            "learn": self._learn,
            "sense": self._sense,
            "move": lambda turn, forward: manual.move(self._nav, Move(turn, forward)),
            "orient": lambda: orient.orient(self._nav),
            "goto.sensation": self._follow,
            "goto.place": lambda name: goto.goto_sensation(self._nav, library.place(name)),
            "goto.pose": lambda x, y, heading: goto.goto_pose(self._nav, x, y, heading),
            "place.save": lambda name: self._save_place(check_name(name)),
        }
        self.queries: dict[str, Callable[..., Json]] = {
            "predict": lambda moves: manual.predict(self._nav, [Move(**move) for move in moves]),
            "preview": lambda **goal: goto.preview(self._nav, library.route(**goal)),
            "place.preview": lambda name: goto.preview(self._nav, library.place(name)),
            "place.list": library.list_places,
            "place.delete": library.delete_place,
            "route.record": library.record,
            "route.finish": library.finish,
            "route.cancel": library.cancel,
            "route.list": library.list_routes,
            "route.get": library.get_route,
            "route.import": library.import_route,
            "route.delete": library.delete_route,
            "zone.list": atlas.list_zones,
            "zone.set": atlas.set_zone,
            "zone.delete": atlas.set_zone,
            "map.plan": atlas.plan,
            "map.list": atlas.list_maps,
            "map.import": atlas.import_plan,
            "map.use": atlas.use,
            "map.delete": atlas.delete,
            "map.restore": atlas.restore,
            "log.list": self._tapes.list_logs,
            "log.get": self._tapes.get_log,
        }

    @property
    def _nav(self) -> Navigator:
        return self.memory.navigator

    def answer(self, method: str, params: Json) -> Json:
        try:
            return self.queries[method](**params)
        finally:
            self.memory.publish()

    def prepare(self, method: str, params: Json) -> Job:
        """Bad input is refused here, before the robot is spoken to."""
        job = self.jobs[method](**params)
        if self.memory.unusable:
            raise self.memory.unusable
        return job

    def run(self, name: str, job: Job, robot: Robot, between_steps: Callable[[], None]) -> Json:
        def on_step() -> None:
            self._tapes.add(self._nav)
            self.memory.publish()
            self.memory.checkpoint()
            between_steps()

        self._tapes.begin(name)
        return loop.run(job, self._nav, robot, on_step)

    def conclude(self) -> Json:
        """After any job, however it ended."""
        self._tapes.end()
        self.memory.finish()
        return {}

    def forget(self) -> None:
        self._nav.forget()
        self.memory.publish()

    def _learn(self, steps: int | None, area: float | None, seconds: float | None) -> Job:
        self.memory.store.seal()
        self.memory.label = "learn"
        return (yield from learn.learn(self._nav, steps, area, seconds))

    def _sense(self) -> Job:
        result = yield from manual.sense(self._nav)
        return result | {"text": self._library.text(self._library.here())}

    def _save_place(self, name: str) -> Job:
        yield from manual.sense(self._nav)
        return self._library.save_place(name)

    def _follow(self, reverse: bool, laps: int, resume: bool, **goal: Any) -> Job:
        return goto.goto_sensation(self._nav, self._library.route(**goal), reverse, laps, resume)
