"""Weigh rival fits by how well they classify left-out rows.

Log-likelihoods have the shape (..., classes, rows) here.
"""

import numpy as np

from robustda._jit import frozen, jit
from robustda._types import Array, Codes
from robustda.core.sample import Sample

# Each fit is scored at the best of a few temperatures, each half the last.
_HOTTEST, _TEMPERATURES = 9.6, 5
# A rival that is one standard error worse than the best gets exp(-3) of its weight.
_DECISIVENESS = 3.0
# A standard error is at least this share of one row's loss, or trifles would outvote the prior.
LEAST_NOISE = 0.5
# Scoring takes time in proportion to rows times classes, so with many classes it takes fewer rows.
_MOST_SCORES, _MOST_ROWS, _FEWEST_ROWS = 30_000, 1500, 300


def scored_rows(sample: Sample, effort: int = 1) -> Codes:
    """The positions of the rows to score: all, unless there are many rows or classes."""
    n, wanted = len(sample.X), effort * min(_MOST_SCORES // len(sample.counts), _MOST_ROWS)
    wanted = max(wanted, _FEWEST_ROWS)
    return np.arange(n) if n <= wanted else (2 * np.arange(wanted) + 1) * n // (2 * wanted)


def rows_at(X: Array, positions: Codes) -> Array:
    """The rows at these rising positions. All of them need no copy."""
    return X if len(positions) == len(X) else X.take(positions, axis=0)


def brier_losses(
    log_likelihoods: Array, codes: Codes, shares: Array, weights: Array, flip_rate: float = 0.0
) -> Array:
    """Each row's weighted Brier score under each fit, at that fit's best temperature.

    Unlike log loss it is bounded, so a few rows cannot decide the matter. The posteriors are those
    of labels of which a share `flip_rate` was changed at random.
    """
    rights, squares = cooled(log_likelihoods, codes, shares, _HOTTEST, _TEMPERATURES)
    kept = 1 - flip_rate * len(shares) / (len(shares) - 1)
    scores = (kept * squares - 2 * rights + 1) * (kept * weights)  # with flips, up to a constant
    return scores[np.arange(len(scores)), scores.sum(axis=2).argmin(axis=1)]


def model_weights(losses: Array, log_prior: Array, least_noise: float = LEAST_NOISE) -> Array:
    """Weights for rival fits from their losses (fits, rows): the nearer the best, the more."""
    totals = losses.sum(axis=1)
    differences = losses - losses[totals.argmin()]
    errors = np.sort(np.sqrt(np.einsum("fn,fn->f", differences, differences)))
    noise = max(errors[len(errors) // 2], least_noise)
    return normalised(log_prior - _DECISIVENESS * (totals - totals.min()) / noise)


def normalised(log_weights: Array) -> Array:
    """Weights that add up to 1."""
    weights = np.exp(log_weights - log_weights.max())
    return weights / weights.sum()


def cooled(
    log_likelihoods: Array, codes: Codes, shares: Array, hottest: float | Array, count: int
) -> tuple[Array, Array]:
    """At `count` temperatures, each half the last: the label's posterior, and the sum of squares.

    Both have the shape (fits, temperatures, rows). Halving a temperature squares the likelihoods,
    so they all cost one exponential.
    """
    deficits = log_likelihoods - np.fmax.reduce(log_likelihoods, axis=-2, keepdims=True)
    likelihoods = np.divide(deficits, hottest, order="C")
    np.exp(likelihoods, out=likelihoods)
    rights, totals, squares = np.zeros((3, len(likelihoods), count, len(codes)))
    _add_up(likelihoods, frozen(codes), shares, rights, totals, squares)
    return rights / totals, squares / (totals * totals)


@jit
def _add_up(
    likelihoods: Array, codes: Codes, shares: Array, rights: Array, totals: Array, squares: Array
) -> None:
    for fit in range(len(likelihoods)):
        for k in range(len(shares)):
            line, share = likelihoods[fit, k], shares[k]
            for step in range(rights.shape[1]):
                right, total, square = rights[fit, step], totals[fit, step], squares[fit, step]
                for i in range(len(line)):
                    value = line[i] if line[i] < 1 else 1.0  # NaN, from infinite ties, too
                    right[i] += value * share * (codes[i] == k)
                    total[i] += value * share
                    square[i] += (value * share) * (value * share)
                    line[i] = value * value if value > 1e-30 else 0.0
