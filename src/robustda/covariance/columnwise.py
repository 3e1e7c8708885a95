"""Estimators that treat each column alone, and join the columns by Spearman's correlation.

Each takes one class's rows, of shape (..., n, p), and returns `location` (..., p), `scale` (..., p)
and `scores` (..., n, p). Spearman's matrix is `scores.mT @ scores`, and the scatter is that times
the outer product of `scale`. NaN cells are omitted and score 0, as does all of a constant column.
Ties can make a scale 0. A column with no values has NaN for its location and scale.
"""

from collections.abc import Callable

from robustda._types import Array, Codes
from robustda.univariate.ordered import sorted_mad, sorted_mean_within, sorted_ranks
from robustda.univariate.pairwise import sorted_qn
from robustda.univariate.samples import argsort_samples
from robustda.univariate.statistics import CUTOFF


def mq(X: Array) -> tuple[Array, Array, Array]:
    """Melik, Ahad and Yahaya (2018): the mean of the values within 2.24 Qn of the median, and Qn.

    Examples
    --------
    >>> import numpy as np
    >>> location, scale, scores = mq(np.array([[1.0, 4], [2, 3], [3, 2], [4, 1], [99, 0]]))
    >>> location, (scores.T @ scores).round(2).tolist()
    (array([2.5, 2. ]), [[1.0, -1.0], [-1.0, 1.0]])
    """
    return _estimate(X, sorted_qn, winsorize=False)


def winsorized(X: Array) -> tuple[Array, Array, Array]:
    """Lim, Yahaya and Ali (2016): the mean winsorized at 2.24 MADn from the median, and MADn."""
    return _estimate(X, sorted_mad, winsorize=True)


def trimmed(X: Array) -> tuple[Array, Array, Array]:
    """Yahaya et al. (2016): the mean of the values within 2.24 MADn of the median, and MADn."""
    return _estimate(X, sorted_mad, winsorize=False)


def _estimate(
    X: Array, scale_of: Callable[[Array, Codes], Array], winsorize: bool
) -> tuple[Array, Array, Array]:
    values, sizes, shape, order = argsort_samples(X, -2, "omit")
    scale = scale_of(values, sizes)
    location = sorted_mean_within(values, sizes, CUTOFF * scale, winsorize)
    scores = sorted_ranks(values, sizes, order, True).reshape(*shape, values.shape[1])
    return location.reshape(shape), scale.reshape(shape), scores.mT
