"""Finding one's way with cheap sonar."""
