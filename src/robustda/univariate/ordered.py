"""Statistics of samples that are already sorted, so that one sort serves them all.

`values` has a sorted sample in each row, NaN last. Only `values[i, :sizes[i]]` is read, and a size
of 0 gives NaN.
"""

import math

import numpy as np

from robustda._jit import jit
from robustda._types import Array, Codes

MAD_CONSTANT = 1.482602218505602  # Makes the MAD estimate the standard deviation of normal data.


def sample_sizes(values: Array, omit_nan: bool) -> Codes:
    """How many values of each row count: none of them, if a NaN is not to be omitted."""
    sizes = np.full(len(values), values.shape[1], np.intp)
    gappy = np.isnan(values[:, -1:]).nonzero()[0]
    if len(gappy):
        sizes[gappy] = (~np.isnan(values[gappy])).sum(axis=1) if omit_nan else 0
    return sizes


@jit
def sorted_median(values: Array, sizes: Codes) -> Array:
    """The median of each row."""
    result = np.empty(sizes.size)
    for row in range(sizes.size):
        n = sizes[row]
        result[row] = values[row, (n - 1) // 2] / 2 + values[row, n // 2] / 2 if n else math.nan
    return result


@jit
def sorted_mad(values: Array, sizes: Codes) -> Array:
    """MADn of each row. The values nearest the median are a window, found by bisection."""
    result = sorted_median(values, sizes)
    for row in range(sizes.size):
        x, n, centre = values[row], sizes[row], result[row]
        if not math.isfinite(centre):
            result[row] = math.nan
            continue
        middle = 0.0
        for width in ((n + 1) // 2, n // 2 + 1):
            first, last = 0, n - width
            while first < last:
                start = (first + last) // 2
                if centre - x[start] > x[start + width] - centre:
                    first = start + 1
                else:
                    last = start
            middle += max(centre - x[first], x[first + width - 1] - centre) / 2
        result[row] = MAD_CONSTANT * middle
    return result


@jit
def sorted_mean_within(values: Array, sizes: Codes, radius: Array, winsorize: bool) -> Array:
    """Mean of the values within `radius` of the median; the others are dropped or winsorized."""
    result = sorted_median(values, sizes)
    for row in range(sizes.size):
        x, n, centre = values[row], sizes[row], result[row]
        first, last = 0, n
        while first < last and centre - x[first] > radius[row]:
            first += 1
        while first < last and x[last - 1] - centre > radius[row]:
            last -= 1
        if first == last or not math.isfinite(centre):
            continue
        total = 0.0
        for i in range(first, last):
            total += x[i] - centre
        if winsorize:
            total += first * (x[first] - centre) + (n - last) * (x[last - 1] - centre)
        result[row] += total / (n if winsorize else last - first)
    return result


@jit
def sorted_ranks(values: Array, sizes: Codes, order: Codes, standardize: bool) -> Array:
    """Mid-ranks from 1, put back where `order` took the values from; NaN beyond the size.

    Standardised ranks have sum 0 and length 1 (or are all 0), and are 0 beyond the size.
    """
    result = np.empty(values.shape)
    for row in range(sizes.size):
        x, n, ranks, places = values[row], sizes[row], result[row], order[row]
        centre = (n + 1) / 2 if standardize else 0.0
        first, squares = 0, 0.0
        while first < n:
            last = first + 1
            while last < n and x[last] == x[first]:
                last += 1
            rank = (first + last + 1) / 2 - centre
            squares += rank * rank * (last - first)
            while first < last:
                ranks[places[first]] = rank
                first += 1
        for i in range(n, x.size):
            ranks[places[i]] = 0.0 if standardize else math.nan
        if standardize and squares > 0:
            factor = 1 / math.sqrt(squares)
            for i in range(x.size):
                ranks[i] *= factor
    return result
