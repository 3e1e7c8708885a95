"""Outliers on the flexible rule's own scale, so that a long tail is not taken for one."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from robustda._types import Array
from robustda.core.moments import Estimate
from robustda.core.rows import ArrayRows
from robustda.core.sample import Sample
from robustda.discriminant.fda.scale import CommonScale, shrinkage
from robustda.outliers.cells import CELL_LIMIT, Fences
from robustda.outliers.screen import Screen


@dataclass(frozen=True, eq=False)
class ScaledScreen(Screen):
    """Its `fences` are in the features' units, and its `centres` and `scatters` on `scale`."""

    scale: CommonScale

    def scaled(self, X: Array) -> Array:
        """The common scale levels off, so a wild cell is put as far out as its fence says."""
        Z, rows = self.scale.apply(X), np.flatnonzero(self.fences.counts(X))
        if len(rows):
            (low, high), middle = self.fences.outer, np.median(self.scale.knots, axis=1)
            reach = np.abs(np.where(X[rows] > high, high, low) - middle)
            with np.errstate(all="ignore"):
                far = np.nan_to_num(CELL_LIMIT * ((X[rows] - middle) / reach))
            Z[rows] = np.where(self.fences.wild(X[rows]), far, Z[rows])
        return Z

    def unscaled(self, Z: Array) -> Array:
        """Back in the features' units, within the training range."""
        return self.scale.invert(Z)


def fit_screen(
    sample: Sample, Z: Array, weights: Array, scale: CommonScale, fences: Fences
) -> tuple[ScaledScreen, Estimate]:
    """The screen and the classes' means and scatter, from the sample's completed rows Z."""
    Z = np.ascontiguousarray(Z)
    rows = ArrayRows(Z, sample.codes)
    rows.sample = scaled = Sample.of(Z, sample.codes, len(sample.counts))
    # Rows that the scale has made equal are not copies, nor is a filled-in dummy a measurement.
    vars(scaled).update(_merged=None, measured=sample.measured)
    estimate = scaled.fit(scaled.start.residuals(Z, sample.codes), weights)
    estimate = estimate.shrunk(shrinkage(*Z.shape))
    everything = Fences(*np.multiply.outer([-np.inf, np.inf], np.ones(sample.centres.shape)))
    screen, _ = Screen.calibrate([estimate], rows, everything, (Z, weights))
    return ScaledScreen(**vars(replace(screen, fences=fences)), scale=scale), estimate
