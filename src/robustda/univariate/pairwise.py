"""The k-th smallest pairwise difference of a sorted sample, in linear time a pass."""

import math

import numpy as np
from numpy.typing import NDArray

from robustda._jit import jit
from robustda._types import Array, Codes

QN_CONSTANT = 2.21914  # Makes Qn estimate the standard deviation of normal data.
_THINNING = 16
_LARGEST = np.finfo(np.float64).max

Ends = NDArray[np.uint32]


@jit
def _count_within(x: Array, limit: float, ends: Ends) -> tuple[int, float, float]:
    """Count the differences up to `limit`; also give the nearest one on each side of it.

    `ends[i]` becomes the first j with x[j] - x[i] > limit.
    """
    one, n = np.uint64(1), np.uint64(x.size)  # Unsigned indices skip the check for wraparound.
    two, three, four, stride = np.uint64(2), np.uint64(3), np.uint64(4), np.uint64(32)
    j = total = np.uint64(0)
    start, below, above = math.nan, 0.0, math.inf
    for i in range(n):
        if x[i] == start:  # A tie ends where the value before it did.
            ends[i] = j
            total += j
            continue
        start = x[i]
        while j + stride < n and x[j + stride] - start <= limit:  # Over a run of ties.
            j += stride
        # Four at a time: a branch for each single step would be mispredicted half the time.
        step = four
        while step == four and j + four <= n:
            step = np.uint64(
                (x[j] - start <= limit)
                + (x[j + one] - start <= limit)
                + (x[j + two] - start <= limit)
                + (x[j + three] - start <= limit)
            )
            j += step
        if step == four:
            while j < n and x[j] - start <= limit:
                j += one
        ends[i] = j
        total += j
        below = max(below, x[j - one] - start)
        if j < n:
            above = min(above, x[j] - start)
    return np.int64(total) - x.size * (x.size + 1) // 2, below, above  # type: ignore[return-value]


@jit
def _select(pool: Array, size: int, rank: int) -> float:
    """The value of `rank`, from 0, in `pool[:size]`: a quickselect without branches."""
    while True:
        a, b, c = pool[0], pool[size // 2], pool[size - 1]
        pivot = max(min(a, b), min(max(a, b), c))
        smaller = equal = 0
        for i in range(size):
            smaller += pool[i] < pivot
            equal += pool[i] == pivot
        if smaller <= rank < smaller + equal:
            return pivot
        sign = 1.0 if rank < smaller else -1.0
        kept = np.uint64(0)
        for i in range(size):
            value = pool[i]
            pool[kept] = value
            kept += np.uint64(sign * value < sign * pivot)
        size = int(np.int64(kept))
        if sign < 0:
            rank -= smaller + equal


@jit
def _kth_difference(x: Array, k: int, guess: float, ends: Ends, pool: Array) -> float:
    """Bracket the k-th difference by secant steps on the count, then select in the bracket."""
    n = x.size
    lower, upper, trial = 0, 1, 2  # Rows of `ends`.
    for i in range(n):
        ends[lower, i], ends[upper, i] = i + 1, n
    low, high, n_low, n_high = 0.0, x[n - 1] - x[0], 0, n * (n - 1) // 2
    previous, n_previous, passes = 0.0, 0, 0
    while low < high and n_high - n_low > min(pool.size, 2 * n + 32):
        passes += 1
        # Where secants stall, as on ties, bisect the exponent: that ends within 64 steps.
        if not low <= guess < high or (passes > 6 and passes % 2):
            guess = math.sqrt(low) * math.sqrt(min(high, _LARGEST))
            if not low <= guess < high:
                guess = low
        count, below, above = _count_within(x, guess, ends[trial])
        if count >= k:
            high, n_high, upper, trial = below, count, trial, upper
        else:
            low, n_low, lower, trial = above, count, trial, lower
        # Aim a little past k, so that the next count closes the bracket from the other side.
        margin = min(n / 4, 4 * math.sqrt(n)) + min(abs(k - count) / 8, n / 2)
        target = k + (margin if count < k else -margin)
        slope = (guess - previous) / (count - n_previous)
        previous, n_previous = guess, count
        guess += (target - count) * slope
        if passes <= 4:  # On ties, the answer is often an end of the bracket.
            guess = max(low, min(guess, high * (1 - 1e-15)))
    if low >= high:
        return high
    size = np.uint64(0)
    for i in range(n):
        for j in range(np.uint64(ends[lower, i]), np.uint64(ends[upper, i])):
            pool[size] = x[j] - x[i]
            size += np.uint64(1)
    return _select(pool, n_high - n_low, k - n_low - 1)


@jit
def sorted_qn(values: Array, sizes: Codes) -> Array:
    """Qn of each `values[i, :sizes[i]]`, which is sorted."""
    width = values.shape[1]
    result = np.empty(sizes.size)
    ends = np.empty((3, width), np.uint32)
    pool = np.empty(2 * width + 32)
    thinned = np.empty(width // _THINNING)
    for row in range(sizes.size):
        first, last = 0, sizes[row]
        k = (last // 2 + 1) * (last // 2) // 2
        # An infinite value is infinitely far from every other.
        while first < last and values[row, first] == -math.inf:
            first += 1
        while first < last and values[row, last - 1] == math.inf:
            last -= 1
        x, n = values[row, first:last], last - first
        if k == 0:
            result[row] = 0.0 if sizes[row] else math.nan
        elif k > n * (n - 1) // 2:
            result[row] = math.inf
        else:
            guess = (x[3 * n // 4] - x[n // 4]) * (1 / 3 + 1 / n)  # Right for normal data.
            m = n // _THINNING
            if m >= 32:  # Evenly spaced order statistics have nearly the same differences.
                for i in range(m):
                    thinned[i] = x[(2 * i + 1) * n // (2 * m)]
                share = (2 * k + n) / n / n
                rank = min(int((share * m - 1) * m / 2), m * (m - 1) // 2)
                guess = _kth_difference(thinned[:m], rank, guess, ends, pool)
            result[row] = QN_CONSTANT * abs(_kth_difference(x, k, guess, ends, pool))
    return result
