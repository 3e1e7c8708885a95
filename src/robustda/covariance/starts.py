"""Deterministic first guesses at which rows are central (Hubert, Rousseeuw and Verdonck 2012).

Each guess takes the axes of some cheap scatter of the standardised rows, and measures the rows
robustly along them. The result has a row of squared distances for each guess.
"""

import numpy as np
from scipy.special import ndtri

from robustda._types import Array
from robustda.covariance.ogk import pairwise_covariances
from robustda.univariate import median, qn, ranks
from robustda.univariate.ordered import sorted_mad, sorted_median

# The pairwise guess takes a scale for each pair of columns, so it stops at this many.
_PAIRWISE_COLUMNS = 60


def quick_guesses(Z: Array, ridge: Array) -> Array:
    """The three guesses that need no ranks or pairs, measured by the median and MAD."""
    axes = np.linalg.eigh(np.array([view.T @ view for view in _bounded_views(Z)]))[1].mT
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
    order = ranks(Z)
    scores = ndtri((order - 1 / 3) / (len(Z) + 1 / 3))
    shapes = [*map(_correlations, (tanh, order, scores)), signs.T @ signs, _products(inner)]
    if Z.shape[1] <= _PAIRWISE_COLUMNS:
        shapes.append(pairwise_covariances(np.ascontiguousarray(Z.T), lambda x: qn(x, 1) ** 2))
    guesses = []
    for axes in np.linalg.eigh(np.array(shapes))[1]:
        turned = Z @ axes
        sphered = turned / np.sqrt(qn(turned) ** 2 + ridge @ axes**2 + 1e-10) @ axes.T
        guesses.append(np.sum((sphered - median(sphered)) ** 2, axis=1))
    return np.array(guesses)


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
