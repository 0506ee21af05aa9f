"""Everything that the robot knows and believes, kept between jobs."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from cnmd.faults import Fault
from cnmd.jobs.job import Json, pose_json
from cnmd.jobs.teaching import Teacher
from cnmd.jobs.wiring import Parts, wire
from cnmd.learning.lifelong import Lifelong
from cnmd.learning.mapper import Mapper
from cnmd.methods import Methods
from cnmd.orienting import intruders
from cnmd.orienting.tracking import locate
from cnmd.planning import caution, zones
from cnmd.planning.snags import Snags
from cnmd.predictive import audibility
from cnmd.robot import surprise
from cnmd.robot.guard import Guard
from cnmd.robot.profile import Profile
from cnmd.robot.protocol import Motion, Scan
from cnmd.space import Arrays, Move, Vector, compose

STILL = Motion(np.zeros(3))
SURVEYED = np.diag([0.03, 0.03, 0.02]) ** 2  # the doubt in a pose that the survey gives
STARTLING_SCORE = -11.0  # even on new ground, a scan fits the growing map better than this
HINDSIGHT_SCANS = 4  # by then a corner that was passed has been heard from its side
ESCAPE_M = 0.12  # too near something, the robot may go this far whatever the map says
LIKELY_FIT = 0.6  # the best hypothesis is worth steering clear of solids by, though not sure


class Navigator:
    def __init__(
        self,
        profile: Profile,
        methods: Methods,
        stored: Arrays | None = None,
        heartbeat: Callable[[], None] = lambda: None,
        seed: int = 0,
    ) -> None:
        self.profile, self.methods, self.heartbeat = profile, methods, heartbeat
        self.sonar, self.body = profile.ring, profile.body
        self.rng = np.random.default_rng(seed)
        self.guard = Guard(self.sonar, self.body)
        self.motion = STILL
        """What the robot has done since the last scan."""
        self.last_step, self.last_certain = STILL
        self.startled = False
        """Whether the last scan belies the last move."""
        self.wheels_trusted = True
        """False while they are on trial."""
        self.odometry = np.zeros(3)
        self.sensation: Vector | None = None
        self.scans = self.unsaved = 0
        """Scans in this job, and changes to the map since it was last stored."""
        self.progress: Json = {}
        self.path: Vector = np.empty((0, 2))
        self.intruders: Vector = np.empty((0, 2))
        """Where the last scan met things that the map lacks."""
        self.mapper: Mapper | None = None
        """While there is one, it says where the robot is, and every scan extends the map."""
        self.exploring = False
        """The explorer steers by poses, even when it gathers samples for an empirical map."""
        self._snags = Snags(self.body.radius)
        self._hazards: caution.Hazards | None = None
        self.teacher = Teacher()
        self.adopt(wire(profile, methods, stored, heartbeat))
        self.prepare()

    def prepare(self) -> None:
        """Work out now, between jobs, what would hold up the first step of the next."""
        if self.mapped and self.map.fitted and not self.parts.codes:
            _ = self.map.panorama

    def adopt(self, parts: Parts) -> None:
        self.parts, self.map, self.belief = parts, parts.map, parts.belief
        self.lifelong: Lifelong | None = Lifelong(self.map, self.body.radius)
        self.fence = zones.fence(self.map.zones)

    @contextmanager
    def borrowing(self, parts: Parts) -> Iterator[None]:
        """Use another map for a while, and learn nothing into it."""
        own = self.parts
        self.adopt(parts)
        self.lifelong = None
        try:
            yield
        finally:
            self.adopt(own)

    def begin_mapping(self, start: Vector | None, scans: Sequence[tuple[Motion, Vector]]) -> None:
        """From `start`, or the origin of a new map, through the scans taken since."""
        self.mapper = Mapper(self.map, start, self.methods.learning == "online")
        for index, ((step, certain), sensation) in enumerate(scans):
            self._believe(step if index else STILL.step, sensation, certain or not index)
            self._teach(step if index and certain else None, sensation)

    @property
    def latest(self) -> tuple[Motion, Vector]:
        """The last scan, and the motion that led to it."""
        assert self.sensation is not None
        return Motion(self.last_step, self.last_certain), self.sensation

    @property
    def mapped(self) -> bool:
        return len(self.map.samples) > 0

    @property
    def oriented(self) -> bool:
        return self.belief.oriented

    @property
    def pose(self) -> Vector:
        """The best guess, which only `oriented` vouches for."""
        return self.belief.hypotheses[0].pose

    def pose_json(self) -> Json | None:
        return pose_json(self.pose) if self.oriented else None

    def begin_job(self) -> None:
        self.scans, self.progress = 0, {}
        self._snags = Snags(self.body.radius)

    def end_job(self) -> None:
        self.mapper, self.path, self.progress = None, np.empty((0, 2)), {}
        self.exploring = False
        if self.parts.codes:
            self.belief.forget()

    def forget(self) -> None:
        self.belief.forget()
        self.guard.forget()
        if self.parts.codes:
            self.parts.codes.belief.forget()
        if self.lifelong:
            self.lifelong.doubt()

    def orient(self, scan: Scan) -> None:
        """Take in a scan, and the motion that led to it."""
        (step, certain), self.motion, self.startled = self.motion, STILL, False
        self.odometry, self._hazards = compose(self.odometry, step), None
        before, self.sensation, self.scans = self.sensation, scan.ranges, self.scans + 1
        try:
            if before is not None and certain and self._check_motion(before, step, scan.ranges):
                certain, scan = False, scan._replace(bumped=True)
            self.last_step, self.last_certain = step, certain
            self.guard.observe(step, scan)
            self._believe(step, scan.ranges, certain)
            if self.mapper:
                self._teach(step if certain else None, scan.ranges)
        except BaseException:
            self.forget()  # it has missed a move
            raise
        if self.teacher.lesson:
            self.teacher.lesson.add(
                self.odometry, scan.ranges, self.pose if self.oriented else None
            )

    def _check_motion(self, before: Vector, step: Vector, sensation: Vector) -> bool:
        """Check the scan against the one before, and return whether something held the robot."""
        if surprise.held(before, step, sensation, self.sonar):
            self._snags.note(self.pose if self.oriented else None, step)
            return True
        if step.any() and self._startling(before, step, sensation):
            self.startled = True
            if self.mapper and surprise.walls_go_on(self.guard.feet, step, sensation, self.sonar):
                # Round a corner nearly all else is new, so only the wheels are tried. A needless
                # pause is worse than it seems: orienting on half a map may fold it.
                return False
            self.guard.forget()
            if mapper := self.mapper:  # nothing is written while in doubt
                self.mapper = None
                self.belief.place(mapper.refine(), SURVEYED)
        elif (
            self.scans == 1
            and not step.any()
            and surprise.changed(before, sensation) > surprise.CARRIED
        ):
            self.forget()
            if self.teacher.lesson:
                self.teacher.lesson.lift()
        return False

    def _believe(self, step: Vector, sensation: Vector, certain: bool) -> None:
        self.intruders = np.empty((0, 2))
        if self.mapper:
            self.unsaved += 1
            self.belief.place(self.mapper.add(step, sensation, certain), SURVEYED)
            if len(samples := self.map.samples) >= HINDSIGHT_SCANS:
                earlier = samples.poses[-HINDSIGHT_SCANS], samples.sensations[-HINDSIGHT_SCANS]
                solid = self.map.field.solid_near(earlier[0], audibility.NEAR_M)
                self.map.audibility.note(*earlier, solid, self.sonar)
        elif self.mapped:
            if not self.map.fitted:  # `learn` was cut short
                self.map.fit()
                self.unsaved += 1
            if (codes := self.parts.codes) and codes.trained:
                codes.belief.update(step, sensation, certain)
            if codes and not self.exploring:
                return
            self._track(step, sensation, certain)

    def _track(self, step: Vector, sensation: Vector, certain: bool) -> None:
        strange = np.zeros(len(sensation), bool)
        if self.oriented and certain and not self.startled:
            best = self.belief.hypotheses[0]
            guess = self.map.topology.predict(best.pose, best.covariance, step)
            strange, self.intruders, _ = intruders.find(self.map, *guess, sensation)
        self.belief.update(step, np.where(strange, np.nan, sensation), certain)
        if self.lifelong and self.belief.proven:
            self.lifelong.offer(self.belief.hypotheses[0], sensation)
        elif self.lifelong:
            self.lifelong.doubt()

    def _teach(self, step: Vector | None, sensation: Vector) -> None:
        if self.parts.codes:
            self.parts.codes.teach(step, sensation, self.heartbeat)
        for pupil in self.parts.pupils:
            pupil.teach()

    def _startling(self, before: Vector, step: Vector, sensation: Vector) -> bool:
        if surprise.unmoved(before, step, sensation, self.sonar):
            return True
        if not surprise.elsewhere(before, step, sensation, self.sonar):
            return False
        if not self.oriented or self.parts.codes:
            return True
        # A crowd changes a scan as much, but leaves most of what the map expects.
        guess = self.map.topology.predict(self.pose, SURVEYED, step)
        return locate(self.map.field, *guess, sensation).score < STARTLING_SCORE

    def reach(self, turns: Vector, backwards: bool = False, solids: bool = True) -> Vector:
        """As the guard's, but also short of keep-out zones and of solids that sonar may miss."""
        reach, courses = self.guard.reach(turns, backwards), turns + math.pi * backwards
        likely = self.belief.hypotheses and (self.oriented or self.belief.fit > LIKELY_FIT)
        if solids and likely:
            if self._hazards is None:
                around = self.pose, self._snags.points, self.guard.feet, self.body.radius
                self._hazards = caution.Hazards(self.map, *around)
            wary = self._hazards.reach(courses, self.mapper is not None)
            reach = np.minimum(reach, np.maximum(wary, ESCAPE_M * self.guard.tight))
        return np.minimum(reach, self._short_of_zones(courses))

    def allow(self, move: Move) -> Move:
        """As much of `move` as the zones, and then the guard, permit."""
        course = np.array([move.turn + math.pi * (move.forward < 0)])
        most = float(self._short_of_zones(course)[0])
        move = Move(move.turn, min(max(move.forward, -most), most))
        return self.profile.rounded(self.guard.allow(self.profile.rounded(move)))

    def _short_of_zones(self, courses: Vector) -> Vector:
        return caution.short_of_zones(self.belief.hypotheses, self.fence, self.body.radius, courses)

    @property
    def zones(self) -> dict[str, Vector]:
        return self.map.zones

    def require_coordinates(self, what: str) -> None:
        if self.parts.codes:
            raise Fault(
                "no_coordinates",
                f"{what} needs coordinates, and an empirical topology has none. "
                "Do without, or set another methods.topology.",
            )

    def arrays(self) -> Arrays:
        self.unsaved = 0
        return self.map.arrays()
