"""Deterministic first guesses at which rows are central (Hubert, Rousseeuw and Verdonck 2012).

Each guess takes the axes of some cheap scatter of the standardised rows, and measures the rows
robustly along them. The result has a row of squared distances for each guess.
"""

from collections.abc import Callable

import numpy as np
from scipy.special import ndtri

from robustda._types import Array
from robustda.univariate import median, qn, ranks
from robustda.univariate.ordered import sorted_mad, sorted_median

# The pairwise guess takes a scale for each pair of columns, so it stops at this many.
_PAIRWISE_COLUMNS = 60
_CELLS_AT_ONCE = 2**14


def quick_guesses(Z: Array, ridge: Array) -> Array:
    """The three guesses that need no ranks or pairs, measured by the median and MAD."""
    shapes = np.array([view.T @ view for view in _bounded_views(Z)])
    axes = principal_axes(shapes, shapes[0]).mT
    scores = axes @ Z.T
    ordered = np.sort(scores.reshape(-1, len(Z)))
    sizes = np.full(len(ordered), len(Z))
    scores -= sorted_median(ordered, sizes).reshape(len(axes), -1, 1)
    variances = sorted_mad(ordered, sizes).reshape(len(axes), -1) ** 2 + axes**2 @ ridge + 1e-10
    scores *= scores
    return (1 / variances[:, None] @ scores)[:, 0]


def published_guesses(Z: Array, ridge: Array) -> Array:
    """All six guesses, measured by Qn about the median of the sphered rows."""
    tanh, signs, inner = _bounded_views(Z)
    order = ranks(Z.round(6))  # Residuals from different classes' medians tie only up to rounding.
    scores = ndtri((order - 1 / 3) / (len(Z) + 1 / 3))
    shapes = [*map(_correlations, (tanh, order, scores)), signs.T @ signs, _products(inner)]
    if Z.shape[1] <= _PAIRWISE_COLUMNS:
        shapes.append(pairwise_covariances(np.ascontiguousarray(Z.T), lambda x: qn(x, 1) ** 2))
    guesses = []
    for axes in principal_axes(np.array(shapes), tanh.T @ tanh):
        turned = Z @ axes
        sphered = turned / np.sqrt(qn(turned) ** 2 + ridge @ axes**2 + 1e-10) @ axes.T
        guesses.append(np.sum((sphered - median(sphered)) ** 2, axis=1))
    return np.array(guesses)


def pairwise_covariances(columns: Array, variances: Callable[[Array], Array]) -> Array:
    """Ones on the diagonal, and below it (σ²(u + v) - σ²(u - v)) / 4 for each pair of columns."""
    matrix = np.eye(len(columns))
    pairs = np.nonzero(np.tri(len(columns), k=-1))
    size = _CELLS_AT_ONCE // columns.shape[1] + 1
    for start in range(0, len(pairs[0]), size):
        first, second = (index[start : start + size] for index in pairs)
        u, v = columns[first], columns[second]
        matrix[first, second] = (variances(u + v) - variances(u - v)) / 4
    return matrix


def principal_axes(shapes: Array, tie_breaker: Array) -> Array:
    """Eigenvectors. Where eigenvalues tie, another matrix picks them, rather than rounding."""
    sizes = np.trace(shapes, axis1=-2, axis2=-1)[..., None, None]
    return np.linalg.eigh(shapes + sizes * (1e-7 * tie_breaker / (tie_breaker.trace() or 1)))[1]


def _bounded_views(Z: Array) -> tuple[Array, Array, Array]:
    """The cells' tanh, the rows' directions, and the inner half of the rows."""
    squares, middle = np.einsum("ij,ij->i", Z, Z), (len(Z) - 1) // 2
    inner = squares <= np.partition(squares, middle)[middle] * (1 + 1e-9)
    return np.tanh(Z), Z / np.sqrt(squares + 1e-12)[:, None], Z.compress(inner, axis=0)


def _products(X: Array) -> Array:
    centred = X - X.mean(axis=0)
    return centred.T @ centred


def _correlations(X: Array) -> Array:
    products = _products(X)
    deviations = np.sqrt(np.diagonal(products) + 1e-12)
    return products / deviations / deviations[:, None]
