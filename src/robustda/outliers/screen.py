"""Far rows, and which rows are unlike every class."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import fdtr, fdtri

from robustda._types import Array, Codes, Mask
from robustda.core.classes import members
from robustda.core.moments import Estimate, Residuals, standardise
from robustda.core.rows import Rows
from robustda.core.sampling import chunks
from robustda.core.scatter import Scatter
from robustda.outliers.cells import Fences
from robustda.outliers.cutoffs import LEVEL, class_cutoffs
from robustda.univariate import median

# With more columns than this, the fences of each class move out towards the outermost ones.
_FEW_COLUMNS = 40
# The denominator degrees of freedom that farness chooses among.
_FREEDOMS = np.geomspace(1, 1e5, 50)
# Real tails are longer than the spread of the bulk suggests, by about this factor in logs.
_TAIL_ALLOWANCE = 1.3
# With more rows than this, leaving out a group at a time would take long and change little.
_MOST_GROUPED_ROWS = 5000
# So small a share of the rows has no say in a cutoff.
_FEW_ROWS = 0.02


@dataclass(frozen=True, eq=False)
class Screen:
    """A row is unlike a class if it is far from it, or has a cell outside its `fences`.

    Attributes
    ----------
    columns : those that distances use. Yes/no columns are left out.
    centres, scatters : for those columns; one scatter for all classes, or one for each. They are
        the rule's, widened in heavily tied columns.
    medians, cutoffs : the squared distances that hold half, and nearly all, of a class's rows.
    fences : for all the columns.
    """

    columns: Mask
    centres: Array
    scatters: tuple[Scatter, ...]
    medians: Array
    cutoffs: Array
    fences: Fences

    @classmethod
    def calibrate(
        cls,
        estimates: Sequence[Estimate],
        rows: Rows,
        fences: Fences | None = None,
        fitted: tuple[Array, Array] | None = None,
    ) -> tuple[Screen, Mask]:
        """Set the cutoffs by the distances that the training rows would have had as new rows.

        Also returns `is_unlike` of the distinct sample's rows, since it has measured them.

        `estimates` has one pooled estimate, or one for each class. `fitted` has the distinct
        sample's rows and weights as the fit saw them; by default its nearest rows are assumed.
        """
        sample = rows.sample.distinct
        codes, n_classes = sample.codes, len(sample.counts)
        columns = sample.measured if sample.measured.any() else ~sample.measured
        # Copies of a row add nothing to the degrees of freedom.
        distinct = np.ones(n_classes) if fitted else rows.distinct_counts / rows.totals
        given = estimates
        estimates = [
            replace(
                estimate,
                centres=estimate.centres[:, columns],
                scatter=estimate.scatter.widened(sample.tie_deviations, columns),
                weights=estimate.weights * (distinct if len(estimates) == 1 else distinct[k]),
            )
            for k, estimate in enumerate(estimates)
        ]
        centres = np.vstack([estimate.centres for estimate in estimates])
        scatters, unit = tuple(estimate.scatter for estimate in estimates), np.ones(n_classes)
        inner = fences.widened(sample) if fences else Fences.around(sample)
        screen = cls(columns, centres, scatters, unit, unit, inner)

        # Wild cells count as missing here, or they would set the standard if most rows had one.
        wild = inner.counts(sample.X, codes)
        tame = inner.blank(sample.X, codes, wild)
        observed, present = screen._observed_distances(tame, codes)
        distances, as_fitted = observed.copy(), observed.copy()
        if fitted:
            changes = fitted[0] - sample.X
            same = np.all(np.abs(changes, out=changes) <= sample.resolution, axis=1)
            if len(changed := np.flatnonzero(~same & (fitted[1] > 0))):
                refitted = screen._observed_distances(fitted[0][changed], codes[changed])
                as_fitted[changed] = refitted[0]
        parts = members(codes, n_classes) if len(estimates) > 1 else [np.arange(len(codes))]
        for k, (estimate, own) in enumerate(zip(estimates, parts, strict=True)):
            count = rows.distinct_counts[k] if len(estimates) > 1 else rows.distinct_counts.sum()
            weights = fitted[1][own] if fitted else estimate.likely_weights(distances[own], count)
            if sample.folds is None or len(own) > _MOST_GROUPED_ROWS:
                growth = estimate.left_out_growth(as_fitted[own], codes[own] - k, weights)
            else:
                X = tame[own][:, columns]
                growth = _growth_by_folds(estimate, X, codes[own] - k, weights, sample.folds[own])
            distances[own] *= growth
        counted = (present > 0) & (2 * wild <= rows.n_features)
        if counted.any():
            unit = unit * median(
                distances[counted] / _normal_median(screen._freedom(present[counted]))
            )
        distances = np.where(
            counted, screen._as_if_complete(distances, present, unit[codes]), np.inf
        )
        medians, cutoffs = class_cutoffs(distances, codes, estimates, LEVEL, _TAIL_ALLOWANCE)
        if not sample.measured.any():
            cutoffs = np.full(n_classes, np.inf)
        if fences is None:
            fences = inner.stretched(sample, distances <= cutoffs[codes])
            inner = fences.widened(sample)
            # New rows' distances will include the tails that were missing from these.
            if np.mean(wild > inner.counts(sample.X, codes)) > _FEW_ROWS:
                return cls.calibrate(given, rows, fences, fitted)
        # Among hundreds of real columns, most good rows have some cell that suits another class.
        looseness = max(rows.n_features / _FEW_COLUMNS, 1) ** (1 / 3)
        outer = inner.times(looseness, sample.centres).within(inner)
        screen = cls(columns, centres, scatters, medians, cutoffs, outer)
        unlike = screen._completed(observed, present, codes) > cutoffs[codes]
        if len(spoilt := np.flatnonzero(wild + outer.counts(sample.X, codes))):
            unlike[spoilt] = screen.is_unlike(sample.X[spoilt], codes[spoilt])
        return screen, unlike

    @property
    def dimensions(self) -> int:
        """The degrees of freedom of a complete row's distance."""
        return max(self.scatters[0].rank, 1)

    def scatter_of(self, code: int) -> Scatter:
        """The scatter that a class's distances use."""
        return self.scatters[code if len(self.scatters) > 1 else 0]

    def scaled(self, X: Array) -> Array:
        """Rows on the scale of `centres` and `scatters`, which a subclass may change."""
        return X

    def unscaled(self, Z: Array) -> Array:
        """The inverse of `scaled`."""
        return Z

    def own_distances(self, X: Array, codes: Codes) -> Array:
        """Each row's squared distance from the class given for it.

        A row with gaps gets the distance at which a complete row would be as unusual, and a row
        with no cells gets NaN.
        """
        return self._completed(*self._observed_distances(self.scaled(X), codes), codes)

    def farness(self, distances: Array, codes: Codes) -> Array:
        """The share of a class's rows that lie nearer than these squared distances.

        It is the F distribution, as of t-distributed rows, through the class's median and cutoff.
        """
        middles, fars = fdtri(self.dimensions, _FREEDOMS, [[0.5], [LEVEL]])
        reaches = np.log(fars / middles)
        wanted = np.where(np.isinf(self.cutoffs), reaches[-1], np.log(self.cutoffs / self.medians))
        nearest = np.abs(reaches - wanted[:, None]).argmin(axis=1)
        power, nearest = (reaches[nearest] / wanted)[codes], nearest[codes]  # for the grid's error
        with np.errstate(over="ignore"):
            ratios = middles[nearest] * (distances / self.medians[codes]) ** power
        return fdtr(self.dimensions, _FREEDOMS[nearest], np.minimum(ratios, 1e100))

    def is_unlike(self, X: Array, codes: Codes) -> Mask:
        """Whether each row is unlike the class given for it."""
        unlike = self.fences.counts(X, codes) > 0
        (tame,) = (~unlike).nonzero()
        if not len(tame):
            return unlike
        if len(tame) < len(X):
            X, codes = X.take(tame, axis=0), codes[tame]
        unlike[tame] = self.own_distances(X, codes) > self.cutoffs[codes]
        return unlike

    def flags(self, X: Array, likely: Codes, unlike: Mask | None = None) -> Mask:
        """Whether each row is unlike every class. Most rows are cleared by their `likely` one.

        `unlike` says which are not, if that is known.
        """
        flags = self.is_unlike(X, likely) if unlike is None else unlike.copy()
        suspects = np.flatnonzero(flags)
        suspects = suspects[self.fences.counts(X.take(suspects, axis=0)) == 0]
        for part in chunks(len(suspects), 1, X.shape[1] * len(self.centres) // 8):
            rows, codes = np.nonzero(self._may_suit(X[suspects[part]]))
            rows = suspects[part][rows]
            flags[rows[~self.is_unlike(X[rows], codes)]] = False
        return flags

    def _may_suit(self, X: Array) -> Mask:
        """A quick test that rules out most pairs of a row and a class, (n, K)."""
        if len(self.scatters) > 1:
            return np.ones((len(X), len(self.centres)), bool)
        scatter, origin = self.scatters[0], self.centres[:1]
        rows, centres = (
            scatter.whiten(standardise(x, np.zeros(len(x), np.intp), origin, scatter.scale)[0])
            for x in (self.scaled(X).compress(self.columns, axis=1), self.centres)
        )
        lengths = np.vecdot(rows, rows)[:, None] + np.vecdot(centres, centres)
        # Rows with gaps give NaN and stay in. The allowance is for rounding.
        return ~(lengths * (1 - 1e-9) - 2 * rows @ centres.T > self.cutoffs)

    def _observed_distances(self, X: Array, codes: Codes) -> tuple[Array, Array]:
        """Squared distances over the cells present, and how many those are."""
        X = X if self.columns.all() else X.compress(self.columns, axis=1)
        distances, present = np.empty(len(X)), np.full(len(X), float(X.shape[1]))
        parts: Sequence[Codes | slice] = [slice(None)]
        if len(self.scatters) > 1:
            parts = members(codes, len(self.scatters))
        for scatter, own in zip(self.scatters, parts, strict=True):
            if len(codes[own]):
                residuals = Residuals.about(X[own], codes[own], self.centres, scatter)
                distances[own] = scatter.distances(residuals.values)
                present[own] -= residuals.completion.counts if residuals.completion else 0
        return distances, present

    def _completed(self, distances: Array, present: Array, codes: Codes) -> Array:
        unit = self.medians[codes] / _normal_median(self.dimensions)
        return self._as_if_complete(distances, present, unit)

    def _freedom(self, present: Array) -> Array:
        return np.minimum(np.maximum(present, 1), self.dimensions)

    def _as_if_complete(self, distances: Array, present: Array, unit: Array) -> Array:
        """Match the tails of two chi-squared distributions, whose cube roots are nearly normal.

        `unit` is how much further than normal rows a class's complete rows typically lie. That
        comes from the scatter's errors, which matter less over fewer cells.
        """
        gappy = np.flatnonzero(present < self.dimensions)
        if len(gappy):
            m, p, unit = self._freedom(present[gappy]), self.dimensions, unit[gappy] + 1e-12
            z = (np.cbrt(distances[gappy] / unit ** (m / p) / m) - 1 + 2 / (9 * m)) * np.sqrt(m)
            distances[gappy] = unit * p * np.maximum(1 - 2 / (9 * p) + z / np.sqrt(p), 0) ** 3
            distances[present == 0] = np.nan
        return distances


def _growth_by_folds(
    estimate: Estimate, X: Array, codes: Codes, weights: Array, folds: Codes
) -> Array:
    """`Estimate.left_out_growth` when a whole fold is left out, by Woodbury's formula."""
    residuals = Residuals.about(X, codes, estimate.centres, estimate.scatter).values
    white, growth = estimate.scatter.whiten(residuals), np.ones(len(X))
    for fold in np.unique(folds):
        own = folds == fold
        rows, left = white[own], np.bincount(codes[own], weights[own])[codes[own]]
        inflation = estimate.inflation(codes[own], left)
        pulls = weights[own] * inflation * (1 - estimate.shrinkage) / estimate.degrees_of_freedom
        _, roots, axes = np.linalg.svd(rows * np.sqrt(pulls)[:, None], full_matrices=False)
        leverages = np.minimum(roots**2, 1 - 1e-3)
        extra = (rows @ axes.T) ** 2 @ (leverages / (1 - leverages))
        growth[own] = inflation**2 * (1 + extra / (np.vecdot(rows, rows) + 1e-12))
    return growth


def _normal_median(freedom: Array | int) -> Array | float:
    """The median of a chi-squared distribution, nearly."""
    return freedom * (1 - 2 / (9 * freedom)) ** 3
