"""Gathering samples, estimating their poses and fitting the map to them."""
