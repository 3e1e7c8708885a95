"""Projection pursuit: the direction that is best by some index, and a cutoff along it."""
