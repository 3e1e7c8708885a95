"""A model of wrong labels: a share of them was changed to another class at random."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from robustda._types import Array, Codes
from robustda.discriminant.model_average import cooled, normalised

_RATES = np.array([0.001, 0.02, 0.05, 0.1, 0.15, 0.2, 0.27, 0.35])
# Temperatures from 16 down, in two interleaved series of halvings.
_HOTTEST, _HALVINGS = (16.0, 16 / 2**0.5), 8
_LOG_TEMPERATURES = np.log(np.outer(_HOTTEST, 0.5 ** np.arange(_HALVINGS))).ravel()
# The log temperature's prior is normal about 0, with a precision for each side. Wrong labels blur
# the fit, so the more there are, the more plausible is a temperature under 1.
_PRECISION_BELOW, _PRECISION_ABOVE = 12 / (1 + 150 * _RATES), 4
_PRECISIONS = np.where(_LOG_TEMPERATURES[:, None] < 0, _PRECISION_BELOW, _PRECISION_ABOVE)
_LOG_PRIOR = -_PRECISIONS * _LOG_TEMPERATURES[:, None] ** 2 / 2


@dataclass(frozen=True, eq=False)
class LabelNoise:
    """The share of labels that are wrong, and the temperature and shares of the true classes.

    Log-likelihoods have the shape (classes, rows) here.
    """

    rate: float
    temperature: float
    shares: Array

    @classmethod
    def fit(cls, log_likelihoods: Array, codes: Codes, shares: Array) -> LabelNoise:
        """Posterior means over a grid, with the shares given: quick enough to use inside a fit."""
        hottest = np.array(_HOTTEST)[:, None, None]
        rights = cooled(log_likelihoods, codes, shares, hottest, _HALVINGS)[0]
        posterior = normalised(_LOG_PRIOR + _log_likelihoods(np.concatenate(rights), len(shares)))
        temperature = np.exp(posterior.sum(axis=1) @ _LOG_TEMPERATURES)
        return cls(float(posterior.sum(axis=0) @ _RATES), float(temperature), shares)

    def joint(self, log_likelihoods: Array, codes: Codes) -> Array:
        """The chance, given a row's cells, that it has each true class and also its label."""
        scores = log_likelihoods / self.temperature + np.log(self.shares)[:, None]
        chances, own = softmax(scores, axis=0), (codes, np.arange(len(codes)))
        joint = chances * (self.rate / (len(self.shares) - 1))
        joint[own] = (1 - self.rate) * chances[own] + 1e-300
        return joint

    def label_probabilities(self, log_likelihoods: Array, codes: Codes) -> Array:
        """The chance that each row's label is right."""
        odds = log_likelihoods - log_likelihoods.max(axis=0)
        odds /= self.temperature
        np.exp(odds, out=odds)
        own = odds[codes, np.arange(len(codes))] * self.shares[codes] / (self.shares @ odds)
        right = (1 - self.rate) * own + 1e-300
        return right / (right + np.maximum(1 - own, 0) * (self.rate / (len(self.shares) - 1)))


def _log_likelihoods(rights: Array, n_classes: int) -> Array:
    """Of the labels at each temperature and rate, given their posteriors (temperatures, rows)."""
    strays = _RATES / (n_classes - 1)
    chances = rights.T[:, None] * (1 - _RATES - strays)[:, None]
    chances += strays[:, None]
    # Logarithms are dear, and a product of 16 chances cannot underflow.
    whole = len(chances) // 16 * 16
    products = chances[:whole].reshape(16, -1, *chances.shape[1:]).prod(axis=0)
    return (np.log(products).sum(axis=0) + np.log(chances[whole:].prod(axis=0))).T
