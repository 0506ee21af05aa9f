import pytest

from benchmarks.rig import Rig, until
from cnmd.mock import room
from cnmd.papers.experiments.bench import ROUND
from cnmd.robot.profile import Body


@pytest.fixture(scope="package")
def _shared_rig():
    # Said to be so slow that the daemon never gives up on a move that a test holds.
    body = Body(radius=0.29, speed=0.002, turn_speed_deg=0.2)
    with Rig(room(3), ROUND.model_copy(update={"body": body}), seed=3) as rig:
        yield rig.start()


@pytest.fixture
def rig(_shared_rig):
    """A running daemon that tests share, since one takes seconds to start. It has no map."""
    rig = _shared_rig
    with rig.device.paused() as world:
        points = world.points(world.reachable())
        world.carry([*points[world.clearance(points).argmax()], 0.0])
    yield rig
    rig.device.trouble.delay = 0.0
    if rig.daemon is None:
        rig.start()
    if rig.call("status")["state"] != "idle":  # A needless stop would run on into the next test.
        rig.call("stop")
    until(lambda: rig.call("status")["state"] == "idle")


@pytest.fixture
def hold_next_move(rig):
    """Makes the mock's next move run on until it is interrupted, and waits for it to begin."""
    rig.world.stalled = "both"
    yield lambda: until(lambda: rig.device.truth()["moving"])
    rig.world.stalled = None
