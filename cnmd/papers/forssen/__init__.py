"""Forssén 2001: successive recognition."""
