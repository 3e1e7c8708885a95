"""Choose a stratified sample whatever the order of rows and columns, their units and labels."""

import numpy as np

from robustda._jit import frozen, jit
from robustda._threads import thread_map
from robustda._types import Array, Codes
from robustda.core.classes import members
from robustda.core.copies import digests

_SAMPLE_ROWS = 3000
_ROWS_PER_COLUMN = 10
_ROWS_PER_CLASS = 100
_CHUNK_CELLS = 2**18
_FEW_CLASSES = 6
# With many classes, their minimums together come to no more than this, or 10 each.
_MOST_CLASS_ROWS = 4000
# Past this size a larger sample, which steadies the choices made on it, adds little to the time.
LARGE_CELLS = 2**25
_LARGE_SAMPLE_ROWS = 20_000
# Distances that differ only in this many last bits are tied: rounding could order them either way.
_ROUGH_BITS = 20
# Cells this large stand for gaps, and their sum could overflow.
_FILL_VALUE = 1e290


def chunks(n_rows: int, n_features: int, n_classes: int = 0) -> list[slice]:
    """Runs of rows that fit the processor's cache, with a score for each class.

    Wide data stay in one run.
    """
    size = max(_CHUNK_CELLS // (n_features + n_classes), 4 * n_features)
    return [slice(start, start + size) for start in range(0, n_rows, size)]


def is_large(counts: Codes, n_features: int) -> bool:
    """Whether rows take more than 256 MiB."""
    return int(counts.sum()) * n_features > LARGE_CELLS


def quotas(counts: Codes, n_features: int, size: int = _SAMPLE_ROWS) -> Codes:
    """How many rows of each class a sample takes: in proportion, but enough of a rare class."""
    if counts.sum() <= 2 * _ROWS_PER_COLUMN * n_features:
        return counts  # A last pass would cost more than so large a sample saves.
    size = max(
        size, _ROWS_PER_COLUMN * n_features, _LARGE_SAMPLE_ROWS * is_large(counts, n_features)
    )
    shares = np.ceil(counts * (size / counts.sum())).astype(np.intp)
    enough = min(max(_MOST_CLASS_ROWS // len(counts), 10), _ROWS_PER_CLASS)
    return np.minimum(counts, np.maximum(shares, enough))


def choose_rows(
    X: Array, codes: Codes, wanted: Codes, repeats: Array | None = None, n_jobs: int | None = None
) -> Codes:
    """Rank rows by their distance from the column means, and take each class's at even steps.

    The result is in that order, so it is the same however the rows were arranged. A row that
    stands for several `repeats` may be taken as many times.
    """
    keys = _row_keys(X, np.ones(len(X)) if repeats is None else repeats, n_jobs)

    def ranked(own: Codes) -> Codes:
        """Nearest first. Different rows can be equally far out, and then a hash decides."""
        own = own[keys.take(own).argsort()]
        ordered = keys.take(own)
        (ties,) = (ordered[1:] == ordered[:-1]).nonzero()
        if len(ties):
            tied = np.zeros(len(own), bool)
            tied[ties] = tied[ties + 1] = True
            own[tied] = own[tied][
                np.lexsort([codes[own[tied]], digests(X[own[tied]]), ordered[tied]])
            ]
        return own

    if repeats is None and wanted.sum() == len(X):
        return ranked(np.arange(len(X)))
    # With few classes, each thread finds its own rows sooner than one sort finds them all.
    rows = members(codes, len(wanted)) if len(wanted) > _FEW_CLASSES else None

    def at_even_steps(code: int) -> Codes:
        own = ranked(rows[code] if rows else np.flatnonzero(codes == code))
        steps = (2 * np.arange(wanted[code]) + 1) / (2 * max(wanted[code], 1))
        if repeats is None:
            return own[(steps * len(own)).astype(np.intp)]
        ends = np.cumsum(repeats[own])
        return own[ends.searchsorted(steps * ends[-1], side="right")]

    return ranked(np.concatenate(list(thread_map(at_even_steps, range(len(wanted)), n_jobs))))


def _row_keys(X: Array, weights: Array, n_jobs: int | None) -> Array:
    """Each row's distance from the column means, whatever the order of the rows."""
    parts = chunks(*X.shape)

    def summarise(part: slice) -> Array:
        summary = np.zeros((4, X.shape[1]))
        summary[0], summary[1] = np.inf, -np.inf
        _extend(frozen(X[part]), frozen(weights[part]), *summary)
        return summary

    low, high, total, seen = np.array(list(thread_map(summarise, parts, n_jobs))).swapaxes(0, 1)
    low, high = low.min(axis=0), high.max(axis=0)
    with np.errstate(all="ignore"):
        # The mean is rounded, since the last bits of a sum depend on the order of its terms.
        place = (total.sum(axis=0) / seen.sum(axis=0) - low) / (high - low)
        mean, inverse_range = low + (high - low) * place.round(6), 1 / (high - low)

    def keys(part: slice) -> Array:
        bits = _distances(frozen(X[part]), mean, inverse_range).view(np.uint64)
        return (bits >> _ROUGH_BITS << _ROUGH_BITS).view(np.float64)

    return np.concatenate(list(thread_map(keys, parts, n_jobs)))


@jit
def _extend(X: Array, weights: Array, low: Array, high: Array, total: Array, seen: Array) -> None:
    for i in range(X.shape[0]):
        row, weight = X[i], weights[i]
        for j in range(X.shape[1]):
            value = row[j] if abs(row[j]) < _FILL_VALUE else np.nan
            low[j] = value if value < low[j] else low[j]
            high[j] = value if value > high[j] else high[j]
            total[j] += weight * value if value == value else 0.0
            seen[j] += weight if value == value else 0.0


@jit
def _distances(X: Array, mean: Array, inverse_range: Array) -> Array:
    distances = np.empty(X.shape[0])
    for i in range(X.shape[0]):
        total = np.pi  # No round number, so that whole-number data don't sit where bits are cut.
        for j in range(X.shape[1]):
            term = abs(X[i, j] - mean[j]) * inverse_range[j]
            total += term if term <= 2 else 0.0
        distances[i] = total
    return distances
