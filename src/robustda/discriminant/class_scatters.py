"""A scatter for each class by a named method, shrunk towards the pooled one."""

import numpy as np

from robustda._types import Array
from robustda.core.classes import members
from robustda.core.moments import Estimate
from robustda.core.rows import Rows
from robustda.covariance import CovarianceEstimator
from robustda.discriminant.base import Fitted, Unscreened
from robustda.discriminant.families import Quadratic
from robustda.discriminant.model_average import brier_losses, model_weights, scored_rows
from robustda.discriminant.pooling import check_weights, method_name, pool
from robustda.discriminant.published import leave_out
from robustda.errors import InputError
from robustda.outliers.screen import Screen


def quadratic_fit(estimator: CovarianceEstimator, rows: Rows, share: float | None) -> Unscreened:
    """The rule of each class's estimate. By default left-out rows choose the pooled `share`."""
    check_weights(estimator, rows)
    sample = rows.sample.distinct
    own = rows.each_class(lambda _, part: _alone(estimator, part))
    pooled = None if all(own) else pool(estimator, rows)

    filled: Array = np.empty(sample.X.shape)
    weights = sample.weights.copy()
    if pooled:
        weights *= ~Screen.calibrate([pooled], rows)[1]
        filled = pooled.residuals(sample.X, sample.codes).filled()
    for k, part in enumerate(members(sample.codes, len(own))):
        if estimate := own[k]:
            residuals = estimate.residuals(sample.X[part], np.zeros_like(part))
            kept = estimate.likely_weights(residuals.distances(), rows.totals[k])
            filled[part], weights[part] = residuals.filled(), sample.weights[part] * kept

    family = Quadratic(sample, sample.start.residuals(filled, sample.codes), weights, share=share)
    plain = family.fit(weights) if pooled else []
    estimates = [estimate or plain[k] for k, estimate in enumerate(own)]
    # A row's pull on the estimates is that of all its copies.
    pulls = (
        weights * np.where([*map(bool, own)], rows.totals / rows.distinct_counts, 1)[sample.codes]
    )
    scored = scored_rows(sample, effort=3)  # There is only one path to score.
    left_out = family.left_out(estimates, pulls, family.positions, scored)
    losses = brier_losses(left_out, sample.codes[scored], family.shares, weights[scored])
    position = float(model_weights(losses, family.log_prior, family.least_noise) @ family.positions)

    notes = list(dict.fromkeys(note for estimate in estimates for note in estimate.notes))
    if small := own.count(None):
        notes.append(
            f"{small} of the {len(own)} classes had too few rows for {method_name(estimator)}. "
            "Each took the mean and covariance of its rows that the pooled fit finds ordinary."
        )
    shrunk = family.shrink(estimates, position)
    rule = family.rule(shrunk)
    notes.append(family.describe(shrunk, position))

    def finish(rows: Rows) -> Fitted:
        left_out = family.left_out(estimates, pulls, np.array([position]), scored)[0]
        changes = left_out.T - rule.log_likelihoods(filled[scored])
        record = leave_out(rule, rows, scored, changes)
        return Fitted(rule, Screen.calibrate(shrunk, rows)[0], notes, left_out=record)

    return Unscreened(rule, notes, finish)


def _alone(estimator: CovarianceEstimator, rows: Rows) -> Estimate | None:
    """The estimator's fit to one class, if the class is large enough for it."""
    if rows.counts[0] <= rows.n_features + 1:
        return None
    try:
        return estimator.estimate(rows)
    except InputError:
        return None
