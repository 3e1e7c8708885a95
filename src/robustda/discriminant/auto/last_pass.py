"""One pass over all the rows, which treats them as the sample's were treated."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from robustda._types import Array, Codes
from robustda.core.moments import Estimate, Residuals
from robustda.core.rows import Rows
from robustda.covariance.auto.reweighting import filled_in, tame_residuals
from robustda.covariance.auto.trimming import TrimmedFit
from robustda.discriminant.auto.candidates import Candidate
from robustda.discriminant.auto.weighting import Weighting
from robustda.outliers.cells import Fences


def fit_all_rows(
    rows: Rows, trimmed: TrimmedFit, candidate: Candidate, weighting: Weighting
) -> list[Estimate]:
    """The unshrunk estimates."""
    family, per_weight = candidate.family, rows.distinct_counts / rows.totals
    parts = trimmed, candidate.fences, candidate.about, weighting, per_weight
    return family.estimates(rows.total(_Sums(*parts, family.moments, family.sample.is_wide)))


@dataclass(frozen=True, eq=False)
class _Sums:
    """A chunk's moments, in a form to send to workers. `per_weight` makes copies count once."""

    trimmed: TrimmedFit
    fences: Fences
    about: Estimate
    weighting: Weighting
    per_weight: Array
    moments: Callable[[Residuals, Array, bool], NDArray[np.object_]]
    wide: bool

    def __call__(self, X: Array, codes: Codes, weights: Array) -> NDArray[np.object_]:
        about, trimmed, trims = self.about, self.trimmed, self.weighting.trims
        distances = trimmed.measure(X, codes, trims and about is trimmed.estimate)
        if trims:
            residuals = tame_residuals(about, trimmed, distances, X, codes)
        else:
            residuals = filled_in(about, self.fences.blank(X), codes)
        labels = self.weighting.label_probabilities(residuals.cells, codes)
        weights = weights * self.weighting.weights(distances, labels) * self.per_weight[codes]
        return self.moments(residuals, weights, self.wide)
