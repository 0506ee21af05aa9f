import numpy as np
import pytest

from cnmd.sonar import Sonar
from cnmd.space import compose

CORNERS = np.array([0, 6, 6 + 3j, 4.5 + 5j, 2 + 5j, 2 + 4j, 4j, 0]) - (1.2 + 1j)


@pytest.fixture(scope="session")
def ring():
    def build(*bearings_deg, cone_deg=20.0):
        mounts = np.array([[0, 0, bearing] for bearing in np.radians(bearings_deg)])
        return Sonar(mounts, np.radians(cone_deg), 0.1, 3.2)

    return build


@pytest.fixture(scope="session")
def sonar(ring):
    return ring(0, 90, 180, -90)


class Room:
    """A room with no symmetry, and a lap of it that starts at the origin."""

    def __init__(self):
        poses = [np.zeros(3)]
        for length in 30, 16, 30, 16:
            for step in [[0.12, 0, 0]] * length + [[0, 0, np.pi / 20]] * 10:
                poses.append(compose(poses[-1], np.array(step)))
        self.lap = np.array(poses)

    def rays(self, pose, angles):
        """The distance to the walls at each of `angles` from `pose`."""
        ways = np.exp(1j * (pose[2] + np.asarray(angles)))[..., None]
        starts, sides = (CORNERS[:-1] - complex(*pose[:2])) / ways, np.diff(CORNERS) / ways
        with np.errstate(divide="ignore", invalid="ignore"):
            share = -starts.imag / sides.imag
            far = (starts + share * sides).real
        return np.where((share >= 0) & (share <= 1) & (far > 0), far, np.inf).min(axis=-1)

    def ranges(self, sonar, poses):
        """The nearest wall in each cone, however far."""
        fan = np.linspace(-sonar.cone / 2, sonar.cone / 2, 7)
        return np.array(
            [[self.rays(at, fan).min() for at in compose(pose, sonar.mounts)] for pose in poses]
        )


@pytest.fixture(scope="session")
def room():
    return Room()
