"""Fit the core of each class, grow it, and measure every row against it."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from robustda._types import Array, Codes, Mask
from robustda.core.classes import class_quantiles
from robustda.core.moments import Estimate, Residuals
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
_AMPLE_ROWS = 4  # for each column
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
        white = estimate.scatter.whiten(residuals.values)
        distances = residuals.distances(white) + penalty
        clustered = np.zeros(len(X), bool)
        if np.isfinite(self.boundaries).any():
            positions = np.einsum("ij,ij->i", white, self.directions.take(codes, axis=0))
            clustered = positions > self.boundaries[codes]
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
    fences, columns, codes = Fences.around(whole), whole.measured, whole.codes
    if not columns.any():
        return _nothing_to_trim(whole, fences)
    sample = whole.of_columns(columns)
    tame, penalty = _without_wild_cells(fences, columns, whole.X, codes)
    usable, has_ties = penalty < np.inf, sample.tie_deviations.any()
    unequal = unequal and not has_ties  # Ties can make a class look tighter than it is.
    estimate, clustered = sample.start, np.zeros(len(tame), bool)
    weights: Array = np.zeros(len(tame))
    huddled = clustered.copy()
    ordinary, step, hurried = clustered, 0, tame.shape[1] > _MANY_COLUMNS
    # A core with enough rows, and no gaps to fill, need not grow if it confirms the last verdict.
    core_suffices = hurried and len(tame) >= _AMPLE_ROWS * tame.shape[1] and not sample.has_missing
    while True:
        if has_ties:
            estimate = replace(estimate, scatter=estimate.scatter.widened(sample.tie_deviations))
        residuals = Residuals.about(tame, codes, estimate.centres, estimate.scatter, not hurried)
        white = estimate.scatter.whiten(residuals.values)
        distances = residuals.distances(white)
        distances = distances * estimate.left_out_growth(distances, codes, weights) + penalty
        counted = np.where(clustered, np.inf, distances)
        medians, cutoffs = class_cutoffs(counted, codes, [estimate], _LEVEL, unequal=unequal)
        cutoff = cutoffs[codes]
        # Rows whose distances differ only by rounding go in together.
        limits = class_quantiles(distances, codes, sample.counts, (_CORE_SHARE, _SEED_SHARE))
        in_core, in_bulk = distances <= (limits * (1 + 1e-7) + 1e-12).take(codes, axis=1)
        seeds = clustered | huddled | ~in_bulk
        clustered, directions, boundaries = find_clusters(
            white, estimate.white_centres, codes, seeds, usable, np.sqrt(3 * cutoff)
        )
        previous, ordinary = ordinary, (distances <= cutoff) & ~clustered
        # In a hurry, only rows that are newly far call for another step.
        changes = previous & ~ordinary if hurried and step else previous != ordinary
        changed = np.count_nonzero(changes) / len(tame)
        settled = changed <= _SETTLED and (hurried or not sample.has_missing)
        if step < _CONCENTRATIONS and tame.shape[1] >= _MASKING_COLUMNS and not has_ties:
            huddled |= _huddled(distances / medians[codes])
            settled &= not weights[huddled].any()
        is_final = step > (0 if core_suffices else _CONCENTRATIONS)
        if step == _CONCENTRATIONS + _GROWTHS or (settled and is_final):
            break
        step = max(step, _CONCENTRATIONS) if settled and hurried else step
        core = in_core & (distances < _CORE_REACH * cutoff) & ~clustered & ~huddled
        weights = 1.0 * (core if step < _CONCENTRATIONS else ordinary)
        estimate = sample.fit(residuals, weights)
        if step < _CONCENTRATIONS and not core_suffices:
            intensity = max(oracle_shrinkage(estimate), 0.0 if step else _FIRST_SHRINKAGE)
        else:
            intensity = likeliest_shrinkage(estimate, residuals, weights)
        estimate = estimate.shrunk(intensity)
        step += 1
    fit = TrimmedFit(fences, columns, estimate, medians, cutoffs, directions, boundaries)
    return fit, RowDistances(distances / cutoff, distances / medians[codes], clustered, residuals)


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
