"""A covariance matrix in the form that distances, missing cells and wide data all need."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg.lapack import dgesv

from robustda._types import Array, Codes, Mask
from robustda.core.copies import digests
from robustda.core.kernels import complete_rows
from robustda.errors import InputError

# Collinear columns get this variance, relative to a column's own, in place of 0.
SMALLEST_VARIANCE = 1e-10
# Limits within which a wide scatter may be inverted as a whole matrix.
_WELL_CONDITIONED, _MOST_DENSE_COLUMNS = 1e-6, 1200
# With so few columns, solving for each row is quicker than finding the rows with the same gaps.
_FEW_COLUMNS = 40
# A triangular matrix is applied this many columns at a time.
_PANEL = 96


@dataclass(frozen=True, eq=False)
class Scatter:
    """The matrix ``D (V diag(variances) Vᵀ + floor (I - V Vᵀ)) D``, with ``D = diag(scale)``.

    `V` is `axes`: orthonormal columns, all p of them unless the data had fewer rows than columns.
    The methods take *standardised* residuals, that is, residuals divided by `scale`.
    """

    scale: Array
    axes: Array
    variances: Array
    floor: float

    def __post_init__(self) -> None:
        if not np.maximum.reduce(self.scale, initial=0) < np.inf:
            raise InputError(
                "Some cells are so extreme that this method's scatter overflows. Correct them, or "
                'use method="auto", which sets them aside.'
            )

    @classmethod
    def from_matrix(cls, matrix: Array, units: Array, resolution: Array) -> Scatter:
        """Decompose a covariance matrix of residuals that were divided by `units`.

        A column with no variance gets the standard deviation `resolution`.
        """
        deviations = np.sqrt(matrix.diagonal())
        inverse = _reciprocal(deviations)
        correlation = matrix * inverse * inverse[:, None]
        correlation.flat[:: len(matrix) + 1] = 1.0
        variances, axes = np.linalg.eigh(correlation)
        scale = np.where(deviations > 0, deviations * units, resolution)
        return cls(scale, axes, np.maximum(variances, SMALLEST_VARIANCE), SMALLEST_VARIANCE)

    @classmethod
    def from_factor(
        cls, factor: Array, units: Array, resolution: Array, ridge: Array | None = None
    ) -> Scatter:
        """Decompose ``factorᵀ factor + diag(ridge)``, without forming it if the factor is wide."""
        rows, columns = factor.shape
        if columns <= rows:
            matrix = factor.T @ factor
            matrix.flat[:: columns + 1] += 0.0 if ridge is None else ridge
            return cls.from_matrix(matrix, units, resolution)
        deviations = np.sqrt(np.einsum("ij,ij->j", factor, factor))
        floor = 0.0
        if ridge is not None:
            # In these units the ridge is a multiple of the identity.
            deviations = np.sqrt(np.maximum(ridge, SMALLEST_VARIANCE * deviations**2))
            floor = 1.0
        factor = factor * _reciprocal(deviations)
        variances, loadings = np.linalg.eigh(factor @ factor.T)
        spanned = variances > 1e-12 * variances.max(initial=0.0)
        axes = factor.T @ (loadings[:, spanned] / np.sqrt(variances[spanned]))
        scale = np.where(deviations > 0, deviations * units, resolution)
        return cls(scale, axes, variances[spanned] + floor, floor or SMALLEST_VARIANCE)

    @classmethod
    def blend(cls, parts: Sequence[Scatter], weights: Sequence[float] | Array) -> Scatter:
        """The weighted sum of several scatters."""
        units = np.max([part.scale for part in parts], axis=0)
        factors, ridge = [], np.zeros(len(units))
        for part, weight in zip(parts, weights, strict=True):
            factors.append(part.factor * (np.sqrt(weight) * part.scale / units))
            ridge += weight * part._rest * (part.scale / units) ** 2
        return cls.from_factor(np.vstack(factors), units, units, ridge if ridge.any() else None)

    def shrunk(self, intensity: float) -> Scatter:
        """Moved this share of the way towards ``diag(scale²)``."""
        variances = (1 - intensity) * self.variances + intensity
        return Scatter(self.scale, self.axes, variances, (1 - intensity) * self.floor + intensity)

    def times(self, factor: float) -> Scatter:
        """The same shape, with every variance multiplied by `factor`."""
        return Scatter(self.scale * np.sqrt(factor), self.axes, self.variances, self.floor)

    def widened(self, deviations: Array, columns: Mask | None = None) -> Scatter:
        """With independent noise of these standard deviations added; for some `columns` only."""
        if not np.count_nonzero(deviations) and (columns is None or columns.all()):
            return self
        own = slice(None) if columns is None else columns
        scale, deviations = self.scale[own], deviations[own]
        units = np.maximum(scale, deviations)
        ridge = self._rest * (scale / units) ** 2 + (deviations / units) ** 2
        factor = self.factor[:, own] * (scale / units)
        return Scatter.from_factor(factor, units, units, ridge if ridge.any() else None)

    @property
    def is_wide(self) -> bool:
        """Whether `axes` span only part of the space."""
        return self.axes.shape[1] < self.axes.shape[0]

    @cached_property
    def rank(self) -> int:
        """The number of directions that have some variance."""
        if self._rest:
            return len(self.scale)
        return int(np.count_nonzero(self.variances > 10 * SMALLEST_VARIANCE))

    @property
    def factor(self) -> Array:
        """F such that the standardised scatter is ``FᵀF``, plus ``floor I`` if it is wide."""
        return (self.axes * np.sqrt(np.maximum(self.variances - self._rest, 0))).T

    @property
    def matrix(self) -> Array:
        """The p x p covariance matrix, in the data's units."""
        factor = self.factor * self.scale
        matrix = factor.T @ factor
        matrix.flat[:: len(matrix) + 1] += self._rest * self.scale**2
        return matrix

    @cached_property
    def deviations(self) -> Array:
        """Each column's standard deviation, in the data's units."""
        variances = self.axes**2 @ np.maximum(self.variances - self._rest, 0) + self._rest
        return self.scale * np.sqrt(np.where(variances > 0, variances, 1))

    @cached_property
    def log_determinant(self) -> float:
        """Of `matrix`."""
        return self._standardised_log_determinant + 2 * float(np.log(self.scale).sum())

    @property
    def _standardised_log_determinant(self) -> float:
        rest = (len(self.scale) - len(self.variances)) * math.log(self.floor)
        return float(np.add.reduce(np.log(self.variances))) + rest

    def diagonal(self, function: Callable[[Any], Any]) -> Array:
        """The diagonal of the standardised scatter's inverse or logarithm, without the matrix."""
        rest = function(self.floor) if self.is_wide else 0.0
        return self.axes**2 @ (function(self.variances) - rest) + rest

    def power(self, residuals: Array, exponent: float) -> Array:
        """Rows times a power of the standardised scatter: -1 solves, -1/2 whitens."""
        rest = self.floor**exponent if self.is_wide else 0.0
        result = (residuals @ self.axes * (self.variances**exponent - rest)) @ self.axes.T
        return result + rest * residuals if rest else result

    def whiten(self, residuals: Array) -> Array:
        """Coordinates in which this scatter is the identity: perhaps the very array given."""
        if self.is_wide:
            return self.power(residuals, -0.5)
        return residuals if self._is_identity else residuals @ self._whitener

    def distances(self, residuals: Array) -> Array:
        """Squared Mahalanobis distances of complete rows."""
        p = len(self.scale)
        if p <= 2 * _PANEL or self.is_wide or self.variances.min() <= _WELL_CONDITIONED:
            white = self.whiten(residuals)
            return np.einsum("ij,ij->i", white, white)
        # A triangular matrix whitens too, and its zeros save nearly half the work.
        distances = np.zeros(len(residuals))
        for start in range(0, p, _PANEL):
            white = residuals[:, start:] @ self._triangle[start:, start : start + _PANEL]
            distances += np.einsum("ij,ij->i", white, white)
        return distances

    def complete(
        self, residuals: Array, slopes: Array | None = None, with_doubt: bool = False
    ) -> Completion:
        """Overwrite each NaN with its mean given the rest of its row.

        `slopes` (K, p) are linear functions of a row, whose variances the result then holds.
        """
        n, p = residuals.shape
        slopes = np.empty((p, 0)) if slopes is None else np.ascontiguousarray(slopes.T)
        counts, log_determinants = np.zeros(n), np.zeros(n)
        variances = np.zeros((n, slopes.shape[1]))
        doubt = np.zeros((p, p) if with_doubt and not self.is_wide else (0, 0))
        found = counts, log_determinants, variances
        if self._is_identity:
            missing = np.isnan(residuals)
            counts[:], variances[:] = missing.sum(axis=1), missing @ slopes**2
            np.fill_diagonal(doubt, missing[counts < p].sum(axis=0))
            np.putmask(residuals, missing, 0)
            empty = 0
        elif self.is_wide and self._has_fewer_factors_than_gaps(residuals):
            empty = self._complete_by_factors(residuals, slopes, *found)
        else:
            room = np.empty((2 * p + slopes.shape[1] + 5, p)), np.empty(p, np.uint64)
            rows = np.ascontiguousarray(residuals)  # Another layout would be compiled anew.
            order, runs, needs_solving = _runs(rows)
            precision = self._precision if needs_solving else np.empty((0, 0))
            empty = complete_rows(rows, precision, slopes, order, runs, *found, doubt, *room)
            if rows is not residuals:
                residuals[...] = rows
        if empty:  # Nothing is known of these rows, so there was nothing to solve.
            log_determinants[counts == p] = self._standardised_log_determinant
            if slopes.size:
                variances[counts == p] = np.vecdot(slopes.T, self.power(slopes.T, 1))
        if doubt.size:
            doubt += doubt.T
            doubt.flat[:: p + 1] /= 2
            doubt /= max(counts @ (counts < p), 1)
        return Completion(*found, doubt)

    def _has_fewer_factors_than_gaps(self, residuals: Array) -> bool:
        """Or is otherwise unfit to be inverted as a whole matrix."""
        if len(self.scale) > _MOST_DENSE_COLUMNS or self.floor <= _WELL_CONDITIONED:
            return True
        counts = np.isnan(residuals).sum(axis=1)
        return bool(np.any((counts >= len(self.variances)) & (counts < len(self.scale))))

    def _complete_by_factors(
        self, rows: Array, slopes: Array, counts: Array, log_determinants: Array, variances: Array
    ) -> int:
        """Use the few factors, since a row's missing cells may be thousands.

        With W those cells' loadings, scaled, their conditional covariance is the floor times the
        inverse of ``I - W Wᵀ``. By Woodbury's formula ``I - WᵀW`` will do, if it is smaller.
        """
        loadings = np.ascontiguousarray(self.factor.T / np.sqrt(self.variances + 1e-9 * self.floor))
        gaps = np.isnan(rows)
        counts[:], rows[gaps] = gaps.sum(axis=1), 0
        if not loadings.size:  # LAPACK takes no empty matrix.
            loadings = np.zeros((len(loadings), 1))
        gappy = np.flatnonzero((counts > 0) & (counts < len(loadings)))
        for i, pull in zip(gappy, rows[gappy] @ loadings, strict=True):
            (missing,) = gaps[i].nonzero()
            lost, own_slopes = loadings[missing], slopes[missing]
            sides = np.column_stack([lost @ pull, own_slopes])
            if len(missing) <= len(pull):
                lu, _, solved, _ = dgesv(np.eye(len(missing)) - lost @ lost.T, sides)
            else:
                lu, _, solved, _ = dgesv(np.eye(len(pull)) - lost.T @ lost, lost.T @ sides)
                solved = sides + lost @ solved
            rows[i, missing], variances[i] = solved[:, 0], np.vecdot(own_slopes.T, solved[:, 1:].T)
            log_determinants[i] = (
                np.log(self.floor) * len(missing) - np.log(abs(lu.diagonal())).sum()
            )
        variances *= self.floor
        return int(np.sum(counts == len(loadings)))

    @cached_property
    def _is_identity(self) -> bool:
        """Whether the standardised columns are uncorrelated, as they are where a search starts."""
        return not self.is_wide and self.variances[0] == 1 and bool((self.variances == 1).all())

    @property
    def _rest(self) -> float:
        """The variance outside `axes`, unless it only stands in for 0."""
        return self.floor if self.is_wide and self.floor > SMALLEST_VARIANCE else 0.0

    @cached_property
    def _whitener(self) -> Array:
        return self.axes / np.sqrt(self.variances)

    @cached_property
    def _triangle(self) -> Array:
        return np.linalg.cholesky(self._precision)

    @cached_property
    def _precision(self) -> Array:
        if self.is_wide:
            lost = self.axes * np.sqrt(np.maximum(1 / self.floor - 1 / self.variances, 0))
            return np.eye(len(lost)) / self.floor - lost @ lost.T
        return self._whitener @ self._whitener.T


class Completion(NamedTuple):
    """What filling in the missing cells of some rows left uncertain, in standardised units."""

    counts: Array  # missing cells in each row
    log_determinants: Array  # of each row's conditional covariance
    variances: Array  # of the linear functions that were asked about, for each row
    doubt: Array  # the sum of the covariances, for each cell filled; empty unless asked for


def _runs(rows: Array) -> tuple[Codes, Codes, bool]:
    """An order that puts rows with the same gaps together, and at each run's start its length.

    Also whether any row may have both gaps and cells.
    """
    if rows.shape[1] <= _FEW_COLUMNS:
        return np.arange(len(rows)), np.ones(len(rows), np.intp), True
    gaps = np.isnan(rows)
    gappy = np.flatnonzero(gaps.any(axis=1))
    gaps, runs = gaps[gappy], np.zeros(len(gappy), np.intp)
    patterns = digests(np.packbits(gaps, axis=1).astype(np.float64))
    order = patterns.argsort()
    _, starts, lengths = np.unique(patterns[order], return_index=True, return_counts=True)
    runs[starts] = lengths
    return gappy[order], runs, not gaps.all()


def _reciprocal(deviations: Array) -> Array:
    return 1 / np.where(deviations > 0, deviations, np.inf)
