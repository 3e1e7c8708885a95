"""Ridge regression of the class indicators on a basis, and the LDA that it amounts to."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from operator import attrgetter
from typing import NamedTuple

import numpy as np
from scipy.linalg import eigh

from robustda._jit import frozen
from robustda._types import Array, Codes
from robustda.core.kernels import weigh_rows
from robustda.core.moments import Moments

# The penalties to try, as shares of the total sum of squares; then a step each way from the best.
_STEP = 3.0
_PENALTIES = _STEP ** np.array([-10, -7, -4, -1])
# Each indicator keeps this share of its variance, and one row's worth, so that scores stay finite.
_LEAST_RESIDUAL = 2e-3
_FITS_AT_ONCE = 64

#: From some penalties' strengths to the left-out fitted indicators, (n, K), under each.
LeaveOut = Callable[[Array], Iterator[Array]]


def moments(B: Array, codes: Codes, weights: Array, n_classes: int) -> Moments:
    """The sums that a regression on the basis values B needs. This overwrites B."""
    totals, sums = np.zeros(n_classes), np.zeros((n_classes, B.shape[1]))
    weigh_rows(B, frozen(codes), np.array(weights, dtype=np.float64), totals, sums)
    return Moments(totals, sums, B.T @ B, wide=False)


@dataclass(frozen=True, eq=False)
class Ridge:
    """The regression at every penalty at once, in axes along which the basis is uncorrelated.

    Attributes
    ----------
    totals : each class's weight.
    mean : of the basis functions.
    axes : (m, r), each with a penalty of 1.
    squares : the sum of squares along each axis.
    products : (r, K), the sums of products of the axes and the class indicators.
    """

    totals: Array
    mean: Array
    axes: Array
    squares: Array
    products: Array

    @classmethod
    def from_moments(cls, sums: Moments, penalty: Array | None) -> Ridge:
        """From any number of rows. `penalty` is a matrix, or None for the identity."""
        total = sums.weights.sum()
        mean = sums.sums.sum(axis=0) / total
        driver = "evd" if penalty is None else "gvd"
        squares, axes = eigh(sums.products - total * np.outer(mean, mean), penalty, driver=driver)
        products = axes.T @ (sums.sums - np.outer(sums.weights, mean)).T
        return cls(sums.weights, mean, axes, np.maximum(squares, 0), products)

    @classmethod
    def from_rows(
        cls, B: Array, codes: Codes, weights: Array, n_classes: int, penalty: Array | None
    ) -> Ridge:
        """With more functions than rows, the axes come from the rows' inner products."""
        if penalty is not None or B.shape[1] <= len(B):
            return cls.from_moments(moments(B.copy(), codes, weights, n_classes), penalty)
        mean, roots = weights @ B / weights.sum(), np.sqrt(weights)
        centred = (B - mean) * roots[:, None]
        squares, loadings = np.linalg.eigh(centred @ centred.T)
        spanned = squares > 1e-12 * squares[-1]
        squares, loadings = squares[spanned], loadings[:, spanned]
        products = np.zeros((n_classes, len(squares)))
        np.add.at(products, codes, loadings * np.sqrt(squares) * roots[:, None])
        axes = centred.T @ (loadings / np.sqrt(squares))
        totals = np.bincount(codes, weights, n_classes).astype(np.float64)
        return cls(totals, mean, axes, squares, products.T)

    @property
    def shares(self) -> Array:
        """The indicators' means."""
        return self.totals / self.totals.sum()

    def project(self, B: Array) -> Array:
        """Rows' coordinates on the axes."""
        coordinates = B @ self.axes
        coordinates -= self.mean @ self.axes
        return coordinates

    def slopes(self, strength: float) -> Array:
        """The coefficients (r, K) of the axes, under a penalty of this strength."""
        return self.products / (self.squares + strength)[:, None]

    def scoring(self, strength: float) -> Scoring:
        """Penalised LDA: its scores are the fitted indicators times their residuals' precision."""
        total, shares = self.totals.sum(), self.shares
        explained = self.products.T @ self.slopes(strength) / total
        floor = _LEAST_RESIDUAL + 1 / total
        precision = np.linalg.inv(np.diag(shares * (1 + floor)) - explained)
        constants = -np.vecdot(explained, precision) / shares / 2
        residual = 1 - shares @ shares - np.trace(explained)
        return Scoring(precision, constants, residual, floor)


class Scoring(NamedTuple):
    """Log-likelihoods are ``(fitted indicators - shares) @ precision + constants``.

    `residual` is the mean squared residual of the training rows, to which `floor` was added.
    """

    precision: Array
    constants: Array
    residual: float
    floor: float


class Validated(NamedTuple):
    """The best penalty, the left-out fitted indicators less their means, and their Brier score."""

    strength: float
    fits: Array
    loss: float


def validate(
    ridge: Ridge,
    B: Array,
    codes: Codes,
    weights: Array,
    penalty: Array | None,
    scored: Codes,
    folds: Codes | None,
) -> Validated:
    """Choose the penalty by the rows `scored`, each left out alone or with its fold."""
    if folds is None:
        left_out = _leave_rows_out(ridge, B[scored], codes[scored], weights[scored])
    else:
        left_out = _leave_folds_out(ridge, B, codes, weights, penalty, scored, folds)
    own, shares = (np.arange(len(scored)), codes[scored]), weights[scored] / weights[scored].sum()

    def trial(strength: float, fits: Array) -> Validated:
        brier = shares @ (np.einsum("ik,ik->i", fits, fits) - 2 * fits[own]) + 1
        return Validated(strength, fits, brier)

    loss, strengths = attrgetter("loss"), _PENALTIES * max(ridge.squares.sum(), 1e-6)
    best = min(map(trial, strengths, left_out(strengths)), key=loss)
    strengths = best.strength * np.array([_STEP, 1 / _STEP])
    best = min(best, *map(trial, strengths, left_out(strengths)), key=loss)
    return best._replace(fits=best.fits - ridge.shares)


def _leave_rows_out(ridge: Ridge, B: Array, codes: Codes, weights: Array) -> LeaveOut:
    """Without its own row, a fit f with leverage h becomes ``(f - h y) / (1 - h)``."""
    coordinates, own = ridge.project(B), (codes, np.arange(len(B)))
    squares, shares, mean_leverage = coordinates**2, ridge.shares, 1 / ridge.totals.sum()

    def left_out(strengths: Array) -> Iterator[Array]:
        all_leverages = 1 / (ridge.squares + strengths[:, None]) @ squares.T + mean_leverage
        # With few classes, reading the coordinates is most of the cost, so penalties share it.
        together = max(_FITS_AT_ONCE // len(shares), 1)
        for part in np.split(np.arange(len(strengths)), range(together, len(strengths), together)):
            slopes = np.hstack([ridge.slopes(strength) for strength in strengths[part]])
            all_fits = (slopes.T @ coordinates.T).reshape(len(part), len(shares), len(B))
            for fits, leverages in zip(all_fits, weights * all_leverages[part], strict=True):
                fits += shares[:, None]
                fits[own] -= leverages
                fits /= np.maximum(1 - leverages, 1e-12)
                yield fits.T

    return left_out


def _leave_folds_out(
    ridge: Ridge,
    B: Array,
    codes: Codes,
    weights: Array,
    penalty: Array | None,
    scored: Codes,
    folds: Codes,
) -> LeaveOut:
    n_classes, refits = len(ridge.totals), []
    for fold in np.unique(folds[scored]):
        rest, held = folds != fold, folds[scored] == fold
        refit = Ridge.from_rows(B[rest], codes[rest], weights[rest], n_classes, penalty)
        refits.append((held, refit.project(B[scored[held]]), refit))

    def left_out(strengths: Array) -> Iterator[Array]:
        for strength in strengths:
            fits = np.empty((len(scored), n_classes))
            for held, coordinates, refit in refits:
                fits[held] = coordinates @ refit.slopes(strength) + refit.shares
            yield fits

    return left_out
