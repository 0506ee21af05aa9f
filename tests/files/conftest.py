import numpy as np
import pytest

from cnmd.sonar import Sonar


@pytest.fixture(scope="session")
def ring():
    def build(*bearings_deg, cone_deg=20.0):
        mounts = np.array([[0, 0, bearing] for bearing in np.radians(bearings_deg)])
        return Sonar(mounts, np.radians(cone_deg), 0.1, 3.2)

    return build


@pytest.fixture(scope="session")
def sonar(ring):
    return ring(0, 90, 180, -90)
