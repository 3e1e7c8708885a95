"""Estimates of centres and scatter, and the weighted sums that they are made from."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from robustda._jit import frozen
from robustda._types import Array, Codes, Mask
from robustda.core.kernels import standardise_rows, weigh_rows
from robustda.core.scatter import Completion, Scatter

# A column's scale is at least this share of the gap between classes. Scores grow with the square of
# that ratio, and beyond it their rounding would drown what the other columns say.
_FINEST = 1e-6


@dataclass(frozen=True, eq=False)
class Estimate:
    """A centre for each class and one scatter about them, in the data's units.

    `weights` is how many rows stand behind each centre, and `shrinkage` how far the scatter was
    moved towards its diagonal. `notes` say what was done to the data.
    """

    centres: Array
    scatter: Scatter
    weights: Array
    shrinkage: float = 0.0
    notes: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if len(self.centres) > 1:
            small = _FINEST * self.centres
            least = np.maximum.reduce(small) - np.minimum.reduce(small)
            if np.count_nonzero(least > self.scatter.scale):
                scatter = replace(self.scatter, scale=np.maximum(self.scatter.scale, least))
                object.__setattr__(self, "scatter", scatter)

    @cached_property
    def degrees_of_freedom(self) -> float:
        """Of the scatter: rows less centres."""
        return _degrees_of_freedom(self.weights)

    @property
    def spare_freedom(self) -> float:
        """The denominator's degrees of freedom in the F distribution of new rows' distances."""
        kept = max(1 - self.shrinkage, 1e-3) ** 2
        return max(
            self.degrees_of_freedom / kept - self.scatter.rank + 1, self.degrees_of_freedom / 4, 4
        )

    @property
    def white_centres(self) -> Array:
        """The centres about their mean, in coordinates where the scatter is the identity."""
        mean = self.centres.sum(axis=0) / len(self.centres)
        return self.scatter.whiten((self.centres - mean) / self.scatter.scale)

    def shrunk(self, intensity: float) -> Estimate:
        """With the scatter moved this share of the way towards its diagonal."""
        return Estimate(
            self.centres, self.scatter.shrunk(intensity), self.weights, intensity, self.notes
        )

    def residuals(self, X: Array, codes: Codes) -> Residuals:
        """Rows about their own class's centre, with missing cells filled in."""
        return Residuals.about(X, codes, self.centres, self.scatter, with_doubt=True)

    def own_distances(self, X: Array, codes: Codes) -> Array:
        """Each row's squared distance from its own class's centre."""
        return Residuals.about(X, codes, self.centres, self.scatter).distances()

    def of_class(self, code: int) -> Estimate:
        """Only this class's centre, with the same scatter."""
        own = slice(code, code + 1)
        return replace(self, centres=self.centres[own], weights=self.weights[own])

    def likely_weights(self, distances: Array, n_rows: float) -> Array:
        """1 for the nearest rows, as large a share of them as the fit used of its `n_rows`."""
        last = min(int(self.weights.sum() / n_rows * len(distances) + 0.5), len(distances)) - 1
        return 1.0 * (distances <= np.partition(distances, last)[last] * (1 + 1e-7))

    def inflation(self, codes: Codes, weights: Array) -> Array:
        """How much each row's residual grows when the row no longer pulls on its centre."""
        totals = self.weights[codes]
        others = totals - weights
        return np.maximum((others > 1e-9) * totals / np.maximum(others, 0.5), 1)

    def left_out_growth(self, distances: Array, codes: Codes, weights: Array) -> Array:
        """The factor by which the squared distances of rows with these weights grow if left out."""
        inflation, freedom = self.inflation(codes, weights), self.degrees_of_freedom
        pull = weights * inflation * ((1 - self.shrinkage) / freedom)
        leverage = pull * np.minimum(distances, 1e300)
        # A leverage above 1 shows that the row was not part of the fit.
        growth = np.where(leverage < 1, inflation**2 / np.maximum(1 - leverage, 1e-3), 1)
        if self.scatter.is_wide:
            # There the distance rests on the columns' own variances, which the row shaped too.
            growth *= 1 + 2 * weights / max(freedom - 2, 1)
        return growth


class KnownFit(NamedTuple):
    """An unshrunk fit, with its rows' weights and their residuals along its axes."""

    weights: Array
    estimate: Estimate
    coordinates: Array


def average(estimates: Sequence[Estimate], sizes: Array | Codes | None = None) -> Estimate:
    """Join the estimates of single classes, weighting their scatters by size less 1."""
    weights = np.concatenate([estimate.weights for estimate in estimates])
    shares = np.maximum((weights if sizes is None else sizes) - 1, 1e-12)
    shares /= shares.sum()
    return Estimate(
        centres=np.vstack([estimate.centres for estimate in estimates]),
        scatter=Scatter.blend([estimate.scatter for estimate in estimates], shares),
        weights=weights,
        shrinkage=float(shares @ [estimate.shrinkage for estimate in estimates]),
        notes=tuple(dict.fromkeys(note for estimate in estimates for note in estimate.notes)),
    )


def standardise(X: Array, codes: Codes, centres: Array, scale: Array) -> tuple[Array, int]:
    """``(X - centres[codes]) / scale``, capped against overflow, and the number of NaN in it."""
    out = np.empty(X.shape)
    return out, standardise_rows(frozen(X), frozen(codes), frozen(centres), 1 / scale, out)


@dataclass(frozen=True, eq=False)
class Residuals:
    """Complete rows, standardised about `centres` by the scale of `scatter`.

    `cells` are the rows that they were made from, with their gaps. A copy does not keep them.
    """

    values: Array
    codes: Codes
    centres: Array
    scatter: Scatter
    completion: Completion | None
    cells: Array

    @classmethod
    def about(
        cls, X: Array, codes: Codes, centres: Array, scatter: Scatter, with_doubt: bool = False
    ) -> Residuals:
        """Standardise rows, and fill their missing cells with conditional means.

        Only `moments` needs the doubt that remains about those cells, which triples the work.
        """
        values, missing = standardise(X, codes, centres, scatter.scale)
        completion = scatter.complete(values, with_doubt=with_doubt) if missing else None
        return cls(values, codes, centres, scatter, completion, X)

    def take(self, rows: Codes) -> Residuals:
        """A copy of these rows, to take moments of."""
        whole = self.completion
        completion = whole and Completion(whole.counts[rows], *whole[1:])
        values, codes = self.values.take(rows, axis=0), self.codes[rows]
        return Residuals(values, codes, self.centres, self.scatter, completion, self.cells[:0])

    def of_class(self, code: int, rows: Codes) -> Residuals:
        """A copy of these rows, which are all of one class, as a problem with a single class."""
        centre = self.centres[code : code + 1]
        return replace(self.take(rows), codes=np.zeros_like(rows), centres=centre)

    def filled(self) -> Array:
        """The rows in the data's units."""
        rows = self.values * self.scatter.scale
        rows += self.centres.take(self.codes, axis=0)
        return rows

    def distances(self, white: Array | None = None) -> Array:
        """Squared Mahalanobis distances; a missing cell adds the 1 that it would on average."""
        if white is None:
            distances = self.scatter.distances(self.values)
        else:
            distances = np.einsum("ij,ij->i", white, white)
        return distances if self.completion is None else distances + self.completion.counts

    def moments(self, weights: Array, wide: bool) -> Moments:
        """The weighted sums. This overwrites `values`."""
        totals, sums = np.zeros(len(self.centres)), np.zeros(self.centres.shape)
        weights = np.array(weights, dtype=np.float64)
        if self.completion is not None:  # A row with no cells says nothing.
            weights[self.completion.counts == len(sums.T)] = 0
        weigh_rows(self.values, frozen(self.codes), weights, totals, sums)
        if wide:
            means = sums / np.maximum(totals, 1e-300)[:, None]
            squares = np.einsum("ij,ij->j", self.values, self.values)
            factor = self.values - np.sqrt(weights)[:, None] * means[self.codes]
            factor *= _varies(np.einsum("ij,ij->j", factor, factor), squares)
            return Moments(totals, sums, factor[weights > 0], wide)
        products = self.values.T @ self.values
        if self.completion is not None and self.completion.doubt.size:
            products += self.completion.doubt * (weights @ self.completion.counts)
        return Moments(totals, sums, products, wide)


@dataclass(frozen=True, eq=False)
class Moments:
    """Sums over standardised residuals. Those of separate chunks add up.

    `products` is the p x p matrix of cross-products. Wide data come in one chunk, and keep their
    centred rows there instead.
    """

    weights: Array
    sums: Array
    products: Array
    wide: bool

    def __add__(self, other: Moments) -> Moments:
        return Moments(
            self.weights + other.weights,
            self.sums + other.sums,
            self.products + other.products,
            False,
        )

    def estimate(self, centres: Array, units: Array, resolution: Array) -> Estimate:
        """Weighted means and pooled covariance, given what the rows were standardised by.

        A class with no weight keeps its centre.
        """
        means = self.sums / np.maximum(self.weights, 1e-300)[:, None]
        freedom = _degrees_of_freedom(self.weights)
        if self.wide:
            scatter = Scatter.from_factor(self.products / np.sqrt(freedom), units, resolution)
        else:
            matrix = self.products - self.sums.T @ means
            varies = _varies(matrix.diagonal(), self.products.diagonal())
            matrix *= varies[:, None] * (varies / freedom)
            scatter = Scatter.from_matrix(matrix, units, resolution)
        return Estimate(centres + means * units, scatter, self.weights)


def _varies(centred: Array, raw: Array) -> Mask:
    """Whether a sum of squares is more than rounding error once the means are taken out."""
    return centred > 1e-12 * raw


def _degrees_of_freedom(weights: Array) -> float:
    return max(float(np.add.reduce(np.maximum(weights, 1))) - len(weights), 1.0)
