"""Compiled loops over the rows of a chunk, shared by all estimators."""

import numpy as np
from numpy.typing import NDArray

from robustda._jit import jit, jit_sums
from robustda._types import Array, Codes

# Standardised residuals are capped here, so that products of several cannot overflow.
LARGEST_RESIDUAL = 1e30


@jit
def standardise_rows(
    X: Array, codes: Codes, centres: Array, inverse_scale: Array, out: Array
) -> int:
    """Write each row's residual from its class's centre, in scales. Return the NaN count."""
    missing = 0
    for i in range(X.shape[0]):
        row, centre, result = X[i], centres[codes[i]], out[i]
        for j in range(X.shape[1]):
            value = (row[j] - centre[j]) * inverse_scale[j]
            missing += value != value
            value = LARGEST_RESIDUAL if value > LARGEST_RESIDUAL else value
            result[j] = -LARGEST_RESIDUAL if value < -LARGEST_RESIDUAL else value
    return missing


@jit
def weigh_rows(residuals: Array, codes: Codes, weights: Array, totals: Array, sums: Array) -> None:
    """Add up each class's weights and weighted residuals; scale each row by its weight's root."""
    for i in range(residuals.shape[0]):
        row, total, weight = residuals[i], sums[codes[i]], weights[i]
        totals[codes[i]] += weight
        root = np.sqrt(weight)
        for j in range(residuals.shape[1]):
            total[j] += weight * row[j]
            row[j] *= root


@jit_sums
def complete_rows(
    residuals: Array,
    precision: Array,
    slopes: Array,
    order: Codes,
    runs: Codes,
    counts: Array,
    log_determinants: Array,
    variances: Array,
    doubt: Array,
    block: Array,
    cells: NDArray[np.uint64],
) -> int:
    """Fill a row's missing cells M with ``-C pull[M]``, where C is the inverse of ``P[M, M]``.

    P is the precision, a row's pull is P times its observed cells, and C is the missing cells'
    conditional covariance. `variances` receives ``sᵀ C s`` for each column s of ``slopes[M]``.
    Unless it is empty, `doubt` receives the lower triangle of the sum of the Cs.

    Rows are taken in `order`. Those with the same M may share one factorisation: `runs` then has
    their number at the first of them, and 0 at the others. `block` and `cells` are room to
    work in. Rows with no cell are only set to 0, and their number is returned.
    """
    p, extra = slopes.shape
    empty, inverses, pulls = 0, block[-1], block[-2]
    for place in range(len(order)):
        i, m = order[place], 0
        row = residuals[i]
        for j in range(p):
            cells[m] = j
            m += row[j] != row[j]
        for b in range(m):
            row[cells[b]] = 0.0
        counts[i] = m
        empty += m == p
        if m == 0 or m == p:
            continue
        # Cholesky's steps on P[M, M] = L Lᵀ also multiply the lines below it by L⁻ᵀ. Those are the
        # slopes, the identity if there is doubt to find, and zeros, since lines go in threes.
        fresh = m * (runs[place] > 0)
        identity, doubted = m + extra, fresh * (len(doubt) > 0)
        for b in range(fresh):
            line, source = block[b], precision[cells[b]]
            for c in range(b + 1):
                line[c] = source[cells[c]]
            for k in range(extra):
                block[m + k, b] = slopes[cells[b], k]
            for k in range(doubted + 3):
                block[identity + k, b] = (k == b) & (doubted > 0)
        for a in range(0, fresh, 2):  # Two columns at a time. After an odd m, the last is not read.
            one, two = block[a], block[a + 1]
            first, cross, second = one[a], two[a], two[a + 1]
            for c in range(a):
                first -= one[c] * one[c]
                cross -= one[c] * two[c]
                second -= two[c] * two[c]
            least = 1e-14 * one[a]
            inverses[a] = u = 1 / np.sqrt(first if first > least else least)
            two[a] = cross = cross * u
            second, least = second - cross * cross, 1e-14 * two[a + 1]
            inverses[a + 1] = v = 1 / np.sqrt(second if second > least else least)
            for b in range(a + 2, identity + (a + 2) * (doubted > 0), 3):
                x, y, z = block[b], block[b + 1], block[b + 2]
                x1, y1, z1, x2, y2, z2 = x[a], y[a], z[a], x[a + 1], y[a + 1], z[a + 1]
                for c in range(a):
                    x1, y1, z1 = x1 - one[c] * x[c], y1 - one[c] * y[c], z1 - one[c] * z[c]
                    x2, y2, z2 = x2 - two[c] * x[c], y2 - two[c] * y[c], z2 - two[c] * z[c]
                x[a], x[a + 1] = x1 * u, (x2 - x1 * u * cross) * v
                y[a], y[a + 1] = y1 * u, (y2 - y1 * u * cross) * v
                z[a], z[a + 1] = z1 * u, (z2 - z1 * u * cross) * v
        for b in range(m):
            line, source, pull = block[b], precision[cells[b]], 0.0
            for j in range(p):
                pull += source[j] * row[j]
            for c in range(b):
                pull -= line[c] * pulls[c]
            pulls[b] = pull * inverses[b]
            log_determinants[i] += 2 * np.log(inverses[b])
            for k in range(extra):
                variances[i, k] += block[m + k, b] * block[m + k, b]
        for b in range(m - 1, -1, -1):
            line, value = block[b], pulls[b] * inverses[b]
            for c in range(b):
                pulls[c] -= line[c] * value
            row[cells[b]] = -value
        for b in range(doubted):
            line = block[identity + b]
            for a in range(b + 1):
                other, total = block[identity + a], 0.0
                for c in range(np.uint64(b), np.uint64(m)):  # Unsigned indices run on vectors.
                    total += line[c] * other[c]
                doubt[cells[b], cells[a]] += runs[place] * total
    return empty
