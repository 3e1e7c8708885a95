"""What left-out rows say about rival fits, about temperature, and about wrong labels."""

import numpy as np

from robustda._types import Array, Codes

_TEMPERATURES = 2.0 ** (np.arange(-8, 11) / 2.5)
_FLIP_RATES = np.array([0.001, 0.02, 0.05, 0.1, 0.15, 0.2, 0.27, 0.35])
_SCORING_TEMPERATURES = np.array([0.6, 1.2, 2.4])
# A rival that is one standard error worse than the best gets exp(-3) of its weight.
_DECISIVENESS = 3.0


def posteriors(deviances: Array, temperature: Array | float, log_priors: Array) -> Array:
    """From deviances of shape (..., classes, rows)."""
    excess = deviances - deviances.min(axis=-2, keepdims=True)
    scores = excess * (-0.5 / temperature)
    odds = np.exp(np.maximum(scores, -200, out=scores), out=scores)
    odds *= np.exp(log_priors)[:, None]
    odds /= odds.sum(axis=-2, keepdims=True)
    return odds


def losses(
    deviances: Array, codes: Codes, log_priors: Array, stakes: Array, flip_rate: float = 0.0
) -> Array:
    """Each row's Brier score, times its stake, under each fit at its best temperature.

    Unlike log loss it is bounded, so a few rows cannot decide the matter.
    """
    chances = posteriors(deviances, _SCORING_TEMPERATURES[:, None, None, None], log_priors)
    if flip_rate:
        chances = label_chance(chances, flip_rate, len(log_priors))
    scores = np.einsum("tfkn,tfkn->tfn", chances, chances)
    scores += 1 - 2 * chances[..., codes, np.arange(len(codes))]
    scores *= stakes
    return scores[scores.sum(axis=2).argmin(axis=0), np.arange(len(deviances))]


def support(row_losses: Array, log_prior: Array) -> Array:
    """Weights for rival fits from their losses (fits, rows): the nearer the best, the more."""
    totals = row_losses.sum(axis=1)
    differences = row_losses - row_losses[totals.argmin()]
    noise = np.median(np.sqrt(np.einsum("fn,fn->f", differences, differences))) + 1e-3
    scores = log_prior - _DECISIVENESS * (totals - totals.min()) / noise
    weights = np.exp(scores - scores.max())
    return weights / weights.sum()


def label_chance(right: Array, flip_rate: Array | float, n_classes: int) -> Array:
    """The chance of seeing a label, if it is the true class with probability `right`."""
    stray = flip_rate / (n_classes - 1)
    return (1 - flip_rate - stray) * right + stray


def calibrate(
    deviances: Array, codes: Codes, log_priors: Array, flip_rates: Array = _FLIP_RATES
) -> tuple[float, float]:
    """The temperature and the share of wrong labels that explain the labels, as posterior means."""
    chances = posteriors(deviances, _TEMPERATURES[:, None, None], log_priors)
    right = chances[:, codes, np.arange(len(codes))]
    seen = label_chance(right, flip_rates[:, None, None], len(log_priors))
    # The temperature should be near 1, unless wrong labels have blurred the fit.
    firmness = 2 / (1 + 50 * np.outer(flip_rates, _TEMPERATURES < 1))
    scores = np.log(seen + 1e-15).sum(axis=2) - firmness * np.log(_TEMPERATURES) ** 2
    weights = np.exp(scores - scores.max())
    weights /= weights.sum()
    temperature = np.exp(weights.sum(axis=0) @ np.log(_TEMPERATURES))
    return float(temperature), float(weights.sum(axis=1) @ flip_rates)
