"""From rows and a linear rule to the pursuit's: search on a sample, then cut on all the rows."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import scipy

from robustda._types import Array, Codes, Mask
from robustda.core.classes import members
from robustda.core.moments import Residuals
from robustda.core.rows import ArrayRows
from robustda.core.sample import Sample
from robustda.core.sampling import chunks
from robustda.covariance import Classical
from robustda.discriminant.pursuit.cutoffs import FITTED_TO_COSTS, Cutoff, normal_fit
from robustda.discriminant.pursuit.indices import INDICES, Index
from robustda.discriminant.pursuit.pair import ROWS_PER_COLUMN, Pair
from robustda.discriminant.pursuit.projections import TIE, Projections
from robustda.discriminant.pursuit.rule import PursuitRule
from robustda.discriminant.pursuit.search import across, in_plane, pursue
from robustda.discriminant.rule import LinearRule

# Each class is paired with its nearest `_PAIRINGS // K` others: with all, up to K = 45.
_PAIRINGS = 2000


@dataclass(frozen=True, eq=False)
class Pursuit:
    """A sample of the rows, the rule whose scatter whitens it, and what is sought.

    `weights` are each class's prior times the cost of missing it.
    """

    sample: Sample
    start: LinearRule
    weights: Array
    index: Index
    cutoff: Cutoff

    def rule(self, X: Array, codes: Codes) -> tuple[PursuitRule, Array, list[str]]:
        """Each pair's direction, with its cutoff, slope and index on all the rows.

        Also returns the midpoints between the pairs' locations, and notes.
        """
        centres, scatter, pairs = self.start.centres, self.start.scatter, self._pairs()
        white, floors, tied = map(np.array, zip(*(self._search(*x) for x in pairs), strict=True))
        coefficients = scatter.power(white, -0.5)
        directions = coefficients / scatter.scale
        scores_of = dict(self._project(X, codes, pairs, coefficients))
        results = np.empty((5, len(pairs)))
        for number, (j, k) in enumerate(pairs):
            # Scores are taken about the midpoint of the two centres.
            half = (centres[k] - centres[j]) @ directions[number] / 2
            first, second = scores_of[j, number] - half, scores_of[k, number] + half
            scores = Projections.of(first, second, self._weights(j, k), floors[number])
            signs = np.ones(1) if self._is_fisher or tied[number] else scores.signs
            middle, slope = normal_fit(scores, self.cutoff)
            if tied[number]:
                middle, slope = np.zeros(1), np.array([max(2 * half, TIE)])
            cutoff = self.cutoff(scores, signs) if self.cutoff in FITTED_TO_COSTS else middle
            middle, cutoff = (x + half + centres[j] @ directions[number] for x in (middle, cutoff))
            value = np.abs(self.index(scores, self.cutoff, signs))  # Chen's count is negated.
            results[:, [number]] = signs, signs * middle, signs * cutoff, slope, value
        directions *= results[0, :, None]
        rule = PursuitRule(self.start, pairs, directions, *results[2:])
        return rule, results[1], self._notes(pairs, tied)

    def profile(self, j: int, k: int, direction: Array, angles: Array) -> Array:
        """The index as a direction turns towards the standardised gap between the centres."""
        start, centres, scale = self._whitened(direction), self.start.centres, self._scale
        plain = self._whitened((centres[k] - centres[j]) / scale / scale)
        side = np.array([-start[1], start[0]]) if len(start) == 2 else across(start, plain)
        turned = in_plane(start, side, angles)
        return np.abs(self._pair(j, k).values(turned / np.linalg.norm(turned, axis=1)[:, None]))

    def _pairs(self) -> Codes:
        """The pairs to fit, in the order (0, 1), (0, 2), ..., (1, 2), ..."""
        distances = scipy.spatial.distance.cdist(self._white_centres, self._white_centres)
        reach = np.sort(distances)[:, min(_PAIRINGS // len(distances), len(distances) - 1)]
        return np.argwhere(np.triu(distances <= np.maximum.outer(reach, reach) + TIE, 1))

    def _search(self, j: int, k: int) -> tuple[Array, float, bool]:
        """A whitened direction, the floor of its scale, and whether ties ruled a search out."""
        pair, direction = self._pair(j, k), _unit(self._gap(j, k))
        tied = pair.is_tied(direction)
        if pair.planes and not (tied or self._is_fisher):
            direction = pursue(pair, direction, partial(self._classical_direction, j, k))
        return direction, float(np.max(pair.floor(direction[None]))), tied

    def _project(
        self, X: Array, codes: Codes, pairs: Codes, coefficients: Array
    ) -> Iterator[tuple[tuple[int, int], Array]]:
        """Under (class, pair's number), the class's residuals along the pair's direction."""
        for code, rows in enumerate(members(codes, len(self.weights))):
            own = np.flatnonzero((pairs == code).any(axis=1))
            parts = (rows[part] for part in chunks(len(rows), X.shape[1]))
            scores = [coefficients[own] @ self._residuals(X[x], codes[x]).T for x in parts]
            for number, row in zip(own.tolist(), np.hstack(scores), strict=True):
                yield (code, number), row[None]

    def _notes(self, pairs: Codes, tied: Mask) -> list[str]:
        few = (self._planes(pairs) == 0) & ~tied & (not self._is_fisher)
        reasons = {f"fewer than {ROWS_PER_COLUMN} rows a column": few, "heavily tied scores": tied}
        notes = [
            f"Pairs of classes with {reason} were not searched ({found.sum():,} of "
            f"{len(pairs):,}): they keep the direction given by the robust centres and scatter."
            for reason, found in reasons.items()
            if found.any()
        ]
        if len(pairs) < math.comb(len(self.weights), 2):
            notes.append("Paired each class with its nearest only; the linear rule parts the rest.")
        return notes

    def _pair(self, j: int, k: int) -> Pair:
        """Two classes of the sample."""
        half, scatter = self._gap(j, k) / 2, self.start.scatter
        ties = self.sample.tie_deviations / self._scale * (not self._is_fisher)
        first, second = self._white[j] - half, self._white[k] + half
        weights, planes = self._weights(j, k), int(self._planes(np.array([j, k])))
        return Pair(first, second, weights, planes, scatter, ties, self.index, self.cutoff)

    def _planes(self, pairs: Codes) -> Codes:
        """How many planes of ascent each pair's rows can bear."""
        return self._independent_rows[pairs].sum(axis=-1) // (ROWS_PER_COLUMN * len(self._scale))

    @cached_property
    def _independent_rows(self) -> Codes:
        """For each class. Copies of a row count once, and so does a group."""
        sample = self.sample.distinct
        if sample.groups is None:
            return sample.counts
        units = np.unique(np.column_stack([sample.codes, sample.groups]), axis=0)
        return np.bincount(units[:, 0])

    def _whitened(self, direction: Array) -> Array:
        """A direction in the data's units, as a unit vector in the whitened coordinates."""
        return _unit(self.start.scatter.power(direction * self._scale, 0.5))

    @property
    def _scale(self) -> Array:
        return self.start.scatter.scale

    @property
    def _is_fisher(self) -> bool:
        """Whether the index is the one that the classical plug-in direction maximises."""
        return self.index is INDICES["fisher"]

    def _classical_direction(self, j: int, k: int) -> Array:
        return self._whitened(self._classical[k] - self._classical[j])

    @cached_property
    def _classical(self) -> Array:
        """Classical LDA's coefficients for each class."""
        estimate = Classical().estimate(ArrayRows(self.sample.X, self.sample.codes))
        return LinearRule(estimate.centres, estimate.scatter, self.start.shares).functions[0]

    def _residuals(self, X: Array, codes: Codes) -> Array:
        return Residuals.about(X, codes, self.start.centres, self.start.scatter).values

    @cached_property
    def _white(self) -> list[Array]:
        X, codes = self.sample.X, self.sample.codes
        white = self.start.scatter.power(self._residuals(X, codes), -0.5)
        return [white[rows] for rows in members(codes, len(self.weights))]

    @cached_property
    def _white_centres(self) -> Array:
        offsets = (self.start.centres - self.start.origin) / self._scale
        return self.start.scatter.power(offsets, -0.5)

    def _gap(self, j: int, k: int) -> Array:
        return self._white_centres[k] - self._white_centres[j]

    def _weights(self, j: int, k: int) -> tuple[float, float]:
        first, second = np.maximum(self.weights[[j, k]] / self.weights.max(), 1e-300)
        return first, second


def _unit(vector: Array) -> Array:
    """Where the classes share a centre there is no direction, and every column counts alike."""
    size = np.abs(vector).max()
    vector = vector / size if 0 < size < np.inf else np.ones(len(vector))
    return vector / np.linalg.norm(vector)
