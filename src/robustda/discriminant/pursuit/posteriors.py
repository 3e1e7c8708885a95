"""How far to trust the pursuit's log-likelihoods, without repeating the search on folds."""

import numpy as np
import scipy
from scipy.special import log_softmax

from robustda._types import Array, Codes
from robustda.discriminant.calibration import SLOPE_DEVIATION, LeftOut
from robustda.discriminant.pursuit.rule import PursuitRule
from robustda.outliers.cells import Fences

_LOG_TEMPERATURES = -3.0, 10.0


def as_if_left_out(rule: PursuitRule, start: LeftOut, X: Array, fences: Fences | None) -> LeftOut:
    """The rule's log-likelihoods for training rows as new rows, from those of its start.

    Each pair's ratio is a multiple of the start's, from which a row can be left out exactly, plus a
    part that is the same at both centres, and so flatters neither class. X holds `start`'s rows.
    """
    seen = fences.blank(X) if fences else X
    shifts = start.log_likelihoods - rule.start.log_likelihoods(seen)
    return start._replace(log_likelihoods=rule.log_likelihoods(seen, shifts))


def temperature_alone(
    log_likelihoods: Array, codes: Codes, weights: Array, constants: Array
) -> float:
    """The temperature with the least penalised log loss, if the constants may not move."""
    offsets = constants + np.log(np.bincount(codes, weights, len(constants)) + 1e-300)

    def loss(log_temperature: float) -> float:
        slope = np.exp(-log_temperature)
        logs = log_softmax(slope * log_likelihoods + offsets, axis=1)[np.arange(len(codes)), codes]
        return ((slope - 1) / SLOPE_DEVIATION) ** 2 / 2 - weights @ logs

    best = scipy.optimize.minimize_scalar(loss, bounds=_LOG_TEMPERATURES, options={"xatol": 1e-8})
    return float(np.exp(best.x))
