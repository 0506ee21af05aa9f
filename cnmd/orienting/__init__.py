"""Finding the state that explains the sensations."""
