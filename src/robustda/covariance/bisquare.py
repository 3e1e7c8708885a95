"""Tukey's bisquare loss on squared distances d: ρ(d) = 1 - (1 - d / limit)³, and 1 beyond."""

from functools import cache

import numpy as np
import scipy
from scipy.special import chdtr, chdtri

from robustda._types import Array


def weights(distances: Array, limit: float) -> Array:
    """The slope of ρ, relative to that at 0."""
    return np.maximum(1 - distances / limit, 0) ** 2


def scale(distances: Array, n: int, dimensions: int, breakdown: float) -> float:
    """The s for which ρ(d / s) has the mean `breakdown`. Of n rows, those not given have ρ = 1."""
    limit = limit_for_breakdown(dimensions, breakdown)
    rank = min(int((1 - breakdown) * n), len(distances) - 1)
    result = np.partition(distances, rank)[rank] / chdtri(dimensions, breakdown) + 1e-12
    for _ in range(50):
        rest = np.maximum(1 - distances / (limit * result), 0)
        squares = rest * rest
        cubes = squares @ rest
        # Newton's step in log s.
        step = ((1 - breakdown) * n - cubes) / max(3 * (squares.sum() - cubes), 1e-12)
        result *= np.exp(min(max(step, -0.5), 0.5))
        if abs(step) < 1e-5:
            break
    return float(result)


@cache
def limit_for_breakdown(dimensions: int, breakdown: float) -> float:
    """The limit that makes `scale` 1 on normal data."""

    def excess(limit: float) -> float:
        return 1 - _normal_mean(dimensions, limit, 1, -3, 3, -1) - breakdown

    return float(scipy.optimize.brentq(excess, 1e-3, 3 * dimensions / breakdown + 1))


@cache
def limit_for_efficiency(dimensions: int, efficiency: float) -> float:
    """The limit that estimates the shape of normal data with this efficiency."""
    p = dimensions

    def excess(limit: float) -> float:
        slope = _normal_mean(p, limit, 0, p + 2, -2 * (p + 4), p + 6)
        spread = _normal_mean(p, limit, 0, 0, 1, -4, 6, -4, 1)
        return slope**2 / (p * (p + 2) * spread) - efficiency

    return float(scipy.optimize.brentq(excess, p, 1e4 * (p + 10)))


def _normal_mean(p: int, limit: float, *coefficients: float) -> float:
    """The mean, for chi-squared d, of a polynomial in d / limit that is 0 beyond the limit."""
    total, moment = 0.0, 1.0
    for power, coefficient in enumerate(coefficients):
        total += coefficient * moment * chdtr(p + 2 * power, limit)
        moment *= (p + 2 * power) / limit
    return total
