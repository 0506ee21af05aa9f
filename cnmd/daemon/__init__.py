"""The process that owns the robot: wiring, socket and systemd."""
