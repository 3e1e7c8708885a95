"""A robust scale that stays positive on tied data."""

import numpy as np

from robustda._types import Array
from robustda.univariate.ordered import sample_sizes
from robustda.univariate.samples import transposed

_NORMAL_MEDIAN = 0.6744897501960817  # of |Z|
# Subtracting numbers leaves errors that are smaller than they are by a factor in this range.
_ROUND_OFF_RATIOS = 1e11, 1e19
_NORMAL_QUARTILE = 0.3186393639643752


def untied_scale(residuals: Array, round_off: Array | float = 0.0) -> tuple[Array, Array]:
    """Each column's MADn about 0 over its non-zero cells, and the share of cells that are 0.

    MAD and Qn vanish once half the values tie, as in dummies and counts. This scale is 0 only if
    every residual is. NaN is skipped. Where ties leave few cells, bad ones may be most of them,
    so the lower quartile caps the result. Residuals up to `round_off` count as 0.
    """
    ordered = transposed(residuals)
    np.abs(ordered, out=ordered).sort(axis=1)
    seen = sample_sizes(ordered, omit_nan=True)
    zeros = (ordered <= np.reshape(round_off, (-1, 1))).sum(axis=1)
    last, columns = np.maximum(seen - 1, 0), np.arange(len(ordered))
    least = ordered[columns, np.minimum(zeros, last)]
    for j in np.flatnonzero(ordered[columns, last] / _ROUND_OFF_RATIOS[0] > least):
        zeros[j] += _false_zeros(ordered[j, zeros[j] : seen[j]])
    places = np.minimum(zeros + np.array([[0.25], [0.5]]) * (last - zeros), last)
    below, above = np.floor(places).astype(np.intp), np.ceil(places).astype(np.intp)
    quartile, median = ordered[columns, below] / 2 + ordered[columns, above] / 2
    scale = np.minimum(median / _NORMAL_MEDIAN, 4 * quartile / _NORMAL_QUARTILE)
    return np.where(seen > zeros, scale, 0.0), zeros / np.maximum(seen, 1)


def _false_zeros(ordered: Array) -> int:
    """How many of these rising values are 0 but for round-off.

    Round-off takes few values, far below the real ones. Real values that lie far below a few wild
    cells take more values than those do.
    """
    if not len(ordered):
        return 0
    with np.errstate(over="ignore"):
        start, end = ordered.searchsorted(ordered[0] * np.array(_ROUND_OFF_RATIOS))
    has_gap = start < end and ordered[start] / ordered[start - 1] > _ROUND_OFF_RATIOS[0] ** 0.5
    few = len(np.unique(ordered[:start])) < len(np.unique(ordered[start:end]))
    return int(start) if has_gap and few else 0
