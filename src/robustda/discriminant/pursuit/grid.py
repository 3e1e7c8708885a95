"""Hwang and Kim's (1994) own procedure: two columns, two classes and a grid of whole degrees."""

from collections.abc import Sequence

import numpy as np

from robustda._types import Array
from robustda.discriminant.pursuit.cutoffs import CUTOFFS, adaptive
from robustda.discriminant.pursuit.indices import INDICES
from robustda.discriminant.pursuit.projections import Projections

Rules = dict[tuple[str, str], tuple[Array, Array]]

_ANGLES = np.radians(np.arange(180))
DIRECTIONS = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])
_SCORES_AT_ONCE = 2**17


def _towards_second(scores: Projections, signs: Array) -> Array:
    return adaptive(scores, signs, np.where(signs > 0, scores.second[:, -1], scores.second[:, 0]))


_CUTOFFS = CUTOFFS | {"adaptive": _towards_second}


def grid_rules(first: Array, second: Array, methods: Sequence[tuple[str, str]]) -> Rules:
    """Fit each (index, cutoff) pair to many samples, with equal priors and the paper's rules.

    Those are: the first best angle wins; "fisher" and "chen" orient a direction by the means, and
    the others by the medians; and the adaptive cutoff breaks ties towards the second class.

    Parameters
    ----------
    first, second : ndarray of shape (n_samples, n₁, 2) and (n_samples, n₂, 2)
    methods : list of (index, cutoff)

    Returns
    -------
    dict
        For each method, `coef` (n_samples, 2) and `intercept` (n_samples,). A row x goes to the
        second class if ``coef @ x + intercept > 0``.
    """
    step = max(_SCORES_AT_ONCE // (len(DIRECTIONS) * (first.shape[1] + second.shape[1])), 1)
    rules: Rules = {m: (np.empty((len(first), 2)), np.empty(len(first))) for m in methods}
    for start in range(0, len(first), step):
        part = slice(start, start + step)
        x, y = ((DIRECTIONS @ X[part].mT).reshape(-1, X.shape[1]) for X in (first, second))
        scores = Projections.of(x, y)
        for (index, name), (coef, intercept) in rules.items():
            by_means = index in ("fisher", "chen")
            signs = np.copysign(1.0, scores.gap("mean")) if by_means else scores.signs
            values = INDICES[index](scores, _CUTOFFS[name], signs).reshape(-1, len(DIRECTIONS))
            angles = values.argmax(axis=1)
            best = angles + len(DIRECTIONS) * np.arange(len(angles))
            cutoffs = _CUTOFFS[name](Projections(x[best], y[best]), signs[best])
            coef[part] = signs[best, None] * DIRECTIONS[angles]
            intercept[part] = -signs[best] * cutoffs
    return rules
