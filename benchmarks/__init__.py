"""Long runs that measure the product. Each is run as `python -m benchmarks.NAME`."""

import cnmd  # noqa: F401  (before NumPy, so that BLAS keeps to one thread)
