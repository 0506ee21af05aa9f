"""Growing a map scan by scan, while the survey keeps moving the poses under it."""

import numpy as np

from cnmd.learning.survey import Survey
from cnmd.predictive.echo_field import EchoField
from cnmd.predictive.floor import FARTHEST_M
from cnmd.predictive.map import PredictiveMap
from cnmd.predictive.samples import Samples
from cnmd.space import Vector, wrap

SHIFT_M = 0.06  # samples that have moved this far since they were learned blur the walls
NEAR_M = 2.0  # the samples that shape the robot's next moves
RELEARNED_M = 3.5  # the units that those samples hear well
IN_VIEW_M = RELEARNED_M + NEAR_M  # the samples that hear those units well
WHOLE_SHIFT_M = 0.35  # this far, and ways through the rest of the floor are wrong too
PATIENCE_SCANS = 4  # between one relearning and the next; the size of an epochal batch
CONE_SCANS = (12, 40)  # too narrow a cone shuts doorways, so it is measured early
LEVER_M = 1.5  # a usual range, by which a turn moves an echo
WHOLE_PATIENCE = 0.01  # scans between whole relearnings, for each sample: a fixed cost a scan
ERROR_SHARE = 0.1  # of each scan in the running error


class Mapper:
    def __init__(self, chart: PredictiveMap, start: Vector | None, online: bool = True) -> None:
        """`start` is the pose in `chart`, if that holds anything."""
        self._map, self._online = chart, online
        samples = chart.samples
        if start is None:
            self._survey = Survey(chart.sonar, chart.heartbeat)
        else:
            known = samples.poses, samples.sensations
            self._survey = Survey.resume(chart.sonar, *known, start, chart.heartbeat)
        self._learned_at = samples.poses.copy()
        self._waited = self._waited_whole = 0
        self.error = 0.0
        """How far, in metres, the map has lately been off on scans that it had not yet learned."""

    def add(self, step: Vector, sensation: Vector, certain: bool = True) -> Vector:
        chart = self._map
        pose = self._survey.add(step, sensation, certain)
        heard = np.isfinite(sensation)
        if heard.any():
            predicted = np.minimum(chart.field.predict(pose), chart.sonar.max_range)
            miss = float(np.median(np.abs(predicted - sensation)[heard]))
            self.error += ERROR_SHARE * (miss - self.error)
        self._learned_at = np.vstack([self._learned_at, pose])
        chart.samples += Samples.of(pose[None], sensation[None])
        chart.samples.poses[:] = self._survey.poses
        chart.fitted = False
        chart.revision += 1
        self._waited += 1
        self._waited_whole += 1

        moved = chart.samples.poses - self._learned_at
        shift = np.hypot(moved[:, 0], moved[:, 1]) + LEVER_M * np.abs(wrap(moved[:, 2]))
        distance = chart.samples.distances(pose)
        due = self._waited >= PATIENCE_SCANS
        if len(shift) in CONE_SCANS:
            chart.measure_cone()
            self._relearn_all()
        elif shift.max() > WHOLE_SHIFT_M and self._waited_whole > WHOLE_PATIENCE * len(shift):
            self._relearn_all()
        elif due and (not self._online or shift[distance < NEAR_M].max() > SHIFT_M):
            self._relearn_near(pose, distance)
        elif self._online or len(shift) == 1:
            chart.field.learn(pose, sensation)
        reach = RELEARNED_M if self._waited == 0 else NEAR_M
        solid = chart.field.solid_near(pose, reach + FARTHEST_M)
        chart.floor.redraw(pose, reach, chart.samples, solid)
        return pose

    def refine(self) -> Vector:
        """Settle all the poses, fit the map to them, and return the last."""
        if self._map.fitted:
            return np.array(self._map.samples.poses[-1])
        self._survey.refine()
        self._map.samples.poses[:] = self._learned_at[:] = self._survey.poses
        adopt_wheels(self._map, self._survey)
        self._map.fit()
        return np.array(self._map.samples.poses[-1])

    def _learn(self, samples: Samples) -> EchoField:
        field = EchoField(self._map.sonar, cone=self._map.field.cone)
        field.fit(samples.poses, samples.sensations, self._map.heartbeat, int(not self._online))
        return field

    def _relearn_all(self) -> None:
        self._map.field = self._learn(self._map.samples)
        self._map.changed()
        self._learned_at[:] = self._map.samples.poses
        self._waited = self._waited_whole = 0

    def _relearn_near(self, pose: Vector, distance: Vector) -> None:
        samples = self._map.samples
        self._map.field.graft(self._learn(samples[distance < IN_VIEW_M]), pose, RELEARNED_M)
        self._learned_at[distance < NEAR_M] = samples.poses[distance < NEAR_M]
        self._waited = 0


def adopt_wheels(chart: PredictiveMap, survey: Survey) -> None:
    if chart.topology.variable:
        scale, turn_scale, drift = survey.wheels
        chart.topology.wheels[0] = scale - 1, turn_scale - 1, drift
