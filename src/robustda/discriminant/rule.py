"""Rules: how likely a row is under each class. Priors and costs come later, in `decision`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np
from scipy.special import softmax

from robustda._types import Array
from robustda._validation import refuse_infinities
from robustda.core.moments import Estimate, Residuals, standardise
from robustda.core.scatter import Scatter


class Rule(Protocol):
    """What a classifier needs from its fitted rule."""

    @property
    def centres(self) -> Array:
        """One row for each class."""

    def log_likelihoods(self, X: Array) -> Array:
        """Of shape (n, K), up to a constant in each row. Missing cells are marginalised out."""

    def distances(self, X: Array) -> Array:
        """Squared Mahalanobis distances from each class, (n, K), over the cells present."""


def linear_functions(centres: Array, origin: Array, slopes: Array) -> tuple[Array, Array]:
    """Fisher's coefficients and constants, given ``slopes = (centres - origin) S⁻¹``.

    Any leading axes are a batch of separate problems.
    """
    return slopes, -np.vecdot(slopes, centres + origin) / 2


def tapered(log_likelihoods: Array, scale: float) -> Array:
    """With each class's deficit d from a row's best made ``scale * log(1 + d / scale)``.

    Small deficits stay as they are, and large ones grow as under a t distribution.
    """
    if scale == np.inf:
        return log_likelihoods
    return -scale * np.log1p((log_likelihoods.max(axis=1, keepdims=True) - log_likelihoods) / scale)


@dataclass(frozen=True, eq=False)
class LinearRule:
    """Normal classes with one scatter. `shares` weight the classes in the canonical variates."""

    centres: Array
    scatter: Scatter
    shares: Array

    @cached_property
    def origin(self) -> Array:
        """The grand mean. Working about it keeps the precision that large offsets would cost."""
        return self.centres[0] + self.shares @ (self.centres - self.centres[0])

    @cached_property
    def functions(self) -> tuple[Array, Array]:
        """Each class's coefficients (K, p) and constant (K,)."""
        return linear_functions(self.centres, self.origin, self._slopes / self.scatter.scale)

    def log_likelihoods(self, X: Array) -> Array:
        """Of shape (n, K), up to a constant in each row. Missing cells are marginalised out."""
        coefficients, constants = self.functions
        with np.errstate(over="ignore", invalid="ignore"):
            scores = (coefficients @ X.T + constants[:, None]).T
            # Squares find gaps, and also scores so large that their differences would overflow.
            if np.isfinite(np.vdot(scores.T, scores.T)):
                return scores
            (unscored,) = (~np.isfinite(np.einsum("nk,nk->n", scores, scores))).nonzero()
        rows = X.take(unscored, axis=0)
        refuse_infinities(rows)
        # A likelihood's mean over the missing cells is log-normal, hence the half variance.
        residuals = self._about_origin(rows)
        variances = self.scatter.complete(residuals, self._slopes).variances
        lengths = np.vecdot(self._slopes, self._offsets)
        scores[unscored] = residuals @ self._slopes.T + (variances - lengths) / 2
        return scores

    def distances(self, X: Array) -> Array:
        """Squared Mahalanobis distances from each class, (n, K), over the cells present."""
        scores = self.log_likelihoods(X)
        nearest = scores.argmax(axis=1)
        residuals = Residuals.about(X, nearest, self.centres, self.scatter).values
        excess = scores.max(axis=1, keepdims=True) - scores
        return self.scatter.distances(residuals)[:, None] + 2 * excess

    def filled(self, X: Array, log_likelihoods: Array | None = None) -> Array:
        """Rows with each missing cell at its expected value, whatever the class.

        The classes are weighted by these `log_likelihoods` of the rows, or by the rule's own.
        """
        gappy = np.flatnonzero(np.isnan(X).any(axis=1))
        if not len(gappy):
            return X
        X, rows = X.copy(), X[gappy]
        scores = self.log_likelihoods(rows) if log_likelihoods is None else log_likelihoods[gappy]
        chances = softmax(scores + np.log(self.shares + 1e-300), axis=1)
        centres = self.origin + chances @ (self.centres - self.origin)
        filled = Residuals.about(rows, np.arange(len(rows)), centres, self.scatter).filled()
        X[gappy] = np.where(np.isnan(rows), filled, rows)
        return X

    @cached_property
    def canonical(self) -> tuple[Array, Array]:
        """Canonical coefficients (p, min(K - 1, p)), and each variate's between-class variance.

        The variates have unit variance within classes. Each one's largest standardised
        coefficient is positive.
        """
        white = np.sqrt(self.shares)[:, None] * self.scatter.power(self._offsets, -0.5)
        _, singular_values, directions = np.linalg.svd(white, full_matrices=False)
        count = min(len(white) - 1, white.shape[1])
        weights = self.scatter.power(directions[:count], -0.5)
        weights *= np.sign(weights[np.arange(count), np.abs(weights).argmax(axis=1)])[:, None]
        return (weights / self.scatter.scale).T, singular_values[:count] ** 2

    def variates(self, X: Array) -> Array:
        """Rows on the canonical variates, with missing cells at their expected values."""
        coefficients = self.canonical[0]
        with np.errstate(over="ignore", invalid="ignore"):
            variates = X @ coefficients - self.origin @ coefficients
            if np.isfinite(variates.sum()):
                return variates
        unscored = ~np.isfinite(variates).all(axis=1)
        refuse_infinities(X[unscored])
        residuals = self._about_origin(self.filled(X[unscored]))
        variates[unscored] = residuals @ (coefficients * self.scatter.scale[:, None])
        return variates

    @cached_property
    def _offsets(self) -> Array:
        return (self.centres - self.origin) / self.scatter.scale

    @cached_property
    def _slopes(self) -> Array:
        return self.scatter.power(self._offsets, -1)

    def _about_origin(self, X: Array) -> Array:
        return standardise(X, np.zeros(len(X), np.intp), self.origin[None], self.scatter.scale)[0]


@dataclass(frozen=True, eq=False)
class QuadraticRule:
    """Normal classes with a scatter each.

    Their log-likelihoods differ by the square of a far row's distance, which real tails do not bear
    out. With a finite `taper` the differences are `tapered` at that scale.
    """

    centres: Array
    scatters: tuple[Scatter, ...]
    taper: float = np.inf

    @classmethod
    def of(cls, estimates: Sequence[Estimate]) -> QuadraticRule:
        """From an estimate for each class."""
        centres = np.vstack([estimate.centres for estimate in estimates])
        return cls(centres, tuple(estimate.scatter for estimate in estimates))

    def log_likelihoods(self, X: Array) -> Array:
        """Of shape (n, K), up to a constant in each row. Missing cells are marginalised out."""
        distances, log_determinants = self._terms(X)
        return tapered((distances + log_determinants).T / -2, self.taper)

    def distances(self, X: Array) -> Array:
        """Squared Mahalanobis distances from each class, (n, K), over the cells present."""
        return self._terms(X)[0].T

    def _terms(self, X: Array) -> Array:
        """Squared distances, and log-determinants of the observed cells' scatter: (2, K, n)."""
        refuse_infinities(X)
        terms, codes = np.empty((2, len(self.centres), len(X))), np.zeros(len(X), np.intp)
        for k, scatter in enumerate(self.scatters):
            residuals = Residuals.about(X, codes, self.centres[k : k + 1], scatter)
            terms[0, k], terms[1, k] = scatter.distances(residuals.values), scatter.log_determinant
            if residuals.completion is not None:
                terms[1, k] -= residuals.completion.log_determinants
                terms[1, k] -= 2 * np.isnan(X) @ np.log(scatter.scale)
        return terms
