"""A robust scale that stays positive on tied data."""

import numpy as np

from robustda._types import Array

_NORMAL_MEDIAN = 0.6744897501960817  # of |Z|
_NORMAL_QUARTILE = 0.3186393639643752


def untied_scale(residuals: Array) -> tuple[Array, Array]:
    """Each column's MADn about 0 over its non-zero cells, and the share of cells that are 0.

    MAD and Qn vanish once half the values tie, as in dummies and counts. This scale is 0 only if
    every residual is. NaN is skipped. Where ties leave few cells, bad ones may be most of them,
    so the lower quartile caps the result.
    """
    ordered = np.abs(residuals.T, order="C")
    ordered.sort(axis=1)
    seen = np.count_nonzero(ordered == ordered, axis=1)
    zeros = np.count_nonzero(ordered == 0, axis=1)
    last = np.maximum(seen - 1, 0)
    places = np.minimum(zeros + np.array([[0.25], [0.5]]) * (last - zeros), last)
    columns = np.arange(len(ordered))
    below, above = np.floor(places).astype(np.intp), np.ceil(places).astype(np.intp)
    quartile, median = ordered[columns, below] / 2 + ordered[columns, above] / 2
    scale = np.minimum(median / _NORMAL_MEDIAN, 4 * quartile / _NORMAL_QUARTILE)
    return np.where(seen > zeros, scale, 0.0), zeros / np.maximum(seen, 1)
