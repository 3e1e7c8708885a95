"""Make posteriors as confident as left-out rows bear out, and right on average."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from robustda._types import Array, Codes, Mask
from robustda.core.sample import Sample
from robustda.discriminant.logistic import Prior, fit_logistic
from robustda.discriminant.rule import tapered
from robustda.univariate import ranks

# The prior standard deviations of 1 / temperature about 1, and of the constants.
_SLOPE_DEVIATION, _CONSTANT_DEVIATION = 0.5, 0.5
# Where the cells tell nothing, log-likelihoods are divided by this, and the priors decide.
HOTTEST = 1e4
# One row cannot pull harder on the temperature than a log-likelihood ratio of this size does.
_LARGEST_RATIO = 1e4
# The log-likelihood that chance may gain over a guess.
CHANCE_GAIN = 2.0
_ROWS_PER_CONSTANT = 5  # with fewer rows a class, only the temperature is fitted
# Errors that calibration adds are clear beyond so many standard errors and this share of rows.
_STANDARD_ERRORS, _ADDED_ERRORS = 0.5, 0.015
_SOFTENINGS = np.geomspace(1, 1e-3, 19)
# The log loss, for each row, that may be risked on rows unlike their class being faults.
_HEDGE = 0.1
# A posterior under exp(-35) is lost in rounding, and is no worse for being smaller still.
_LARGEST_LOSS = 35.0
_TAPERS = 8.0, 2.0, 0.5
_PRIOR = Prior(
    np.ones(1), np.eye(1) / _SLOPE_DEVIATION**2, 1 / HOTTEST, np.inf, _CONSTANT_DEVIATION**-2
)


class Calibration(NamedTuple):
    """Calibrated log-likelihoods are ``log-likelihood / temperature + constants``."""

    temperature: float = 1.0
    constants: Array | float = 0.0


class LeftOut(NamedTuple):
    """Training rows' log-likelihoods (n, K) under fits that left them out. It is never saved.

    `positions` are in the distinct sample. `digests` (see `core.copies`) recognise the rows later.
    """

    positions: Codes
    digests: NDArray[np.uint64]
    codes: Codes
    weights: Array
    log_likelihoods: Array
    linear: Array | None = None  # the same, under the linear rule within a flexible one


def calibrate(
    log_likelihoods: Array,
    codes: Codes,
    weights: Array,
    shares: Array | None = None,
    keep_boundary: bool = False,
) -> Calibration:
    """Fit the temperature and the constants to left-out rows, by penalised log loss.

    The rows' own weighted shares stand in for the priors, so the result suits any priors.

    A few confident errors call for a high temperature, at which the large classes win more rows.
    If that clearly adds errors, or with `keep_boundary`, the scores are instead all softened alike.
    That moves no boundary under the training `shares`, which are by default those in `codes`.
    """
    shares = np.bincount(codes) / len(codes) if shares is None else shares
    seen, ratios, codes, weights, log_shares = _weighted_rows(log_likelihoods, codes, weights)
    constants = np.zeros(log_likelihoods.shape[1])
    if len(seen) < 2:
        return Calibration(1.0, constants)
    # Left-out rows support some constants, and some signal, by chance. That much is discounted.
    slope, shifts, loss = _logistic(ratios, log_shares, codes, weights, shifted=False)
    if len(codes) >= _ROWS_PER_CONSTANT * len(seen):
        steeper, shifts, least = _logistic(ratios, log_shares, codes, weights, start=slope)
        trust = trust_in(loss - least, len(seen) - 1)
        slope, shifts, loss = (
            slope + trust * (steeper - slope),
            trust * shifts,
            loss + trust * (least - loss),
        )
    trust = trust_in(-weights @ log_shares[codes, 0] - loss, CHANCE_GAIN)
    slope, shifts = max(trust * slope, 1 / HOTTEST), trust * shifts

    wrong = (slope * ratios + shifts + log_shares).argmax(axis=0) != codes
    added = weights * (1.0 * wrong - ((ratios + log_shares).argmax(axis=0) != codes))
    clear = max(_STANDARD_ERRORS * np.sqrt(added @ added), _ADDED_ERRORS * weights.sum())
    if (keep_boundary or added.sum() > clear) and (
        factor := _softening(ratios + log_shares, log_shares[:, 0], codes, weights)
    ):
        slope, shifts = factor, (factor - 1) * np.log(shares[seen, None])
    constants[seen] = shifts[:, 0] - shifts.mean()
    return Calibration(1 / slope, constants)


def hedged(
    calibration: Calibration, log_likelihoods: Array, codes: Codes, weights: Array, shares: Array
) -> Calibration:
    """Softened, with no boundary moved, until these rows' log loss is near the least it can be.

    The rows include some that `calibrate` was spared. If they are real, new rows will be like them.
    """
    temperature, constants = calibration
    scores = (log_likelihoods / temperature + constants + np.log(shares)).T
    guess = float(weights @ (shares @ shares - 2 * shares[codes]))
    losses = [_losses(scores, codes, weights)]
    while len(losses) < len(_SOFTENINGS) and losses[-1] is min(losses):
        losses.append(_losses(_SOFTENINGS[len(losses)] * scores, codes, weights))
    log_losses, briers = np.array(losses).T
    log_losses[~_beats_guess(briers, guess) & (briers > briers[0])] = np.inf
    factor = _SOFTENINGS[np.argmax(log_losses <= log_losses.min() + _HEDGE * weights.sum())]
    return Calibration(temperature / factor, factor * constants + (factor - 1) * np.log(shares))


def choose_taper(log_likelihoods: Array, codes: Codes, weights: Array) -> float:
    """The `rule.tapered` scale that gives left-out rows the least log loss, once calibrated."""
    seen, ratios, codes, weights, log_shares = _weighted_rows(log_likelihoods, codes, weights)
    if len(seen) < 2 or ratios[codes, np.arange(len(codes))].min() > -max(_TAPERS):
        return np.inf
    shifted = len(codes) >= _ROWS_PER_CONSTANT * len(seen)
    best, least = np.inf, _logistic(ratios, log_shares, codes, weights, shifted)[2] - CHANCE_GAIN
    for scale in _TAPERS:
        loss = _logistic(tapered(ratios.T, scale).T, log_shares, codes, weights, shifted)[2]
        if loss > least + CHANCE_GAIN:
            break
        best, least = (scale, loss) if loss < least else (best, least)
    return best


def _softening(scores: Array, log_shares: Array, codes: Codes, weights: Array) -> float:
    """The factor on the scores with the least Brier score, which a few rows cannot dominate.

    Its log loss must still be at least halfway from a guess's to the best. It is 0 if the scores
    beat a guess by no more than chance would.
    """
    log_losses, briers = np.array([_losses(x * scores, codes, weights) for x in _SOFTENINGS]).T
    guess = float(-weights @ log_shares[codes])
    brier_guess = float(-weights @ np.exp(log_shares[codes]))
    honest = _beats_guess(log_losses, guess) & _beats_guess(briers, brier_guess)
    factor = _SOFTENINGS[np.where(honest | ~honest.any(), briers, np.inf).round(6).argmin()]
    # Near a guess, a Brier score and a log loss change by about as much.
    return float(factor * trust_in(brier_guess - briers.min(), CHANCE_GAIN))


def _beats_guess(losses: Array, guess: float) -> Mask:
    """Whether each loss is at least halfway from a guess's to the best.

    Softening ends in equal chances for all, which beside a large class are far worse than a guess.
    """
    return losses <= max((losses.min() + guess) / 2, losses.min())


def _losses(scores: Array, codes: Codes, weights: Array) -> tuple[float, float]:
    """The log loss of scores (K, n), and their Brier score less the rows' weight."""
    deficits, own = scores - scores.max(axis=0), (codes, np.arange(len(codes)))
    odds = np.exp(deficits)
    totals = odds.sum(axis=0)
    briers = np.einsum("kn,kn->n", odds, odds) / totals**2 - 2 * odds[own] / totals
    return weights @ np.minimum(np.log(totals) - deficits[own], _LARGEST_LOSS), weights @ briers


def dependence(sample: Sample, rows: Codes, log_likelihoods: Array) -> float:
    """How many of these left-out rows say as much as one new row would. Divide their weights by it.

    Each helped to fit the others' scores, which counts double once a fit has a column for each row.
    A group's rows also err together, as in a cluster sample.
    """
    n, p = sample.X.shape
    if sample.groups is None:
        return 1 + min(p / n, 1)
    codes, groups = sample.codes[rows], np.unique(sample.groups[rows], return_inverse=True)[1]
    margins = log_likelihoods[np.arange(len(rows)), codes] - log_likelihoods.mean(axis=1)
    errors = ranks(margins)
    errors -= (np.bincount(codes, errors) / np.maximum(np.bincount(codes), 1))[codes]
    sums = np.bincount(groups, errors)
    design_effect = max(float(sums @ sums / (errors @ errors + 1e-9)), 1)
    return float(design_effect * (1 + min(p * design_effect / n, 1)))


def trust_in(gain: float, chance: float) -> float:
    """From 0 for a gain in log-likelihood that chance could give, to 1 for one far above it."""
    return 1 - (chance / max(gain, chance)) ** 2


def _weighted_rows(
    log_likelihoods: Array, codes: Codes, weights: Array
) -> tuple[Codes, Array, Codes, Array, Array]:
    """The classes with weight, and their rows' log ratios (K, n), codes, weights and shares."""
    totals = np.bincount(codes, weights, log_likelihoods.shape[1])
    seen, kept = np.flatnonzero(totals), weights > 0
    ratios = np.ascontiguousarray(log_likelihoods[kept].T[seen])
    ratios = np.maximum(ratios - ratios.max(axis=0, initial=-np.inf), -_LARGEST_RATIO)
    log_shares = np.log(totals[seen] / totals.sum())[:, None]
    return seen, ratios, seen.searchsorted(codes[kept]), weights[kept], log_shares


def _logistic(
    ratios: Array,
    offsets: Array,
    codes: Codes,
    weights: Array,
    shifted: bool = True,
    start: float | None = None,
) -> tuple[float, Array, float]:
    """The slope and shifts of the scores ``slope * ratios + shifts + offsets``, and their loss."""
    ratios = ratios - ratios.max(axis=0)
    # The start is soft enough that the wrong answers have a moderate loss.
    start = start or 1 / max(-2 * weights @ ratios[codes, np.arange(len(codes))] / weights.sum(), 1)
    fit = fit_logistic(
        ratios[None], offsets[:, 0], codes, weights, _PRIOR, np.array([start]), shifted
    )
    return float(fit.slopes[0]), fit.constants[:, None], fit.loss
