"""What the robot can be asked to do. Jobs do no I/O: they yield moves."""
