"""Poses for the scans, the mapper, lifelong learning, and plan import."""
