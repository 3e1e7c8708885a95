"""From an array and an axis to sorted samples, one in each row."""

import math
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from robustda._types import Array, Codes
from robustda.errors import InputError, choose
from robustda.univariate.ordered import sample_sizes

NanPolicy = Literal["propagate", "omit"]
Axis = int | tuple[int, ...] | None
Shape = tuple[int, ...]

_RUN_CELLS = 2**16
_OMITS_NAN = {"propagate": False, "omit": True}


def transposed(X: Array) -> Array:
    """A new matrix with X's columns as its rows. Runs of rows that fit the cache copy quicker."""
    result = np.empty(X.shape[::-1])
    run = max(_RUN_CELLS // max(X.shape[1], 1), 64)
    for start in range(0, len(X), run):
        result[:, start : start + run] = X[start : start + run].T
    return result


def _rows(x: ArrayLike, axis: Axis) -> tuple[Array, Shape]:
    """A new matrix with a sample in each row, and the shape of one result for each sample."""
    if isinstance(x, np.ma.MaskedArray):
        x = np.ma.filled(x.astype(np.float64), np.nan)
    try:
        array = np.asarray(x)
        if array.dtype.kind == "c":
            raise TypeError("they are complex")
        if axis is None or (axis == 0 and array.ndim <= 1):
            return array.astype(np.float64, order="C").reshape(1, -1), ()
        if axis == 0 and array.ndim == 2 and array.dtype == np.float64:
            return transposed(array), array.shape[1:]
        axes = axis if isinstance(axis, tuple) else (axis,)
        if axes != (-1,):
            array = np.moveaxis(array, axes, range(-len(axes), 0))
        kept = array.ndim - len(axes)
        shape, size = array.shape[:kept], math.prod(array.shape[kept:])
        return array.astype(np.float64, order="C").reshape(math.prod(shape), size), shape
    except np.exceptions.AxisError:
        raise
    except (TypeError, ValueError) as error:
        raise InputError(f"The values must be real numbers: {error}.") from error


def sort_samples(x: ArrayLike, axis: Axis, nan_policy: NanPolicy) -> tuple[Array, Codes, Shape]:
    """The `values` and `sizes` that the sorted kernels take, and the shape of their result."""
    values, shape = _rows(x, axis)
    values.sort()
    return values, sample_sizes(values, choose(_OMITS_NAN, nan_policy, "nan_policy")), shape


def argsort_samples(
    x: ArrayLike, axis: Axis, nan_policy: NanPolicy
) -> tuple[Array, Codes, Shape, Codes]:
    """As `sort_samples`, and also where in its sample each sorted value came from."""
    values, shape = _rows(x, axis)
    order = values.argsort()
    values.sort()  # Quicker than gathering by `order`.
    return values, sample_sizes(values, choose(_OMITS_NAN, nan_policy, "nan_policy")), shape, order


def shaped(result: Array, shape: Shape) -> Any:
    """One result for each sample as NumPy's reductions give it: a scalar for a single sample."""
    return result.reshape(shape) if shape else result[0]
