"""What left-out rows say about rival fits, about temperature, and about wrong labels.

Deviances have shape (..., classes, rows). In the noise model, a share `flip_rate` of the labels
was changed to another class at random.
"""

from functools import cache

import numpy as np

from robustda._jit import jit
from robustda._types import Array, Codes

# Halving a temperature squares the likelihoods, so each ladder costs one exponential.
_HOTTEST_SCORING, _SCORING_RUNGS = 2.4, 3
_HOTTEST = 16 * 2.0 ** (-np.arange(3) / 3)
_RUNGS = 8
# Many rows pin a temperature down more finely than that, so parabolas fill in between the rungs.
_PLACES = np.linspace(0, len(_HOTTEST) * _RUNGS - 1, 185)
_LOG_TEMPERATURES = np.log(_HOTTEST[0]) - _PLACES * np.log(2) / len(_HOTTEST)
_FLIP_RATES = np.array([0, 0.001, 0.02, 0.05, 0.1, 0.15, 0.2, 0.27, 0.35])
# A temperature should be near 1, and under 1 only if wrong labels have blurred the fit.
_LOG_PRIOR = -(_LOG_TEMPERATURES**2) * np.where(
    _LOG_TEMPERATURES < 0, 6 / (1 + 150 * _FLIP_RATES[:, None]), 2
)
# A rival that is one standard error worse than the best gets exp(-3) of its weight.
_DECISIVENESS = 3.0


def posteriors(deviances: Array, temperature: float, priors: Array) -> Array:
    """Each class's probability, for each row."""
    odds = np.exp((deviances - deviances.min(axis=0)) * (-0.5 / temperature)) * priors[:, None]
    return odds / odds.sum(axis=0)


def losses(
    deviances: Array, codes: Codes, priors: Array, stakes: Array, flip_rate: float = 0.0
) -> Array:
    """Each row's Brier score, times its stake, under each fit at its best temperature.

    Unlike log loss it is bounded, so a few rows cannot decide the matter.
    """
    fits, _, n = deviances.shape
    rights, squares = np.empty((2, fits, _SCORING_RUNGS, n))
    for fit in range(fits):
        _ladder(deviances[fit], codes, priors, _HOTTEST_SCORING, rights[fit], squares[fit])
    stray = flip_rate / (len(priors) - 1)
    kept = 1 - flip_rate - stray
    scores = (kept * squares - 2 * rights) * (kept * stakes)  # up to a constant
    return scores[np.arange(fits), scores.sum(axis=2).argmin(axis=1)]


def support(row_losses: Array, log_prior: Array) -> Array:
    """Weights for rival fits from their losses (fits, rows): the nearer the best, the more."""
    totals = row_losses.sum(axis=1)
    differences = row_losses - row_losses[totals.argmin()]
    errors = np.sort(np.sqrt(np.einsum("fn,fn->f", differences, differences)))
    noise = errors[len(errors) // 2] + 1e-3
    return _normalised(log_prior - _DECISIVENESS * (totals - totals.min()) / noise)


def credence(right: Array, flip_rate: float, n_classes: int) -> Array:
    """The chance that a label is true, if its class has posterior `right` from the cells alone."""
    true, flipped = (1 - flip_rate) * right, flip_rate / (n_classes - 1) * (1 - right)
    return true / (true + flipped)


def calibrate(deviances: Array, codes: Codes, priors: Array) -> tuple[float, float, float]:
    """Posterior means: the temperature if every label is true; and it and the flip rate if not."""
    deviances = np.ascontiguousarray(deviances)
    rights, squares = np.empty((2, len(_HOTTEST), _RUNGS, len(codes)))
    for ladder, hottest in enumerate(_HOTTEST):
        _ladder(deviances, codes, priors, hottest, rights[ladder], squares[ladder])
    strays = _FLIP_RATES / (len(priors) - 1) + 1e-15
    rights = np.concatenate(rights.swapaxes(0, 1))
    scores = np.zeros((len(rights), len(strays)))
    _add_log_likelihoods(rights, 1 - _FLIP_RATES - strays, strays, scores)
    scores = scores.T @ _parabolas() + _LOG_PRIOR
    trusting, noisy = _normalised(scores[0]), _normalised(scores[1:])
    return (
        float(np.exp(trusting @ _LOG_TEMPERATURES)),
        float(np.exp(noisy.sum(axis=0) @ _LOG_TEMPERATURES)),
        float(noisy.sum(axis=1) @ _FLIP_RATES[1:]),
    )


@cache
def _parabolas() -> Array:
    """The matrix that interpolates values on the rungs to `_PLACES`."""
    rungs = np.arange(_PLACES[-1] + 1)[:, None]
    nearest = np.clip(_PLACES.round(), 1, _PLACES[-1] - 1)
    side, offset = rungs - nearest, _PLACES - nearest
    return (side == 0) * (1 - offset**2) + (np.abs(side) == 1) * offset * (offset + side) / 2


def _normalised(log_weights: Array) -> Array:
    weights = np.exp(log_weights - log_weights.max())
    return weights / weights.sum()


@jit
def _ladder(
    deviances: Array, codes: Codes, priors: Array, hottest: float, rights: Array, squares: Array
) -> None:
    """At each halving of the temperature: the label's posterior, and the sum of squared ones."""
    likelihoods = np.empty(len(priors))
    for i in range(len(codes)):
        least = np.inf
        for k in range(len(priors)):
            least = deviances[k, i] if deviances[k, i] < least else least
        for k in range(len(priors)):
            excess = deviances[k, i] - least
            likelihoods[k] = np.exp(-0.5 / hottest * excess) if excess > 0 else 1.0
        for rung in range(len(rights)):
            right, total, square = likelihoods[codes[i]] * priors[codes[i]], 0.0, 0.0
            for k in range(len(priors)):
                value = likelihoods[k]
                total += value * priors[k]
                square += (value * priors[k]) * (value * priors[k])
                likelihoods[k] = value * value if value > 1e-30 else 0.0
            rights[rung, i], squares[rung, i] = right / total, square / (total * total)


@jit
def _add_log_likelihoods(rights: Array, kept: Array, strays: Array, scores: Array) -> None:
    """Sum ``log(kept * right + stray)`` over the rows, taking one logarithm for 16 of them."""
    products = np.empty(len(kept))
    for t in range(len(rights)):
        for i in range(rights.shape[1]):
            for r in range(len(kept)):
                chance = kept[r] * rights[t, i] + strays[r]
                products[r] = products[r] * chance if i % 16 else chance
            if i % 16 == 15 or i == rights.shape[1] - 1:
                for r in range(len(kept)):
                    scores[t, r] += np.log(products[r])
