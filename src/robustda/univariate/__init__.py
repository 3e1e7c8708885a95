"""Robust location, scale and ranks of one variable, along any axis of an array."""

from robustda.univariate.statistics import mad, median, mom, qn, ranks, winsorized_mean

__all__ = ["mad", "median", "mom", "qn", "ranks", "winsorized_mean"]
