"""Chrisley 1990: the connectionist navigational map."""
