"""Long runs that measure the product. Each is run as `python -m benchmarks.NAME`."""

from cnmd.programs import limit_blas_threads

limit_blas_threads()
