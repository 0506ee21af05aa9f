"""Long runs that measure the product. Each is run as `python -m benchmarks.NAME`."""
