"""The predictive map: the topological mapping T and the descriptive mapping D."""
