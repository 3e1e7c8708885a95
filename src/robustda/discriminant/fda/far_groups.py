"""Groups of far rows whose classes follow a rule of their own.

The main fit sets such rows aside. A group's own small fit answers only for new rows that are far
too, and like the group, so faulty rows that pass for one cannot spoil the answers for others.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from robustda._types import Array, Codes
from robustda.core.sample import Sample
from robustda.discriminant.calibration import Calibration
from robustda.discriminant.fda.members import Search
from robustda.discriminant.fda.relevance import explains
from robustda.discriminant.fda.rule import FarGroup, Inputs, Member
from robustda.discriminant.fda.scale import CommonScale
from robustda.discriminant.fda.stacking import stack
from robustda.outliers.cells import Fences
from robustda.outliers.screen import Screen

_FEWEST_ROWS, _MOST_TRIED = 20, 3
# A group's rule must beat the main one's Brier score, on left-out rows, by so many standard errors.
_STANDARD_ERRORS = 3.0
# A class that a group lacks is taken to have this many rows in it.
_UNSEEN_ROWS = 0.5


@dataclass(frozen=True, eq=False)
class MainFit:
    """The sample's weights, and its `scored` rows' left-out log-likelihoods under the main rule."""

    sample: Sample
    weights: Array
    scored: Codes
    left_out: Array
    calibration: Calibration
    shares: Array

    def far_groups(self, screen: Screen, far: Codes) -> Iterator[tuple[FarGroup, Codes]]:
        """Each group among the rows that `screen` flags, with its rows."""
        X, (low, high) = self.sample.X, screen.fences.outer
        ordinary = np.delete(X, far, axis=0)
        for _ in range(_MOST_TRIED):
            # A group's rows share a way of being far: too low or too high in a column, or neither.
            ways = np.hstack([X[far] < low, X[far] > high])
            ways = np.column_stack([ways, ~ways.any(axis=1)])
            alike = ways[:, way := ways.sum(axis=0).argmax()]
            if alike.sum() < _FEWEST_ROWS:
                return
            seeds = Sample.of(X[far[alike]], np.zeros(alike.sum(), np.intp), 1)
            fences = Fences.around(seeds).stretched(seeds, np.ones(alike.sum(), bool))
            inside = fences.counts(X[far]) == 0
            # Rows that are wild on all sides are no group: their fences hold the ordinary rows too.
            is_apart = way == 2 * X.shape[1] or 2 * np.count_nonzero(fences.counts(ordinary)) > len(
                ordinary
            )
            if is_apart and (group := self._fit(far[inside], fences, screen)):
                yield group, far[inside]
            far = far[~(alike | inside)]

    def _fit(self, rows: Codes, fences: Fences, screen: Screen) -> FarGroup | None:
        """The rule of these rows, if it clearly beats the main one on them."""
        whole, n_classes = self.sample, len(self.shares)
        _, scored, at = np.intersect1d(rows, self.scored, return_indices=True)
        present, codes = np.unique(whole.codes[rows], return_inverse=True)
        if len(scored) < _FEWEST_ROWS or len(present) < 2:
            return None
        X, weights = whole.X[rows], self.weights[rows] / self.weights[rows].mean()
        temperature, constants = self.calibration
        offsets = constants + np.log(self.shares)
        truth = whole.codes[rows[scored], None] == np.arange(n_classes)
        misses = truth - softmax(self.left_out[at] / temperature + offsets, axis=1)
        if not explains((X[scored] - fences.low) / whole.scale, misses, weights[scored]):
            return None

        scale = CommonScale.fit(X)
        Z = scale.complete(X)
        groups = None if whole.groups is None else whole.groups[rows]
        sample = Sample.of(X, codes, len(present), weights, groups)
        search = Search(sample, Z, weights, scored, scale.n_levels)
        trials, _ = search.trials(True, np.ones(len(X), bool), len(X))
        left_out = np.array([trial.left_out for trial in trials])
        mix, own = stack(left_out, codes[scored], search.evidence(left_out))
        # From the group's classes to all. One that it lacks gets their mean score, less a constant.
        spread = np.full((len(present), n_classes), 1 / len(present))
        spread[:, present] = np.eye(len(present))
        totals = np.full(n_classes, _UNSEEN_ROWS)
        totals[present] = np.bincount(codes, weights)
        own_offsets = own.constants @ spread + np.log(totals)
        scores = np.tensordot(mix / own.temperature, left_out, 1).T @ spread + own_offsets
        gains = np.sum(misses**2 - (truth - softmax(scores, axis=1)) ** 2, axis=1)
        gains = np.bincount(scored if groups is None else groups[scored], gains * weights[scored])
        if gains.sum() <= _STANDARD_ERRORS * np.linalg.norm(gains):
            return None

        # The decision will divide by the main rule's temperature, and add its offsets.
        parts = zip(trials, mix * temperature / own.temperature, strict=True)
        members = [trial.member(part, trial.ridge) for trial, part in parts if part > 0]
        shift = (sample.centres - whole.centres[present]).mean(axis=0) / whole.scale
        return FarGroup(
            screen,
            Inputs(Fences(*(end.repeat(n_classes, 0) for end in fences.outer)), scale, rows[:0]),
            tuple(Member(x.basis, x.coefficients @ spread, x.constants @ spread) for x in members),
            temperature * (own_offsets - offsets),
            shift**2 / (shift @ shift + 1e-12),
        )
