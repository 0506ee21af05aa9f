"""A simulated robot on a pty. Nothing above the daemon's wiring may read it."""
