"""Fit one basis after another to the sample, and score each on left-out rows."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from robustda._types import Array, Codes, Mask
from robustda.core.sample import Sample
from robustda.discriminant.calibration import dependence
from robustda.discriminant.fda import relevance
from robustda.discriminant.fda.bases import Curves, Kernel, choose_landmarks
from robustda.discriminant.fda.ridge import Ridge, Validated, validate
from robustda.discriminant.fda.rule import Member

# The number of landmarks grows with the square root of the number of rows, between these limits.
_LANDMARKS, _LANDMARKS_PER_ROOT = (200, 320), 4


class Trial(NamedTuple):
    """A basis fitted to the sample.

    Attributes
    ----------
    discount : the training rows' squared residuals over the left-out rows'. Scores are
        multiplied by it, since a fit is too sure of itself by about as much.
    left_out : the scored rows' log-likelihoods, (K, n).
    """

    basis: Curves | Kernel
    ridge: Ridge
    validated: Validated
    discount: float
    left_out: Array

    def member(self, weight: float, ridge: Ridge) -> Member:
        """Its part of the rule, from its own regression or from one on more rows."""
        strength = self.validated.strength
        scoring, weight = ridge.scoring(strength), weight * self.discount
        coefficients = ridge.axes @ (ridge.slopes(strength) @ scoring.precision)
        constants = scoring.constants - ridge.mean @ coefficients
        return Member(self.basis, weight * coefficients, weight * constants)


@dataclass(frozen=True, eq=False)
class Search:
    """The sample's inputs Z and weights, the rows that are scored, and each input's `n_levels`."""

    sample: Sample
    Z: Array
    weights: Array
    scored: Codes
    n_levels: Codes

    def trials(self, interactions: bool, near: Mask, n_rows: float) -> tuple[list[Trial], Array]:
        """The curves and any kernels, and each input's relevance."""
        additive, shares = self._curves()
        if interactions and np.count_nonzero(self.n_levels > 1) > 1:
            return [additive, *self._kernels(shares, near, n_rows)], shares
        return [additive], shares

    def evidence(self, left_out: Array) -> Array:
        """What each scored row counts for in pooling these log-likelihoods, (members, K, n)."""
        sample, scored = self.sample, self.scored
        # The only row of a class, left out, says nothing about a fit that has it.
        weights = self.weights * np.where(sample.counts > 1, 1, 1e-9)[sample.codes]
        return weights[scored] / dependence(sample, scored, left_out.mean(axis=0).T)

    def _curves(self) -> tuple[Trial, Array]:
        """The additive member, and each input's relevance."""
        Z, candidates = self.Z, np.flatnonzero(self.n_levels > 2)
        curves = Curves(
            relevance.curved_inputs(Z, candidates, self.sample.codes, self.weights, self._design)
        )
        B = curves.expand(Z)
        additive = self._trial(curves, B)
        return additive, self._relevance(additive, B, curves.owners(Z.shape[1]))

    def _kernels(self, shares: Array, near: Mask, n_rows: float) -> list[Trial]:
        """The smooth and the rough one, with landmarks among the `near` rows.

        `shares` are the inputs' relevance, and `n_rows` is how many the final fit will have.
        """
        count = np.clip(_LANDMARKS_PER_ROOT * np.sqrt(n_rows), *_LANDMARKS)
        landmarks = choose_landmarks(self.Z[near], shares, int(count))
        kernels = [Kernel(landmarks, shares, rough) for rough in (False, True)]
        return [self._trial(kernel, kernel.expand(self.Z)) for kernel in kernels]

    @cached_property
    def _design(self) -> float:
        return relevance.design_effect(self.Z, self.sample.codes, self.sample.groups)

    def _trial(self, basis: Curves | Kernel, B: Array) -> Trial:
        sample, weights, penalty = self.sample, self.weights, basis.penalty
        ridge = Ridge.from_rows(B, sample.codes, weights, len(sample.counts), penalty)
        validated = validate(ridge, B, sample.codes, weights, penalty, self.scored, sample.folds)
        scoring = ridge.scoring(validated.strength)
        discount = (scoring.residual + scoring.floor) / (validated.loss + scoring.floor)
        left_out = discount * (validated.fits @ scoring.precision + scoring.constants)
        return Trial(basis, ridge, validated, discount, left_out.T)

    def _relevance(self, additive: Trial, B: Array, owners: Codes) -> Array:
        sample, scored, ridge = self.sample, self.scored, additive.ridge
        coefficients = ridge.axes @ ridge.slopes(additive.validated.strength)
        alone = relevance.curve_variances(B, owners, coefficients, self.weights)
        residuals = -ridge.shares - additive.validated.fits
        residuals[np.arange(len(scored)), sample.codes[scored]] += 1
        paired = relevance.pair_variances(
            self.Z[scored], residuals, self.weights[scored], alone, self._design
        )
        units = len(self.Z) / self._design
        total = 1 - ridge.shares @ ridge.shares
        # A pair's variance is credited to both of its inputs.
        explained = max(total - additive.validated.loss, 0) + paired.sum() / 2
        return relevance.relevance(alone + paired, self.n_levels > 1, units, explained / total)
