"""Finding one's way with cheap sonar."""

import os

# BLAS reads this when NumPy is first imported; its threads would compete with the control loop.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
