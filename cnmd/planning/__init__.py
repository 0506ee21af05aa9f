"""From a goal to the next move."""
