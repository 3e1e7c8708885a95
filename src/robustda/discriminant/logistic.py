"""Multinomial logistic regression on a few sets of scores, each with one slope for all classes."""

from typing import NamedTuple

import numpy as np

from robustda._types import Array, Codes

_MOST_STEPS = 50
# Newton's method stops after a step that gains about half this much log-likelihood.
_LEAST_GAIN = 1e-3


class Prior(NamedTuple):
    """Normal priors: of the slopes, between `low` and `high`, and of the constants about 0."""

    mean: Array
    precision: Array
    low: float
    high: float
    constant_precision: float


class Logistic(NamedTuple):
    """The fit, with its weighted log loss and the prior's `penalty` on it."""

    slopes: Array
    constants: Array
    loss: float
    penalty: float


def fit_logistic(
    ratios: Array,
    offsets: Array,
    codes: Codes,
    weights: Array,
    prior: Prior,
    start: Array,
    shifted: bool = True,
) -> Logistic:
    """Newton's method for the scores ``slopes @ ratios + constants + offsets``.

    `ratios` are (M, K, n) and `offsets` (K,). Unless `shifted`, the constants stay 0.
    """
    m, n_classes, n = ratios.shape
    flat, own = ratios.reshape(m, -1), codes * n + np.arange(n)
    totals, own_ratios = np.bincount(codes, weights, n_classes), flat[:, own] @ weights

    def evaluate(slopes: Array, constants: Array) -> tuple[Logistic, Array]:
        scores = np.dot(slopes, flat).reshape(n_classes, n) + (constants + offsets)[:, None]
        scores -= scores.max(axis=0)
        odds = np.exp(scores)
        sums, moved = odds.sum(axis=0), slopes - prior.mean
        loss = weights @ (np.log(sums) - scores.take(own))
        penalty = moved @ prior.precision @ moved + prior.constant_precision * constants @ constants
        return Logistic(slopes, constants, float(loss), float(penalty) / 2), odds / sums

    fit, chances = evaluate(start, np.zeros(n_classes))
    for _ in range(_MOST_STEPS):
        weighted, means = chances * weights, np.einsum("kn,mkn->mn", chances, ratios)
        deviations = ratios - means[:, None]
        pulls = weighted * deviations
        gradient = prior.precision @ (fit.slopes - prior.mean) + means @ weights - own_ratios
        curvature = prior.precision + pulls.reshape(m, -1) @ deviations.reshape(m, -1).T
        # The constants fall by `fixed`, and by `coupled` for each unit that a slope rises.
        gain, fixed, coupled = 0.0, np.zeros(n_classes), np.zeros((n_classes, m))
        if shifted:
            expected, cross = weighted.sum(axis=1), pulls.sum(axis=2)
            excess = prior.constant_precision * fit.constants + expected - totals
            hessian = np.diag(prior.constant_precision + expected) - weighted @ chances.T
            solved = np.linalg.solve(hessian, np.column_stack([excess, cross.T]))
            fixed, coupled = solved[:, 0], solved[:, 1:]
            gain, gradient = excess @ fixed, gradient - cross @ fixed
            curvature -= cross @ coupled
        rise = _bounded_step(gradient, curvature, prior.low - fit.slopes, prior.high - fit.slopes)
        fall, gain, length = fixed + coupled @ rise, gain - gradient @ rise, 1.0
        most = fit.loss + fit.penalty + 1e-9
        while True:
            trial, chances = evaluate(fit.slopes + length * rise, fit.constants - length * fall)
            if not (trial.loss + trial.penalty > most and length * gain > 1e-9):
                break
            length /= 2
        fit = trial
        if gain < _LEAST_GAIN:
            break
    return fit


def _bounded_step(gradient: Array, curvature: Array, low: Array, high: Array) -> Array:
    """Go towards a quadratic's minimum. A slope that meets its bound stays, and the rest go on."""
    if len(gradient) == 1:
        return np.minimum(np.maximum(-gradient / curvature[0], low), high)
    step, free = np.zeros(len(gradient)), np.where(gradient > 0, low < 0, high > 0)
    while len(at := np.flatnonzero(free)):
        direction = -np.linalg.solve(curvature[at][:, at], (gradient + curvature @ step)[at])
        ends = np.where(direction < 0, low[at], high[at])
        reach = np.abs(ends - step[at]) / (np.abs(direction) + 1e-300)
        first = reach.argmin()
        step[at] += min(reach[first], 1) * direction
        if reach[first] >= 1:
            break
        step[at[first]], free[at[first]] = ends[first], False
    return step
