"""Stacking: weigh the members so that together they best predict left-out rows."""

import numpy as np

from robustda._types import Array, Codes
from robustda.discriminant.calibration import HOTTEST, Calibration, trust_in
from robustda.discriminant.logistic import Logistic, Prior, fit_logistic

# Precisions of the priors: of the weights about their mean, and of the classes' constants about 0.
_WEIGHT_PRECISION, _CONSTANT_PRECISION = 5.0, 5.0
_LARGEST_WEIGHT = 4.0
# No member rules a class out by more than this, so a few hopeless rows cannot soften every answer.
_LARGEST_RATIO = 15.0
# The log-likelihood that chance may gain over a guess.
_CHANCE_GAIN = 1.0


def stack(
    log_likelihoods: Array, codes: Codes, weights: Array, frugal: bool = False
) -> tuple[Array, Calibration]:
    """Non-negative weights for the members' left-out log-likelihoods, of shape (members, K, n).

    They minimise the log loss of the weighted sum, with a constant for each class. The
    calibration holds those constants, and discounts as much of the gain as chance could explain.
    If `frugal`, the last member stands alone unless the others lower the loss: the pull towards
    equal weights gives even useless members a little.
    """
    ratios = np.maximum(log_likelihoods - log_likelihoods.max(axis=1)[:, None], -_LARGEST_RATIO)
    log_shares = np.log(np.bincount(codes, weights, ratios.shape[1]) / weights.sum() + 1e-9)
    fit = _pool(ratios, log_shares, codes, weights)
    if frugal:
        alone = _pool(ratios[-1:], log_shares, codes, weights)
        if alone.loss <= fit.loss:
            fit = alone._replace(slopes=np.r_[np.zeros(len(ratios) - 1), alone.slopes])
    gain = -weights @ log_shares[codes] - fit.loss - fit.penalty
    trust = max(trust_in(gain, _CHANCE_GAIN), 1 / HOTTEST)
    return fit.slopes, Calibration(1 / trust, trust * fit.constants)


def _pool(ratios: Array, log_shares: Array, codes: Codes, weights: Array) -> Logistic:
    members = len(ratios)
    equal = np.full(members, 1 / members)
    # Only the weights' differences are penalised. The last term keeps useless scores solvable.
    precision = _WEIGHT_PRECISION * (np.eye(members) - equal) + 1e-6 * np.eye(members)
    prior = Prior(equal, precision, 0.0, _LARGEST_WEIGHT, _CONSTANT_PRECISION)
    return fit_logistic(ratios, log_shares, codes, weights, prior, equal)
