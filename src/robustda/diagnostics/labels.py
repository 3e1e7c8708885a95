"""Which class each row truly has, given its cells and its label."""

from typing import Any

import numpy as np

from robustda._types import Array, Codes, Mask
from robustda.core.copies import digests
from robustda.core.sampling import chunks
from robustda.discriminant.wrong_labels import recognise


def true_classes(model: Any, X: Array, given: Codes, log_likelihoods: Array) -> tuple[Array, Mask]:
    """Posteriors (n, K) under the fitted rate of wrong labels, for rows that all have labels.

    A training row takes the log-likelihoods that it had when it was left out. Also returns which
    rows' labels were among those that the rate was fitted to.
    """
    noise, counted = model.label_noise_, np.zeros(len(X), bool)
    if noise.by_linear_rule:
        fences = model.rule_.linear_fences or model.fences_
        log_likelihoods = model.rule_.linear.log_likelihoods(fences.blank(X))
    log_likelihoods = log_likelihoods.copy()
    if (left_out := model.left_out_) is not None:
        found = recognise(digests(X), given, left_out.digests, left_out.codes)
        rows, found = np.flatnonzero(found >= 0), found[found >= 0]
        known = left_out.linear if noise.by_linear_rule else left_out.log_likelihoods
        log_likelihoods[rows] = known[found]
        counted[rows] = (left_out.codes[found] == given[rows]) & (left_out.weights[found] > 0)
    posteriors = np.empty(log_likelihoods.shape)
    for part in chunks(len(X), len(model.classes_)):
        arguments = log_likelihoods[part], given[part], counted[part]
        posteriors[part] = noise.true_classes(*arguments)
    return posteriors, counted
