"""Deterministic first guesses at which rows are central (Hubert, Rousseeuw and Verdonck 2012)."""

import numpy as np

from robustda._types import Array
from robustda.univariate.ordered import sorted_mad, sorted_median


def bounded_shapes(Z: Array) -> list[Array]:
    """Three cheap scatters of standardised rows: of their tanh, their signs and the inner half."""
    squares = np.einsum("ij,ij->i", Z, Z)
    middle = np.partition(squares, len(Z) // 2)[len(Z) // 2]
    views = np.tanh(Z), Z / np.sqrt(squares + 1e-12)[:, None], Z[squares <= middle * (1 + 1e-9)]
    return [view.T @ view for view in views]


def distances_along(Z: Array, shapes: list[Array], ridge: Array) -> Array:
    """Squared distances (shapes, n), by each shape's axes and the median and MAD along them."""
    axes = np.linalg.eigh(np.array(shapes))[1].mT
    scores = axes @ Z.T
    ordered = np.sort(scores.reshape(-1, len(Z)))
    sizes = np.full(len(ordered), len(Z))
    scores -= sorted_median(ordered, sizes).reshape(len(shapes), -1, 1)
    variances = sorted_mad(ordered, sizes).reshape(len(shapes), -1) ** 2 + axes**2 @ ridge + 1e-10
    scores *= scores
    return (1 / variances[:, None] @ scores)[:, 0]
