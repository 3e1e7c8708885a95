"""Which inputs tell the class: alone, along a curve, or in pairs."""

import numpy as np
from scipy.sparse import csc_array
from scipy.special import chdtri

from robustda._types import Array, Codes, Mask

# The chance that any of the tests in one search passes on noise.
_LEVEL = 0.05
# The same for the one test whose passing lets far rows into the fit.
_STRICT_LEVEL = 1e-4
_MOST_CURVES, _MOST_PAIRED = 60, 100
# Pairs are tested against this many of the leading directions of the residuals.
_MOST_DIRECTIONS = 4
# Estimated relevance counts as much as equal relevance when the regression's F ratio is this.
_CREDIBLE_F = 5


def telling_gaps(missing: Mask, codes: Codes, weights: Array) -> Codes:
    """The features that are missing more often in some classes than in others."""
    gappy = np.flatnonzero(missing.any(axis=0))
    statistics = _association(missing[:, gappy], codes, weights)
    return gappy[statistics > chdtri(codes.max(), _LEVEL / max(len(gappy), 1))]


def tells_the_class(flags: Mask, codes: Codes, weights: Array) -> bool:
    """Whether some classes clearly have more than their share of the flagged rows."""
    return bool(
        _association(flags[:, None], codes, weights)[0] > chdtri(codes.max(), _STRICT_LEVEL)
    )


def explains(X: Array, residuals: Array, weights: Array) -> bool:
    """Whether residuals (n, K) go with some column, with its size, or with a product of two."""
    seen = ~np.isnan(X)
    Z = np.where(seen, X - X.sum(axis=0, where=seen) / np.maximum(seen.sum(axis=0), 1), 0)
    Z /= Z.std(axis=0) + 1e-12
    residuals = residuals - np.average(residuals, 0, weights)
    terms, weighted = np.hstack([Z, np.abs(Z)]), residuals * weights[:, None]
    terms -= np.average(terms, 0, weights)
    statistics = (terms.T @ weighted) ** 2 / (terms.T**2 @ weighted**2 + 1e-12)
    if statistics.max() > chdtri(1, _LEVEL / statistics.size):
        return True
    alone = statistics.max(axis=1)[: Z.shape[1]]
    return bool(pair_variances(Z, residuals, weights, alone).max() > 0)


def design_effect(Z: Array, codes: Codes, groups: Codes | None) -> float:
    """How many rows say as much as one, when groups share both their inputs and their class."""
    if groups is None:
        return 1.0
    _, groups, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    pairs = sizes @ (sizes - 1)
    if not pairs:
        return 1.0
    sums, Z = np.zeros((len(sizes), Z.shape[1])), Z - Z.mean(axis=0)
    np.add.at(sums, groups, Z)
    # Correlations between two rows of a group.
    inputs = (np.vdot(sums, sums) / (np.vdot(Z, Z) + 1e-12) - 1) * len(Z) / pairs
    alike = np.unique(groups * (codes.max() + 1) + codes, return_counts=True)[1]
    by_chance = np.sum((np.bincount(codes) / len(codes)) ** 2)
    classes = (alike @ (alike - 1) / pairs - by_chance) / (1 - by_chance)
    return float(1 + pairs / len(Z) * max(inputs, 0) * max(classes, 0))


def curved_inputs(
    Z: Array, candidates: Codes, codes: Codes, weights: Array, design: float
) -> Codes:
    """All the candidates if they are few. Otherwise the best of those that clearly tell the class.

    Taking the best of many by chance would flatter the left-out fits. `design` is the
    `design_effect`.
    """
    if len(candidates) <= _MOST_CURVES:
        return candidates
    Z = Z[:, candidates]
    statistics = (
        np.maximum(*(_association(part, codes, weights) for part in (Z, np.abs(Z)))) / design
    )
    best = np.argsort(-statistics)[:_MOST_CURVES]
    return candidates[best[statistics[best] > chdtri(codes.max(), _LEVEL / Z.shape[1] / 2)]]


def curve_variances(B: Array, owners: Codes, coefficients: Array, weights: Array) -> Array:
    """The variance of each input's curve, summed over the classes."""
    weights = weights / weights.sum()
    B, sizes = B - weights @ B, np.bincount(owners)
    B *= np.sqrt(weights)[:, None]
    variances, order = np.zeros(len(sizes)), np.argsort(owners, kind="stable")
    for size in np.unique(sizes):
        at = order[sizes[owners[order]] == size].reshape(-1, size)
        functions, slopes = B.T[at], coefficients[at]
        variances[sizes == size] = np.sum(functions @ functions.mT @ slopes * slopes, axis=(1, 2))
    return variances


def pair_variances(
    Z: Array, residuals: Array, weights: Array, alone: Array, design: float = 1.0
) -> Array:
    """The most that each input's product with another explains of the residuals, beyond chance.

    This finds inputs that matter only together. `alone` says which to try if there are many.
    """
    tried = np.argsort(-alone)[:_MOST_PAIRED]
    Z, residuals = Z[:, tried], residuals * weights[:, None]
    directions = min(residuals.shape[1] - 1, _MOST_DIRECTIONS)
    residuals = residuals @ np.linalg.eigh(residuals.T @ residuals)[1][:, -directions:]
    squares = Z.T**2
    explained = sum(((Z.T * residual) @ Z) ** 2 for residual in residuals.T)
    by_chance = (squares * np.vecdot(residuals, residuals)) @ squares.T / directions
    excess = explained - design * by_chance * chdtri(directions, 2 * _LEVEL / len(tried) ** 2)
    np.fill_diagonal(excess, 0)
    variances = np.zeros(len(alone))
    variances[tried] = np.max(excess / ((squares * weights) @ squares.T + 1e-9), axis=1)
    return variances / weights.sum()


def relevance(variances: Array, varies: Mask, n_rows: float, r_squared: float) -> Array:
    """Shares that add up to 1, moved towards equal ones as far as the evidence is weak."""
    count = max(varies.sum(), 1)
    f_ratio = n_rows / count * r_squared / max(1 - r_squared, 0.01)
    trust = f_ratio / (f_ratio + _CREDIBLE_F)
    return trust * variances / (variances.sum() + 1e-12) + (1 - trust) * varies / count


def _association(values: Array | Mask, codes: Codes, weights: Array) -> Array:
    """Each column's sum of squares between classes over its variance: chi-squared on noise."""
    weights = weights * (weights.sum() / (weights @ weights))
    values = values - weights @ values / weights.sum()
    sums = csc_array((weights, codes, np.arange(len(codes) + 1))) @ values
    between = (1 / np.bincount(codes, weights)) @ sums**2
    return between / (weights @ values**2 / weights.sum() + 1e-12)
