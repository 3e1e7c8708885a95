"""Fit the core of each class, grow it, and measure every row against it."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from robustda._types import Array, Codes, Mask
from robustda.core.classes import class_quantiles
from robustda.core.moments import Estimate, KnownFit, Residuals
from robustda.core.sample import Sample
from robustda.core.sharing import remembered
from robustda.covariance.auto.clusters import find_clusters
from robustda.covariance.shrinkage import likeliest_shrinkage, oracle_shrinkage
from robustda.outliers.cells import Fences
from robustda.outliers.cutoffs import class_cutoffs

_CONCENTRATIONS = 3
_GROWTHS = 3
# The rows have settled once this few change sides.
_SETTLED = 0.01
# With more columns than this, steps are dear, and none is repeated once the rows have settled.
_MANY_COLUMNS = 100
# A row within this many cutoffs does a fit no harm; nor does this share of filled cells.
_HARMLESS_REACH, _FEW_FILLED = 1.5, 0.01
# The shares of each class that form its core, and beyond which a search for a cluster begins.
_CORE_SHARE, _SEED_SHARE = 0.6, 0.75
# The share of good rows that trimming keeps.
_LEVEL = 0.995
# What a wild cell adds to its row's squared distance, beyond the 1 of a missing cell.
_WILD_PENALTY = 3.0
# The first core was chosen as if the columns were uncorrelated, so it is not trusted further.
_FIRST_SHRINKAGE = 0.3
# A row this many cutoffs away stays out of the core, even if the core is then short of rows.
_CORE_REACH = 20
# From this many columns, good rows are seldom within this share of the median squared distance.
_MASKING_COLUMNS, _HUDDLE = 20, 0.25


class RowDistances(NamedTuple):
    """Where rows stand in their own class."""

    over_cutoff: Array  # the squared distance over the class's cutoff
    over_median: Array  # the squared distance over the class's median one
    clustered: Mask  # whether the row is in a group that stands apart
    residuals: Residuals | None = None  # the measured columns, with wild cells filled in
    last_fit: KnownFit | None = None  # to those residuals, if it will do for the ordinary rows

    @property
    def ordinary(self) -> Mask:
        """Neither far nor in a cluster."""
        return (self.over_cutoff <= 1) & ~self.clustered


@dataclass(frozen=True, eq=False)
class TrimmedFit:
    """What trimming learnt from the sample, in a form that applies to any rows.

    `estimate` is for the measured `columns` only. A row is in its class's cluster if, whitened, it
    lies further along that class's direction than its boundary.
    """

    fences: Fences
    columns: Mask
    estimate: Estimate
    medians: Array
    cutoffs: Array
    directions: Array
    boundaries: Array

    def measure(self, X: Array, codes: Codes, for_moments: bool = False) -> RowDistances:
        """Where these rows stand. `for_moments` says that their residuals will be fitted."""
        tame, penalty = _without_wild_cells(self.fences, self.columns, X, codes)
        estimate, with_doubt = self.estimate, for_moments and tame.shape[1] <= _MANY_COLUMNS
        residuals = Residuals.about(tame, codes, estimate.centres, estimate.scatter, with_doubt)
        white, clustered = None, np.zeros(len(X), bool)
        if np.isfinite(self.boundaries).any():
            white = estimate.scatter.whiten(residuals.values)
            positions = np.einsum("ij,ij->i", white, self.directions.take(codes, axis=0))
            clustered = positions > self.boundaries[codes]
        distances = residuals.distances(white) + penalty
        return RowDistances(
            distances / self.cutoffs[codes], distances / self.medians[codes], clustered, residuals
        )


@remembered
def trim(whole: Sample, unequal: bool = False) -> tuple[TrimmedFit, RowDistances]:
    """Concentrate on each class's nearest rows, then readmit all that are not far or clustered.

    Also returns where the sample's rows would stand, had each been left out. If the classes are
    to have `unequal` scatters, a tight one judges its rows by its own spread.

    The one start is the class medians with uncorrelated columns. Rival starts would be compared by
    determinant, which favours a tight cluster of outliers.
    """
    fences = Fences.around(whole)
    if not whole.measured.any():
        return _nothing_to_trim(whole, fences)
    rows = _Trimming(whole, fences, unequal)
    sample, step = rows.sample, 0
    rows.measure(sample.start, np.zeros(len(sample.X)), may_huddle=True)
    while step < _CONCENTRATIONS + _GROWTHS:
        weights = 1.0 * (rows.core if step < _CONCENTRATIONS else rows.distances.ordinary)
        fitted, residuals = sample.fit(rows.residuals, weights), rows.residuals
        if step < _CONCENTRATIONS:
            intensity = max(oracle_shrinkage(fitted), 0.0 if step else _FIRST_SHRINKAGE)
        else:
            intensity = likeliest_shrinkage(fitted, residuals, weights)
        step += 1
        is_settled = rows.measure(fitted.shrunk(intensity), weights, step < _CONCENTRATIONS)
        if is_settled and step > _CONCENTRATIONS:
            return rows.fit, rows.distances._replace(last_fit=rows.reusable(fitted, weights))
        if is_settled and rows.is_hurried:
            step = max(step, _CONCENTRATIONS)
    return rows.fit, rows.distances


class _Trimming:
    """A sample's measured columns, and where its rows stand under the latest estimate."""

    fit: TrimmedFit
    distances: RowDistances
    residuals: Residuals
    white: Array
    core: Mask

    def __init__(self, whole: Sample, fences: Fences, unequal: bool) -> None:
        self.fences, self.columns = fences, whole.measured
        self.sample = sample = whole.of_columns(self.columns)
        self.tame, self.penalty = _without_wild_cells(fences, self.columns, whole.X, whole.codes)
        (n, p), self.has_ties = sample.X.shape, bool(sample.tie_deviations.any())
        self.unequal = unequal and not self.has_ties  # Ties make a class look tighter than it is.
        self.is_hurried = p > _MANY_COLUMNS
        self.ordinary, self.clustered, self.huddled = np.zeros((3, n), bool)

    def measure(self, estimate: Estimate, weights: Array, may_huddle: bool) -> bool:
        """Measure the rows against a fit that gave them these weights. Say if they have settled."""
        sample, codes = self.sample, self.sample.codes
        if self.has_ties:
            estimate = replace(estimate, scatter=estimate.scatter.widened(sample.tie_deviations))
        self.residuals = Residuals.about(
            self.tame, codes, estimate.centres, estimate.scatter, not self.is_hurried
        )
        self.white = estimate.scatter.whiten(self.residuals.values)
        distances = self.residuals.distances(self.white)
        distances = distances * estimate.left_out_growth(distances, codes, weights) + self.penalty
        counted = np.where(self.clustered, np.inf, distances)
        medians, cutoffs = class_cutoffs(counted, codes, [estimate], _LEVEL, unequal=self.unequal)
        cutoff, over_median = cutoffs[codes], distances / medians[codes]
        # Rows whose distances differ only by rounding go in together.
        limits = class_quantiles(distances, codes, sample.counts, (_CORE_SHARE, _SEED_SHARE))
        in_core, in_bulk = distances <= (limits * (1 + 1e-7) + 1e-12).take(codes, axis=1)
        seeds, usable = self.clustered | self.huddled | ~in_bulk, self.penalty < np.inf
        self.clustered, *split = find_clusters(
            self.white, estimate.white_centres, codes, seeds, usable, np.sqrt(3 * cutoff)
        )
        may_huddle &= len(sample.scale) >= _MASKING_COLUMNS and not self.has_ties
        if may_huddle:
            self.huddled |= _huddled(over_median)
        self.core = in_core & (distances < _CORE_REACH * cutoff) & ~self.clustered & ~self.huddled
        self.fit = TrimmedFit(self.fences, self.columns, estimate, medians, cutoffs, *split)
        self.distances = RowDistances(
            distances / cutoff, over_median, self.clustered, self.residuals
        )

        previous, self.ordinary = self.ordinary, self.distances.ordinary
        # In a hurry, only rows that are newly far call for another step.
        changes = previous & ~self.ordinary if self.is_hurried else previous != self.ordinary
        return bool(
            np.count_nonzero(changes) <= _SETTLED * len(codes)
            and (self.is_hurried or not sample.has_missing)
            and not (may_huddle and weights[self.huddled].any())
        )

    def reusable(self, fitted: Estimate, weights: Array) -> KnownFit | None:
        """The latest fit, if another to the ordinary rows would be dear and much the same."""
        sample, scatter = self.sample, self.fit.estimate.scatter
        if not self.is_hurried or self.has_ties or scatter.is_wide or np.any(sample.weights != 1):
            return None
        differs, completion = self.ordinary != (weights > 0), self.residuals.completion
        is_harmful = self.clustered | (self.distances.over_cutoff > _HARMLESS_REACH)
        filled = weights @ completion.counts / sample.X.size if completion else 0
        # Cells were filled under an earlier estimate. Their errors must weigh less than shrinkage.
        is_well_filled = filled <= min(self.fit.estimate.shrinkage, _FEW_FILLED)
        if differs.mean() > _SETTLED or is_harmful[differs].any() or not is_well_filled:
            return None
        return KnownFit(weights, fitted, self.white * np.sqrt(scatter.variances))


def _huddled(over_median: Array) -> Mask:
    """Rows that lie far nearer than the rest, with a gap between.

    Among many columns good rows are all about equally far. A tight group of outliers that is part
    of the fit seems near, and shows how far it is only once it is left out.
    """
    near = over_median < _HUDDLE
    between = np.count_nonzero(over_median < 2 * _HUDDLE) - (count := np.count_nonzero(near))
    return near & (count > 2 * between + 4)


def _nothing_to_trim(sample: Sample, fences: Fences) -> tuple[TrimmedFit, RowDistances]:
    """With only yes/no columns, no row is far."""
    endless = np.full(len(sample.counts), 1e300)
    boundaries, columns = np.full(len(endless), np.inf), ~sample.measured
    fit = TrimmedFit(fences, columns, sample.start, endless, endless, sample.centres, boundaries)
    return fit, fit.measure(sample.X, sample.codes)


def _without_wild_cells(
    fences: Fences, columns: Mask, X: Array, codes: Codes
) -> tuple[Array, Array]:
    """The measured columns with NaN for wild cells, and what those add to each row's distance.

    A row that is mostly wild is infinitely far.
    """
    wild = fences.counts(X, codes)
    tame = fences.blank(X, codes, wild)
    penalty = np.where(2 * wild > columns.sum(), np.inf, _WILD_PENALTY * wild)
    return tame if columns.all() else tame.compress(columns, axis=1), penalty
