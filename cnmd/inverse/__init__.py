"""Inverse models: from a state and a nearby state to the move between them."""
