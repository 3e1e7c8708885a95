"""How far to shrink a scatter towards its diagonal."""

import numpy as np

from robustda._types import Array
from robustda.core.moments import Estimate, Residuals, standardise

_ODDS = np.r_[np.geomspace(1e-5, 1e-2, 4), np.geomspace(0.03, 16, 10)]
_INTENSITIES = _ODDS / (1 + _ODDS)
# Each row has a residual in every column, so with many columns fewer rows are scored.
_MOST_ROWS, _FEWEST_ROWS, _SCORED_CELLS = 1000, 300, 100_000


class ShrinkagePath:
    """Inner products under the inverse of ``(1 - a) S + a I``, for several intensities a at once.

    In the `coordinates` of S's eigenvectors each of those matrices is diagonal, and `precisions`
    has one row for each. If the eigenvectors span only part of the space, what they leave of a row
    follows them.
    """

    def __init__(self, axes: Array, variances: Array, intensities: Array) -> None:
        shrunk = (1 - intensities[:, None]) * variances + intensities[:, None]
        self.axes, self.unspanned = axes, axes.shape[0] - axes.shape[1]
        self.precisions = 1 / shrunk
        if self.unspanned:
            rest = (1 / intensities[:, None]).repeat(len(axes), axis=1)
            self.precisions = np.hstack([self.precisions, rest])
        self.log_determinants = np.log(shrunk).sum(axis=1) + self.unspanned * np.log(intensities)

    def coordinates(self, rows: Array) -> Array:
        """Standardised rows, as `products` takes them."""
        spanned = rows @ self.axes
        return np.hstack([spanned, rows - spanned @ self.axes.T]) if self.unspanned else spanned

    def products(self, first: Array, second: Array) -> Array:
        """Of each row with its counterpart, of shape (intensities, rows)."""
        if len(self.precisions) == 1:  # This way needs no room for the products.
            return np.einsum("ij,ij,j->i", first, second, self.precisions[0])[None]
        return self.precisions @ (first * second).T


def likeliest_shrinkage(estimate: Estimate, rows: Residuals, weights: Array) -> float:
    """The intensity that makes the left-out rows' residuals most likely."""
    (used,) = weights.nonzero()
    wanted = min(max(_SCORED_CELLS // rows.values.shape[1], _FEWEST_ROWS), _MOST_ROWS)
    used = used[:: 1 + len(used) // wanted]
    X, codes, weights = rows.take(used).filled(), rows.codes[used], weights[used]
    scatter, p = estimate.scatter, X.shape[1]
    path = ShrinkagePath(scatter.axes, scatter.variances, _INTENSITIES)
    residuals = path.coordinates(standardise(X, codes, estimate.centres, scatter.scale)[0])
    distances = path.products(residuals, residuals)
    inflation = estimate.inflation(codes, weights)
    pull = (1 - _INTENSITIES[:, None]) * (weights * inflation / estimate.degrees_of_freedom)
    remainder = np.maximum(1 - pull * distances, 1e-9)
    weights = weights / weights.sum()
    size = (inflation * distances / remainder) @ weights + 1e-12
    deviance = path.log_determinants + np.log(remainder) @ weights + p * np.log(size)
    # Rounded, so that a flat profile picks the same value in any units.
    return float(_INTENSITIES[deviance.round(6).argmin()])


def oracle_shrinkage(estimate: Estimate) -> float:
    """The intensity of oracle-approximating shrinkage (OAS), for the correlations."""
    variances, p = estimate.scatter.variances, len(estimate.scatter.scale)
    trace, squares = variances.sum(), variances @ variances
    excess = (estimate.degrees_of_freedom + 1) * max(squares - trace**2 / p, 1e-12)
    return float(min(max((squares + trace**2) / excess, 1e-4), 1))
