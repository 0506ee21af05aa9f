import pytest

from benchmarks.rig import Rig, until
from cnmd.mock import room


@pytest.fixture(scope="package")
def _shared_rig():
    with Rig(room(3), seed=3) as rig:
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
    rig.call("stop")
    until(lambda: rig.call("status")["state"] == "idle")


@pytest.fixture
def hold_next_move(rig):
    """Makes the mock's next move run on until it is interrupted, and waits for it to begin."""
    firmware = rig.device.firmware
    parse = firmware.parse

    def holding(line):
        key, action = parse(line)
        rig.device.trouble.delay = 60.0 if action.moves else 0.0
        rig.device.shell.delay = rig.device.trouble.delay
        return key, action

    firmware.parse = holding
    yield lambda: until(lambda: rig.device.truth()["moving"])
    del firmware.parse
