"""One bounded scale for all features, whatever their units, skewness and gaps."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from robustda._jit import frozen, jit
from robustda._types import Array, Codes
from robustda.core.scatter import Scatter

_PERCENTILES = np.array([0, 1, 4, 10, 20, 30, 40, 50, 60, 70, 80, 90, 96, 99, 100])
# Normal scores stop at this share from either end.
_TAIL = 0.02
_LEAST_SHRINKAGE, _WIDE_SHRINKAGE = 0.02, 0.5


@dataclass(frozen=True, eq=False)
class CommonScale:
    """Maps each feature to the mean of its normal score and its winsorized value, standardised.

    Ranks tame a long tail, and the values keep the spaces between clusters that ranks would close.

    Attributes
    ----------
    knots, heights : of shape (p, 15). The map is linear between knots, and level beyond them.
    correlation : of the mapped features. A missing cell gets its mean given the rest of its row.
    """

    knots: Array
    heights: Array
    correlation: Scatter

    @classmethod
    def fit(cls, X: Array) -> CommonScale:
        """Learn the scale from rows whose wild cells are NaN."""
        knots, ranks = _percentiles(X)
        spread = knots[:, -2] > knots[:, 1]
        low, high = np.where(spread, knots[:, [1, -2]].T, knots[:, [0, -1]].T)
        winsorized = _divide(np.clip(knots.T, low, high) - low, high - low).T
        heights = _standardise(ndtri(ranks.clip(_TAIL, 1 - _TAIL))) + _standardise(winsorized)

        Z = _interpolate(X, knots, heights)
        seen = ~np.isnan(Z)
        counts = np.maximum(seen.sum(axis=0), 1)
        mean = Z.sum(axis=0, where=seen) / counts
        Z = np.where(seen, Z - mean, 0)
        deviation = np.sqrt(np.sum(Z**2, axis=0) / counts) * (knots[:, -1] > knots[:, 0])
        Z = _divide(Z, deviation)
        correlation = _correlation(Z)
        if not seen.all():  # zeros in the gaps weaken the correlations, so take a step of EM
            Z[~seen] = np.nan
            correlation.complete(Z)
            Z *= deviation > 0  # A column that never varies would keep the rounding of its filling.
            correlation = _correlation(Z)
        return cls(knots, _divide(heights.T - mean, deviation).T.copy(), correlation)

    def apply(self, X: Array) -> Array:
        """Rows on this scale. NaN stays NaN."""
        return _interpolate(X, self.knots, self.heights)

    def invert(self, Z: Array) -> Array:
        """Rows in their own units."""
        return _interpolate(Z, self.heights, self.knots)

    def complete(self, X: Array) -> Array:
        """Rows on this scale, with their gaps filled."""
        Z = self.apply(X)
        if np.isnan(Z).any():
            self.correlation.complete(Z)
        return Z

    def clip(self, X: Array) -> Array:
        """Rows in their own units, held within the training range."""
        return np.clip(X, self.knots[:, 0], self.knots[:, -1])

    @property
    def n_levels(self) -> Codes:
        """How many different knots each feature has: 1 if it is constant, 2 for a dummy."""
        return 1 + np.count_nonzero(np.diff(self.knots), axis=1)


def shrinkage(n: int, p: int) -> float:
    """How far to move a scatter of n rows on this scale towards its diagonal."""
    return _LEAST_SHRINKAGE + _WIDE_SHRINKAGE * p / (n + p)


def _percentiles(X: Array) -> tuple[Array, Array]:
    """Each column's knots, and their mid-ranks as shares. Both mirror if the column is negated."""
    ordered = np.sort(X.T)
    counts = np.maximum(np.count_nonzero(~np.isnan(ordered), axis=1), 1)[:, None]
    # The order statistic on the side of the median, so that a dummy's knots are all 0 or 1.
    position = (counts - 1) * _PERCENTILES
    below, above = position // 100, -(-position // 100)
    first = np.take_along_axis(ordered, np.where(_PERCENTILES < 50, above, below), axis=1)
    second = np.take_along_axis(ordered, np.where(_PERCENTILES > 50, below, above), axis=1)
    knots = np.sort(np.nan_to_num(first / 2 + second / 2))
    ranks = [
        cells.searchsorted(at, "left") + cells.searchsorted(at, "right")
        for cells, at in zip(ordered, knots, strict=True)
    ]
    return knots, np.array(ranks) / (2 * counts)


def _standardise(heights: Array) -> Array:
    """To mean 0 and variance 1, each knot standing for the cells nearest to it."""
    shares = np.convolve(np.diff(_PERCENTILES), [0.5, 0.5]) / 100
    heights = heights - (heights @ shares)[:, None]
    return _divide(heights.T, np.sqrt(heights**2 @ shares)).T


def _interpolate(X: Array, knots: Array, heights: Array) -> Array:
    """``np.interp`` in each column."""
    Z, slopes = np.empty(X.shape), _divide(np.diff(heights), np.diff(knots))
    _follow_lines(frozen(np.asarray(X, np.float64)), frozen(knots), frozen(heights), slopes, Z)
    return Z


@jit
def _follow_lines(X: Array, knots: Array, heights: Array, slopes: Array, out: Array) -> None:
    last = knots.shape[1] - 1
    for i in range(X.shape[0]):
        for j in range(X.shape[1]):
            # NaN passes through. min and max would also take longer to compile.
            cell, line = X[i, j], 0
            cell = knots[j, 0] if cell < knots[j, 0] else cell
            cell = knots[j, last] if cell > knots[j, last] else cell
            for k in range(1, last):  # counting is quicker than a search that branches
                line += cell >= knots[j, k]
            out[i, j] = heights[j, line] + slopes[j, line] * (cell - knots[j, line])


def _correlation(Z: Array) -> Scatter:
    n, p = Z.shape
    return Scatter.from_factor(Z / np.sqrt(n), np.ones(p), np.ones(p)).shrunk(shrinkage(n, p))


def _divide(values: Array, divisors: Array) -> Array:
    """0 where the divisor is."""
    return values / np.where(divisors > 0, divisors, np.inf)
