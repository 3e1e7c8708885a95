"""The published methods: each is fitted as it stands, and its rows are then left out in turn."""

import numpy as np

from robustda._types import Array, Codes
from robustda.core.copies import digests
from robustda.core.moments import Estimate, Residuals
from robustda.core.rows import Rows
from robustda.discriminant.base import Fitted
from robustda.discriminant.calibration import LeftOut
from robustda.discriminant.model_average import scored_rows
from robustda.discriminant.rule import LinearRule, Rule
from robustda.outliers.screen import Screen


def linear_fit(estimate: Estimate, rows: Rows) -> Fitted:
    """The linear rule of a pooled estimate.

    A row is left out as if the estimate were the mean and covariance of its nearest rows.
    """
    rule = LinearRule(estimate.centres, estimate.scatter, rows.shares)
    sample = rows.sample.distinct
    scored = scored_rows(sample)
    codes, own = sample.codes[scored], (np.arange(len(scored)), sample.codes[scored])
    residuals = Residuals.about(sample.X[scored], codes, estimate.centres, estimate.scatter)
    white = estimate.scatter.whiten(residuals.values)
    distances, products = np.vecdot(white, white) + 1e-12, white @ estimate.white_centres.T
    # A row's pull on the estimate is that of all its copies.
    pulls = sample.weights[scored] * (rows.totals / rows.distinct_counts)[codes]
    pulls *= estimate.likely_weights(distances, rows.totals.sum())
    growth = estimate.left_out_growth(distances, codes, pulls)
    # The scatter loses variance along the row's residual, so offsets that way count for more.
    stretch = np.maximum(growth / estimate.inflation(codes, pulls) ** 2 - 1, 0) / distances
    further = stretch[:, None] * ((distances + products[own])[:, None] - products) ** 2
    further[own] = (growth - 1) * distances
    left_out = leave_out(rule, rows, scored, -further / 2)
    screen, unlike = Screen.calibrate([estimate], rows)
    outliers = screen.flags(sample.X, sample.codes, unlike)
    return Fitted(rule, screen, estimate.notes, left_out=left_out, outliers=outliers)


def leave_out(rule: Rule, rows: Rows, scored: Codes, changes: Array) -> LeftOut:
    """Some of the distinct sample's rows, given how leaving each out changes its likelihoods."""
    sample = rows.sample.distinct
    X, codes = sample.X[scored], sample.codes[scored]
    log_likelihoods = rule.log_likelihoods(X) + changes
    return LeftOut(scored, digests(X), codes, sample.weights[scored], log_likelihoods)
