"""The rows that searches run on, standardised robustly within their classes."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from robustda._types import Array, Codes, Mask
from robustda.core.classes import each_class
from robustda.core.copies import copy_groups
from robustda.core.kernels import LARGEST_RESIDUAL
from robustda.core.moments import Estimate, Residuals, standardise
from robustda.core.scatter import Scatter
from robustda.univariate import median
from robustda.univariate.spread import untied_scale

# Once this share of a column ties with its class's median, a half-sample may be constant there.
_HEAVY_TIES = 0.3
# A cell that differs from its class's median by less than this share of it differs by round-off.
_ROUND_OFF = 1e-12
_FOLDS = 10


@dataclass(frozen=True, eq=False)
class Sample:
    """Rows with their class medians and a pooled, tie-safe scale.

    Attributes
    ----------
    X, codes : the rows, and each one's class as 0 to K - 1.
    counts : rows in each class.
    centres : the classes' medians.
    scale : always positive. A column with no spread inside classes gets the gap between them.
    residuals : ``(X - centres[codes]) / scale``, with NaN where a cell is missing.
    tie_deviations : a standard deviation for each column, in the data's units, to add to a scatter
        before judging rows by it. It is 0 unless the column is heavily tied, and it keeps that
        column's rarer values from looking like outliers.
    weights : each row's, averaging 1 in each class.
    groups : None, or a code that rows share if they may only be left out together.
    copies : how many rows each stands for; 1 except in `distinct`.
    """

    X: Array
    codes: Codes
    counts: Codes
    centres: Array
    scale: Array
    residuals: Array
    tie_deviations: Array
    has_missing: bool
    weights: Array
    groups: Codes | None
    copies: Codes

    @classmethod
    def of(
        cls,
        X: Array,
        codes: Codes,
        n_classes: int,
        weights: Array | None = None,
        groups: Codes | None = None,
    ) -> Sample:
        """Standardise rows. Every class must have at least one."""
        centres = each_class(partial(median, nan_policy="omit"), X, codes, n_classes)
        unseen = np.isnan(centres)
        if unseen.any():
            centres = np.where(unseen, np.nan_to_num(median(centres, nan_policy="omit")), centres)
        with np.errstate(over="ignore"):
            scale, ties = untied_scale(X - centres[codes], _ROUND_OFF * np.abs(centres).min(axis=0))
        tie_deviations = 0.5 * scale * np.clip((ties - _HEAVY_TIES) / 0.2, 0, 1)
        if not scale.min(initial=1) > 0:
            for fallback in np.ptp(centres, axis=0), np.abs(centres[0]), 1.0:
                scale = np.where(scale > 0, scale, fallback)
        centres = within_reach(centres, scale)
        residuals, missing = standardise(X, codes, centres, scale)
        counts = np.bincount(codes, minlength=n_classes)
        weights = np.ones(len(X)) if weights is None else weights
        weights = weights * (counts / np.bincount(codes, weights, n_classes))[codes]
        standardised = centres, scale, residuals, tie_deviations, missing > 0
        return cls(X, codes, counts, *standardised, weights, groups, np.ones_like(codes))

    @property
    def distinct(self) -> Sample:
        """With a class's copies of a row merged into one heavier row, to be left out as one."""
        return self._merged or self

    @cached_property
    def _merged(self) -> Sample | None:
        """None if there are no copies: a sample that held itself would be slow to be freed."""
        n_classes, firsts = len(self.counts), copy_groups(self.X)
        if (firsts == np.arange(len(firsts))).all():
            return None
        _, kept, merged = np.unique(firsts * n_classes + self.codes, True, True)
        weights = np.bincount(merged, self.weights).astype(float)
        groups = None if self.groups is None else self.groups[kept]
        sample = Sample.of(self.X[kept], self.codes[kept], n_classes, weights, groups)
        return replace(sample, copies=np.bincount(merged))

    @cached_property
    def folds(self) -> Codes | None:
        """Each row's fold, with groups kept whole; or None if rows may be left out one by one."""
        alone = self.groups is None or len(np.unique(self.groups)) in (1, len(self.X))
        return None if alone else self.deal()

    def deal(self) -> Codes:
        """Each row's fold, with the classes spread evenly and groups kept whole."""
        units = self.groups
        if units is None or not np.ptp(units):
            units = np.arange(len(self.X))
        _, first, groups = np.unique(units, True, True)
        # Groups are dealt out class by class, in an order that does not depend on any names.
        class_firsts = np.unique(self.codes, return_index=True)[1]
        turns = np.lexsort([first, class_firsts[self.codes[first]]]).argsort()
        return turns[groups] % _FOLDS

    @cached_property
    def measured(self) -> Mask:
        """The columns with more than two values. Being in the minority of two is not being far."""
        low, high = np.fmin.reduce(self.X), np.fmax.reduce(self.X)
        return np.any((low < self.X) & (high > self.X), axis=0)

    def of_columns(self, columns: Mask) -> Sample:
        """The same rows, in these columns only."""
        if columns.all():
            return self
        names = "X", "centres", "scale", "residuals", "tie_deviations"
        parts: Any = {name: getattr(self, name).compress(columns, axis=-1) for name in names}
        return replace(self, **parts, has_missing=bool(np.isnan(parts["X"]).any()))

    @property
    def resolution(self) -> Array:
        """The standard deviation that stands in for 0, so that a constant column inverts."""
        return 1e-3 * self.scale

    @property
    def is_wide(self) -> bool:
        """Whether there are more columns than rows."""
        return self.X.shape[1] > self.X.shape[0]

    @cached_property
    def start(self) -> Estimate:
        """The medians and scales as an estimate with uncorrelated columns."""
        p = len(self.scale)
        axes = np.empty((p, 0)) if self.is_wide else np.eye(p)
        scatter = Scatter(self.scale, axes, np.ones(axes.shape[1]), 1.0)
        return Estimate(self.centres, scatter, self.counts.astype(np.float64), shrinkage=1.0)

    def fit(self, residuals: Residuals, weights: Array) -> Estimate:
        """Weighted means and covariance of this sample's residuals."""
        (used,) = weights.nonzero()
        moments = residuals.take(used).moments(weights[used], wide=len(weights) < len(self.scale))
        return moments.estimate(residuals.centres, residuals.scatter.scale, self.resolution)

    @cached_property
    def completed(self) -> tuple[Array, Array]:
        """For searches that need whole rows: `residuals` without NaN, and a ridge.

        The ridge is a variance for each column, in units of `scale`, to add to any covariance of
        those rows. It makes up for heavy ties and for the noise that filled cells lack.
        """
        ridge = (self.tie_deviations / self.scale) ** 2
        if not self.has_missing:
            return self.residuals, ridge
        missing = np.isnan(self.residuals)
        tame = self.centres[self.codes] + np.clip(self.residuals, -3, 3) * self.scale
        estimate = self.start
        for _ in range(4):
            estimate = self.fit(estimate.residuals(tame, self.codes), np.ones(len(tame)))
            estimate = estimate.shrunk(0.5 if self.is_wide else 0.02)
        filled = estimate.residuals(tame, self.codes)
        units = estimate.scatter.scale / self.scale
        cells = filled.values * units + ((estimate.centres - self.centres) / self.scale)[self.codes]
        if filled.completion is not None and filled.completion.doubt.size:
            ridge = ridge + np.diagonal(filled.completion.doubt) * units**2 * missing.sum() / len(
                tame
            )
        return np.where(missing, cells, self.residuals), ridge


def within_reach(centres: Array, scale: Array) -> Array:
    """Centres, capped as residuals are: a tiny class's median may be one absurd cell."""
    sane = centres[np.abs(centres).argmin(axis=0), np.arange(centres.shape[1])]
    with np.errstate(over="ignore"):
        return np.clip(centres, sane - LARGEST_RESIDUAL * scale, sane + LARGEST_RESIDUAL * scale)
