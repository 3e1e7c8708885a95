"""Compiled steps of the subset searches. Class k has the rows ``Z[bounds[k]:bounds[k + 1]]``."""

import numpy as np

from robustda._jit import jit
from robustda._types import Array, Codes
from robustda.univariate.pairwise import _select

_TOLERANCE = 1e-4  # of the log-determinant, for each dimension


@jit
def whiten(
    Z: Array, bounds: Codes, ridge: Array, weights: Array, white: Array, distances: Array
) -> float:
    """Fit weighted class means and a pooled covariance plus `ridge`; return its log-determinant.

    `white` (p, n) receives the whitened residuals, and `distances` their squared lengths.
    """
    n, p = Z.shape
    used, size, total = np.empty(n + 1, np.intp), 0, 0.0
    ends = np.empty(len(bounds), np.intp)
    ends[0] = 0
    for k in range(len(bounds) - 1):
        for i in range(bounds[k], bounds[k + 1]):
            used[size] = i
            size += weights[i] > 0
        ends[k + 1] = size
    centres, residuals = np.empty((len(bounds) - 1, p)), np.empty((p, size))
    for k in range(len(bounds) - 1):
        centre, mass = centres[k], 1e-300
        for j in range(p):
            centre[j] = 0.0
        for m in range(ends[k], ends[k + 1]):
            row, weight = Z[used[m]], weights[used[m]]
            mass += weight
            for j in range(p):
                centre[j] += weight * row[j]
        for j in range(p):
            centre[j] /= mass
        for m in range(ends[k], ends[k + 1]):
            row, root = Z[used[m]], np.sqrt(weights[used[m]])
            for j in range(p):
                residuals[j, np.uint64(m)] = root * (row[j] - centre[j])
        total += mass

    # Elimination turns the identity into the inverse of the covariance's Cholesky factor.
    matrix, inverse = np.empty((p, p)), np.empty((p, p))
    np.dot(residuals, residuals.T, matrix)
    for a in range(p):
        for b in range(p):
            inverse[a, b] = a == b
        matrix[a, a] += 1e-11 * matrix[a, a] + (ridge[a] + 1e-12) * total
    log_determinant = 0.0
    for a in range(p):
        pivot = max(matrix[a, a], 1e-12 * total)
        log_determinant += np.log(pivot / total)
        for b in range(a + 1, p):
            factor = matrix[a, b] / pivot
            for c in range(np.uint64(b), np.uint64(p)):  # Unsigned, so that the loop vectorises.
                matrix[b, c] -= factor * matrix[a, c]
            for j in range(a + 1):
                inverse[b, j] -= factor * inverse[a, j]
        root = np.sqrt(total / pivot)
        for j in range(a + 1):
            inverse[a, j] *= root

    np.dot(inverse, Z.T, white)
    for i in range(n):
        distances[i] = 0.0
    for k in range(len(bounds) - 1):
        for a in range(p):
            shift, line = 0.0, white[a]
            for j in range(a + 1):
                shift += inverse[a, j] * centres[k, j]
            for r in range(np.uint64(bounds[k]), np.uint64(bounds[k + 1])):
                line[r] -= shift
                distances[r] += line[r] * line[r]
    return log_determinant


@jit
def keep_nearest(distances: Array, bounds: Codes, quotas: Codes, subset: Array) -> int:
    """Make `subset` 1 on each class's quota of nearest rows, else 0. Count the rows that change."""
    pool, changes = np.empty(len(distances)), 0
    for k in range(len(quotas)):
        own, kept = distances[bounds[k] : bounds[k + 1]], subset[bounds[k] : bounds[k + 1]]
        for i in range(len(own)):
            pool[i] = own[i]
        # Distances that differ only by rounding tie, and the earlier rows win.
        limit = _select(pool, len(own), quotas[k] - 1)
        low, high, surplus = limit * (1 - 1e-9), limit * (1 + 1e-9), -quotas[k]
        for i in range(len(own)):
            pool[i] = own[i] <= high
            surplus += own[i] <= high
        last = len(own)
        while surplus > 0:
            last -= 1
            if low <= own[last] <= high:
                pool[last] = 0.0
                surplus -= 1
        for i in range(len(own)):
            changes += pool[i] != kept[i]
            kept[i] = pool[i]
    return changes


@jit
def _exchange(white: Array, distances: Array, bounds: Codes, quotas: Codes, subset: Array) -> bool:
    """Make the swap of two rows that most lowers the determinant, if any does.

    With leverages H, swapping i for j multiplies it by (1 - H[i, i]) (1 + H[j, j]) + H[i, j]².
    """
    size = 0.0
    for k in range(len(quotas)):
        size += quotas[k]
    best, leaves, enters = 1 - _TOLERANCE * len(white), -1, -1
    for k in range(len(quotas)):
        base, nearest = 1 / quotas[k], np.inf
        for j in range(bounds[k], bounds[k + 1]):
            nearest = min(nearest, distances[j] + 1e300 * subset[j])
        for i in range(bounds[k], bounds[k + 1]):
            rest = 1 - subset[i] * (base + distances[i] / size)
            if rest * (1 + base + nearest / size) >= best:
                continue
            for j in range(bounds[k], bounds[k + 1]):
                ratio = rest * (1 + base + distances[j] / size) + subset[j]
                if ratio < best:
                    product = 0.0
                    for a in range(len(white)):
                        product += white[a, i] * white[a, j]
                    ratio += (base + product / size) * (base + product / size)
                    if ratio < best - 1e-9:
                        best, leaves, enters = ratio, i, j
    if leaves >= 0:
        subset[leaves], subset[enters] = 0.0, 1.0
    return leaves >= 0


@jit
def concentrate(
    Z: Array, bounds: Codes, quotas: Codes, ridge: Array, subsets: Array, steps: int
) -> Array:
    """Improve each subset by C-steps, or exchanges where those stall. Return log-determinants.

    A subset is a row of weights, and may have any size to begin with.
    """
    n, p = Z.shape
    white, distances, objectives = np.empty((p, n)), np.empty(n), np.empty(len(subsets))
    for start in range(len(subsets)):
        subset, previous = subsets[start], np.inf
        for step in range(steps + 1):
            objective = whiten(Z, bounds, ridge, subset, white, distances)
            if step == steps or objective > previous - _TOLERANCE * p:
                break
            moved = keep_nearest(distances, bounds, quotas, subset)
            if not moved and not _exchange(white, distances, bounds, quotas, subset):
                break
            previous = objective if step else np.inf
        objectives[start] = objective
    return objectives
