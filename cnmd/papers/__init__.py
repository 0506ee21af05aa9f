"""The papers' methods that are not the default, and their experiments."""
