"""The search for a concentrated subset of the rows, which MCD, MRCD, MVE, S and MM share."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from robustda._types import Array, Codes
from robustda.covariance._concentration import concentrate, keep_nearest, whiten
from robustda.covariance.limits import capped, checked
from robustda.covariance.moments import Estimate
from robustda.covariance.sample import Sample
from robustda.covariance.scatter import Scatter
from robustda.covariance.starts import quick_guesses

# Rows this many times as far from the medians as the nearest half are left out of a search. In
# many dimensions, a subset around a distant point mass would have the smallest determinant.
_REACH = 3
_MOST_STEPS = 100
# How many small subsets to start from, and how many subsets to take all the way. Residuals about
# several classes have had their clusters taken out, so they need fewer.
_ALONE, _POOLED = (40, 8), (8, 3)


def subset_size(sample: Sample, support_fraction: float) -> int:
    """From (n + p + K) // 2 at a fraction of 0.5, which breaks down last, to n at 1."""
    n, p = sample.X.shape
    half = (n + p + len(sample.counts)) // 2
    fraction = checked(support_fraction, "support_fraction", 0.5, 1)
    return int(2 * half - n + 2 * (n - half) * fraction + 1e-9)


@dataclass(frozen=True, eq=False)
class Search:
    """Standardised rows, grouped by class, in an order that depends only on their values.

    Attributes
    ----------
    Z, ridge : the rows within reach, and what to add to the diagonal of their covariances.
    index : where in `sample` each row of `Z` came from.
    ranking : the rows of `Z` from the innermost, whatever their class.
    bounds : class k has the rows from ``bounds[k]`` up to ``bounds[k + 1]``.
    quotas : how many rows of each class a subset has. That is at least half, since a class's
        centre could otherwise settle on its outliers.
    """

    sample: Sample
    Z: Array
    ridge: Array
    index: Codes
    ranking: Codes
    bounds: Codes
    quotas: Codes

    @classmethod
    def of(cls, sample: Sample, size: int) -> Search:
        """Prepare to search for subsets of about `size` rows."""
        Z, ridge = capped(sample)
        n, p = Z.shape
        quotas = -(-size * sample.counts // n)
        squares, keys, members = np.einsum("ij,ij->i", Z, Z), np.empty(n), []
        for code, quota in enumerate(quotas):
            own = np.flatnonzero(sample.codes == code)
            reach = _REACH**2 * max(np.partition(squares[own], quota - 1)[quota - 1], p)
            own = own[squares[own] <= reach]
            # About the mean, since rows of rounded data often tie about the median.
            centred = Z.take(own, axis=0)
            centred -= np.full(len(own), 1 / len(own)) @ centred
            keys[own] = np.einsum("ij,ij->i", centred, centred)
            members.append(own[keys[own].argsort()])
        index = np.concatenate(members)
        bounds = np.cumsum([0, *map(len, members)])
        return cls(
            sample, Z.take(index, axis=0), ridge, index, keys[index].argsort(), bounds, quotas
        )

    @property
    def share(self) -> float:
        """Of the sample's rows, in a subset."""
        return float(self.quotas.sum() / len(self.sample.X))

    @property
    def size(self) -> int:
        """The rows of a single class that would have the sample's degrees of freedom."""
        return len(self.sample.X) - len(self.quotas) + 1

    @cached_property
    def dimensions(self) -> int:
        """The rows' mean squared distance: p, less the constant and collinear columns."""
        return max(round(self.distances(np.ones(len(self.Z)))[0].mean()), 1)

    def distances(self, weights: Array) -> tuple[Array, float]:
        """Squared distances from the weighted fit, and the log-determinant of its covariance."""
        white, distances = np.empty(self.Z.shape[::-1]), np.empty(len(self.Z))
        return distances, whiten(self.Z, self.bounds, self.ridge, weights, white, distances)

    def nearest(self, distances: Array) -> Array:
        """The subset, as weights of 0 and 1, that has each class's nearest rows."""
        subset = np.zeros(len(distances))
        keep_nearest(distances, self.bounds, self.quotas, subset)
        return subset

    def starts(self, guesses: Array, count: int) -> Array:
        """All the rows, the nearest by each guess, and `count` small subsets spread over them."""
        n, p = self.Z.shape
        subsets = np.zeros((2 + len(guesses) + count, n))
        subsets[0] = 1
        for row, guess in enumerate([np.einsum("ij,ij->i", self.Z, self.Z), *guesses], 1):
            keep_nearest(guess, self.bounds, self.quotas, subsets[row])
        size = min(p + len(self.quotas), self.quotas.sum())
        picks = np.random.default_rng(0).random((count, n)).argpartition(size - 1)[:, :size]
        subsets[np.arange(-count, 0)[:, None], self.ranking[picks]] = 1
        return subsets

    def best(self, subsets: Array, steps: int, keep: int) -> Array:
        """Take some steps from each subset, and return the best distinct results, in order."""
        objectives = concentrate(self.Z, self.bounds, self.quotas, self.ridge, subsets, steps)
        # Rounded, so that the earlier of two equally good subsets wins whatever the units.
        gaps = np.round(objectives - objectives.min(), 4)
        return subsets[np.unique(gaps, return_index=True)[1][:keep]]

    def finalists(self, guesses: Array | None = None) -> Array:
        """Subsets with locally smallest determinants, the best first."""
        count, keep = _POOLED if len(self.quotas) > 1 else _ALONE
        if guesses is None:
            guesses = quick_guesses(self.Z, self.ridge)
        return self.best(self.best(self.starts(guesses, count), 2, keep), _MOST_STEPS, keep)

    def moments(self, weights: Array) -> tuple[Array, Array, Array]:
        """Each class's total weight and weighted mean, and the residuals times √weight."""
        totals = np.add.reduceat(weights, self.bounds[:-1])
        sums = np.add.reduceat(self.Z * weights[:, None], self.bounds[:-1])
        means = sums / np.maximum(totals, 1e-300)[:, None]
        residuals = self.Z - np.repeat(means, np.diff(self.bounds), axis=0)
        return totals, means, residuals * np.sqrt(weights)[:, None]

    def estimate(self, weights: Array, factor: float) -> Estimate:
        """Weighted means, and `factor` times the mean of squares plus the ridge, in data units."""
        totals, means, residuals = self.moments(weights)
        residuals = residuals[weights > 0] * np.sqrt(factor / totals.sum())
        sample = self.sample
        ridge = self.ridge if self.ridge.any() else None
        scatter = Scatter.from_factor(residuals, sample.scale, sample.resolution, ridge)
        return Estimate(sample.centres + means * sample.scale, scatter, totals)
