"""Held-out error against the number of variables, with the search redone in every fold."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from robustda._types import Array, Codes
from robustda.core.sample import Sample
from robustda.discriminant.calibration import calibrate
from robustda.discriminant.selection.subsets import Search

_FOLDS = 5


@dataclass(frozen=True, eq=False)
class Curve:
    """The rows that could be held out, and their log-likelihoods: (sizes, rows, classes).

    `weights` add up to 1. Rows with one code in `units` are not independent.
    """

    log_likelihoods: Array
    codes: Codes
    weights: Array
    units: Codes
    shares: Array

    @classmethod
    def of(cls, search: Search, sample: Sample) -> Curve | None:
        """Cross-validate a search. There is no curve if no row can be held out."""
        n_classes, folds = len(sample.counts), sample.deal() % _FOLDS
        log_likelihoods = np.empty((len(search.sizes), len(folds), n_classes))
        scored = np.zeros(len(folds), bool)
        for fold in range(_FOLDS):
            # A class that has all its rows in one fold keeps them.
            elsewhere = np.bincount(sample.codes, folds != fold, n_classes) > 0
            test = (folds == fold) & elsewhere[sample.codes]
            if test.any():
                rest = Sample.of(
                    sample.X[~test], sample.codes[~test], n_classes, sample.weights[~test]
                )
                log_likelihoods[:, test] = search.run(rest).log_likelihoods(sample.X[test])
                scored |= test
        if not scored.any():
            return None
        codes = sample.codes[scored]
        weights = sample.weights[scored] * (search.shares / sample.counts)[codes]
        units = np.arange(len(folds)) if sample.folds is None else sample.groups
        units = np.unique(np.asarray(units)[scored], return_inverse=True)[1]
        return cls(log_likelihoods[:, scored], codes, weights / weights.sum(), units, search.shares)

    def errors(self) -> tuple[Array, Array]:
        """Each size's share of wrong answers, and its standard error."""
        scores = self.log_likelihoods + np.log(self.shares)
        return self._means(1.0 * (scores.argmax(axis=2) != self.codes))

    def brier_scores(self) -> tuple[Array, Array]:
        """Each size's mean squared error of the posteriors, and its standard error."""
        misses = softmax(self.log_likelihoods + np.log(self.shares), axis=2)
        misses[:, np.arange(len(self.codes)), self.codes] -= 1
        return self._means(np.sum(misses**2, axis=2))

    def temperature(self, at: int) -> float:
        """The one that calibrates the posteriors of one size."""
        weights = self.weights * len(self.weights)
        return calibrate(self.log_likelihoods[at], self.codes, weights).temperature

    def fewest(self) -> int:
        """The position of the first size that is within a standard error of the best.

        It must be so by both measures: the error alone barely notices a rare class.
        """
        firsts = [
            np.argmax(means <= means.min() + errors[means.argmin()] + 1e-6)
            for means, errors in (self.errors(), self.brier_scores())
        ]
        return int(max(firsts))

    def _means(self, losses: Array) -> tuple[Array, Array]:
        """The classes' sizes are fixed, so only differences within a class count as noise."""
        totals = np.maximum(np.bincount(self.codes, self.weights), 1e-300)
        errors = []
        for loss in losses:
            within = loss - (np.bincount(self.codes, self.weights * loss) / totals)[self.codes]
            errors.append(np.linalg.norm(np.bincount(self.units, self.weights * within)))
        return losses @ self.weights, np.array(errors)
