"""Tests of whether the classes differ at all."""

import numpy as np
from scipy.special import chdtrc

from robustda._types import Array, Codes
from robustda.univariate import ranks

PERMUTATIONS = 999
_MOST_ROWS = 3000


def wilks_lambdas(eigenvalues: Array) -> Array:
    """For each canonical variate, Wilks' lambda of it and all that follow."""
    return np.exp(-np.cumsum(np.log1p(eigenvalues[::-1]))[::-1])


def bartlett_tests(eigenvalues: Array, n: int, p: int, n_classes: int) -> tuple[Array, ...]:
    """Chi-squared statistics, degrees of freedom and p-values for those lambdas."""
    before = np.arange(len(eigenvalues), dtype=np.float64)
    statistics = -(n - 1 - (p + n_classes) / 2) * np.log(wilks_lambdas(eigenvalues))
    freedom = np.maximum(p - before, 1.0) * (n_classes - 1 - before)
    return statistics, freedom, chdtrc(freedom, statistics)


def rank_test(X: Array, codes: Codes) -> float:
    """The permutation p-value of Pillai's trace on the columns' ranks.

    It holds its level under any distribution, and an outlier moves a rank only so far. A missing
    cell gets the middle rank. Large data are sampled, and wide data are not decorrelated fully.
    """
    rng = np.random.default_rng(0)
    if len(X) > _MOST_ROWS:
        chosen = rng.choice(len(X), _MOST_ROWS, replace=False)
        X, codes = X[chosen], codes[chosen]
    order = np.argsort(codes, kind="stable")
    _, starts, counts = np.unique(codes[order], return_index=True, return_counts=True)
    scores = _white_ranks(X[order])

    def trace(rows: Array) -> float:
        return float(np.sum(np.add.reduceat(rows, starts) ** 2 / counts[:, None]))

    observed = trace(scores) * (1 - 1e-9)
    shuffled = (scores.take(rng.permutation(len(scores)), axis=0) for _ in range(PERMUTATIONS))
    return (1 + sum(trace(rows) >= observed for rows in shuffled)) / (PERMUTATIONS + 1)


def _white_ranks(X: Array) -> Array:
    middle = (np.sum(~np.isnan(X), axis=0) + 1) / 2
    scores = np.nan_to_num(ranks(X, nan_policy="omit") - middle)
    scores /= np.maximum(np.linalg.norm(scores, axis=0), 1e-300)
    axes, singular_values, _ = np.linalg.svd(scores, full_matrices=False)
    ridge = (X.shape[1] / len(X)) ** 2
    return axes * (singular_values / np.sqrt(singular_values**2 + ridge))
