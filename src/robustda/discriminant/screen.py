"""Which rows are unlike every class."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from robustda._types import Array, Codes, Mask
from robustda.covariance.cutoffs import LEVEL, class_cutoffs
from robustda.covariance.moments import Estimate, Residuals
from robustda.covariance.rows import Rows
from robustda.covariance.scatter import Scatter


@dataclass(frozen=True, eq=False)
class Screen:
    """Centres, a scatter for all classes or one for each, and two squared distances for each class:
    the median of its rows, and the cutoff.

    The scatters are the rule's, widened in heavily tied columns.
    """

    centres: Array
    scatters: tuple[Scatter, ...]
    medians: Array
    cutoffs: Array

    @classmethod
    def calibrate(cls, estimates: Sequence[Estimate], rows: Rows) -> Screen:
        """Set the cutoffs by the distances that the training rows would have had as new rows.

        `estimates` has one pooled estimate, or one for each class.
        """
        sample, counts = rows.sample, rows.counts
        centres = np.vstack([estimate.centres for estimate in estimates])
        scatters = tuple(estimate.scatter.widened(sample.slack) for estimate in estimates)
        uncalibrated = cls(centres, scatters, np.empty(0), np.empty(0))
        distances = uncalibrated.own_distances(sample.X, sample.codes)
        for k, estimate in enumerate(estimates):
            own = sample.codes == k if len(estimates) > 1 else slice(None)
            if estimate.optimism is not None:
                distances[own] += estimate.optimism
                continue
            count = counts[k] if len(estimates) > 1 else counts.sum()
            fitted = estimate.likely_weights(distances[own], count)
            distances[own] = estimate.held_out(distances[own], sample.codes[own] - k, fitted)
        return cls(centres, scatters, *class_cutoffs(distances, sample.codes, estimates, LEVEL))

    def scatter_of(self, code: int) -> Scatter:
        """The scatter that a class's distances use."""
        return self.scatters[code if len(self.scatters) > 1 else 0]

    def distances(self, X: Array) -> Array:
        """Squared distances from every class, (n, K)."""
        codes = range(len(self.centres))
        return np.column_stack([self._from_class(X, code) for code in codes])

    def own_distances(self, X: Array, codes: Codes) -> Array:
        """Each row's squared distance from the class given for it."""
        if len(self.scatters) == 1:
            return Residuals.about(X, codes, self.centres, self.scatters[0]).distances()
        distances = np.empty(len(X))
        for code in range(len(self.centres)):
            own = codes == code
            distances[own] = self._from_class(X.compress(own, axis=0), code)
        return distances

    def flags(self, X: Array, likely: Codes) -> Mask:
        """Whether each row is beyond every class's cutoff. The `likely` class is tried first."""
        flags = self.own_distances(X, likely) > self.cutoffs[likely]
        if flags.any():
            flags[flags] = np.all(self.distances(X.compress(flags, axis=0)) > self.cutoffs, axis=1)
        return flags

    def _from_class(self, X: Array, code: int) -> Array:
        codes = np.full(len(X), code, np.intp)
        return Residuals.about(X, codes, self.centres, self.scatter_of(code)).distances()
