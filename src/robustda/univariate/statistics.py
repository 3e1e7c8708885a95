"""Robust location, scale and ranks along an axis."""

from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from robustda._types import Array
from robustda.errors import InputError, choose
from robustda.univariate.ordered import sorted_mad, sorted_mean_within, sorted_median, sorted_ranks
from robustda.univariate.pairwise import sorted_qn
from robustda.univariate.samples import Axis, NanPolicy, argsort_samples, shaped, sort_samples

CUTOFF = 2.24  # Keeps 97.5% of normal data.
_SCALES = {"mad": sorted_mad, "qn": sorted_qn}


def median(x: ArrayLike, axis: Axis = 0, *, nan_policy: NanPolicy = "propagate") -> Any:
    """The median along an axis. Parameters and result are as for `qn`.

    Examples
    --------
    >>> median([[1, 10], [2, 30], [9, 20]])
    array([ 2., 20.])
    """
    values, sizes, shape = sort_samples(x, axis, nan_policy)
    return shaped(sorted_median(values, sizes), shape)


def mad(x: ArrayLike, axis: Axis = 0, *, nan_policy: NanPolicy = "propagate") -> Any:
    """MADn: the median absolute deviation from the median, over 0.6745.

    It estimates the standard deviation of normal data. Parameters and result are as for `qn`.

    Examples
    --------
    >>> print(mad([1, 2, 3, 4, 1000]).round(4))
    1.4826
    """
    values, sizes, shape = sort_samples(x, axis, nan_policy)
    return shaped(sorted_mad(values, sizes), shape)


def qn(x: ArrayLike, axis: Axis = 0, *, nan_policy: NanPolicy = "propagate") -> Any:
    """The Qn scale of Rousseeuw and Croux (1993), exactly, in O(n log n) time.

    Qn is 2.21914 times the k-th smallest of the pairwise absolute differences, where
    k = C(n // 2 + 1, 2). It estimates the standard deviation of normal data; no finite-sample
    factor is applied. It is 0 for one value, and when about a quarter of the pairs tie.

    Parameters
    ----------
    x : array-like
        Real numbers. An infinity counts as an outlier, and a masked value as NaN.
    axis : int, tuple of int or None, default=0
        The axes along which each sample lies; None for all.
    nan_policy : {"propagate", "omit"}, default="propagate"
        Whether a sample with a NaN gives NaN, or the result for its other values.

    Returns
    -------
    float or ndarray
        The shape of `x` without `axis`. An empty sample gives NaN.

    Examples
    --------
    >>> print(qn([1, 2, 3, 4, 1000]))
    2.21914
    """
    values, sizes, shape = sort_samples(x, axis, nan_policy)
    return shaped(sorted_qn(values, sizes), shape)


def mom(
    x: ArrayLike,
    axis: Axis = 0,
    *,
    scale: Literal["mad", "qn"] = "mad",
    cutoff: float = CUTOFF,
    nan_policy: NanPolicy = "propagate",
) -> Any:
    """The modified one-step M-estimator: the mean of the values near the median.

    Parameters
    ----------
    x, axis, nan_policy
        As for `qn`.
    scale : {"mad", "qn"}, default="mad"
        MADn, as in Wilcox and Keselman (2003), or Qn, as in Melik, Ahad and Yahaya (2018).
    cutoff : float, default=2.24
        Values within this many scales of the median are kept. If none is, the result is the median.

    Examples
    --------
    >>> print(mom([1, 2, 3, 4, 1000]))
    2.5
    """
    return _mean_within(x, axis, scale, cutoff, nan_policy, winsorize=False)


def winsorized_mean(
    x: ArrayLike,
    axis: Axis = 0,
    *,
    scale: Literal["mad", "qn"] = "mad",
    cutoff: float = CUTOFF,
    nan_policy: NanPolicy = "propagate",
) -> Any:
    """The mean, after each value that `mom` drops is replaced by the nearest value it keeps.

    Examples
    --------
    >>> print(winsorized_mean([1, 2, 3, 4, 1000]))
    2.8
    """
    return _mean_within(x, axis, scale, cutoff, nan_policy, winsorize=True)


def _mean_within(
    x: ArrayLike, axis: Axis, scale: str, cutoff: float, nan_policy: NanPolicy, winsorize: bool
) -> Any:
    if not 0 <= cutoff < np.inf:
        raise InputError(f"cutoff must be a finite number, 0 or more, not {cutoff!r}.")
    values, sizes, shape = sort_samples(x, axis, nan_policy)
    radius = cutoff * choose(_SCALES, scale, "scale")(values, sizes)
    return shaped(sorted_mean_within(values, sizes, radius, winsorize), shape)


def ranks(x: ArrayLike, axis: int = 0, *, nan_policy: NanPolicy = "propagate") -> Array:
    """Ranks from 1 along an axis, in the shape of `x`. Ties share their mean rank.

    A NaN makes its whole sample's ranks NaN or, with `nan_policy="omit"`, only its own.

    Examples
    --------
    >>> ranks([30, 10, 30, 20])
    array([3.5, 1. , 3.5, 2. ])
    """
    values, sizes, shape, order = argsort_samples(x, axis, nan_policy)
    result = sorted_ranks(values, sizes, order, False)
    return np.moveaxis(result.reshape(*shape, values.shape[1]), -1, axis)
