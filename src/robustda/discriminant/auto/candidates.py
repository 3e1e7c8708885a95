"""Are the far rows and cells contamination, or data? Left-out rows choose between the fits."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from robustda._types import Array, Codes, Mask
from robustda.core.moments import Estimate, KnownFit, Residuals
from robustda.core.sample import Sample
from robustda.covariance.auto.reweighting import filled_in, filling_estimate, tame_residuals
from robustda.covariance.auto.trimming import RowDistances, TrimmedFit
from robustda.discriminant.families import Family
from robustda.discriminant.model_average import brier_losses, model_weights, scored_rows
from robustda.discriminant.rule import LinearRule
from robustda.outliers.cells import Fences

MakeFamily = Callable[[Sample, Residuals, Array, KnownFit | None], Family]

# How much it counts to classify a far row rightly, beside an ordinary one.
_FAR_WEIGHT = 0.25
# A fit that sets less aside must gain this many standard errors, and this share of the loss.
_STANDARD_ERRORS, _MARGIN = 1.5, 0.03
# Keeping rows that are wild in most cells spoils the centres and the scatter, so it must gain more.
_GROSS_MARGIN = 0.1
# Setting aside this small a share of the rows makes no difference to the others.
_FEW_ROWS = 0.02
# Wild cells are common once they exceed this share of the measured cells by this many.
_COMMON_CELLS, _FEW_CELLS = 0.006, 2
# Rows that stand apart and are kept are no outliers once they make up this share.
_SUBGROUP = 1 / 6


@dataclass(frozen=True, eq=False)
class Candidate:
    """One answer to what should be set aside.

    Attributes
    ----------
    trims : whether far rows are set aside, and with them the cells that are wild for their class.
    fences : those that `predict` will use.
    about : the estimate that fills in the cells which are missing or set aside.
    family : the fits to the rows so filled in.
    weights : the rows' weights in the first of those fits.
    loss_weights : how much it counts to classify each row rightly.
    """

    trims: bool
    fences: Fences
    about: Estimate
    family: Family
    weights: Array
    loss_weights: Array

    @cached_property
    def estimates(self) -> list[Estimate]:
        """The unshrunk fit under `weights`."""
        return self.family.fit(self.weights)

    @cached_property
    def rows(self) -> Codes:
        """The positions of the rows that are scored."""
        return scored_rows(self.family.sample)

    @cached_property
    def left_out(self) -> Array:
        """The scored rows' log-likelihoods under `estimates`, along the path."""
        return self.score(self.estimates, self.weights)

    @cached_property
    def losses(self) -> Array:
        """Of the scored rows under `estimates`, of shape (positions, rows)."""
        return self.brier(self.left_out)

    def brier(self, left_out: Array, flip_rate: float = 0.0) -> Array:
        """The losses that the scored rows have with these log-likelihoods."""
        codes, weights = self.family.sample.codes[self.rows], self.loss_weights[self.rows]
        return brier_losses(left_out, codes, self.family.shares, weights, flip_rate)

    def score(self, estimates: Sequence[Estimate], weights: Array) -> Array:
        """The scored rows' left-out log-likelihoods along the path, as `predict` sees the rows."""
        seen, correction = self._as_predicted
        path = self.family.positions
        return self.family.left_out(estimates, weights, path, self.rows, seen) + correction

    def fit(self, weights: Array) -> list[Estimate]:
        """The unshrunk fit under any weights."""
        return self.estimates if weights is self.weights else self.family.fit(weights)

    @property
    def seen(self) -> Array:
        """The scored rows, with gaps and wild cells filled in with no regard to their labels."""
        return self._as_predicted[0]

    @cached_property
    def _as_predicted(self) -> tuple[Array, Array | float]:
        """The scored rows filled in, and what turns their scores into those of the cells seen."""
        family = self.family
        X = self.fences.blank(family.sample.X.take(self.rows, axis=0))
        gappy = np.flatnonzero(np.isnan(X).any(axis=1))
        if not len(gappy):
            return X, 0.0
        gaps, correction = X[gappy], np.zeros((len(X), len(family.shares)))
        rule = family.rule(family.shrink(self.estimates, float(family.positions.mean())))
        scores, pooled = rule.log_likelihoods(gaps), family.pooled.shrunk(family.likeliest)
        filler = LinearRule(pooled.centres, pooled.scatter, family.shares)
        X[gappy] = filled = filler.filled(gaps, scores)
        correction[gappy] = scores - rule.log_likelihoods(filled)
        return X, correction.T


def candidates(
    sample: Sample, trimmed: TrimmedFit, distances: RowDistances, make_family: MakeFamily
) -> Iterator[Candidate]:
    """From the most robust to the least. One that would repeat the last is skipped.

    The first sets far rows and wild cells aside. The second keeps every row, and the extremes that
    tell the class. The third sets nothing aside.
    """
    X, codes, everything = sample.X, sample.codes, np.ones(len(sample.X), bool)
    counted = _loss_weights(sample, trimmed, distances)

    def rival(fences: Fences, tame: Array, last: Candidate) -> Candidate:
        about = filling_estimate(sample, trimmed, sample.weights, tame)
        residuals = filled_in(
            about, tame, codes, last.family.residuals if about is last.about else None
        )
        family = make_family(sample, residuals, sample.weights, None)
        return Candidate(False, fences, about, family, sample.weights, counted)

    known = distances.last_fit if sample.measured.all() else None
    weights = known.weights if known else sample.weights * distances.ordinary
    about = filling_estimate(sample, trimmed, weights)
    residuals = tame_residuals(about, trimmed, distances, X, codes)
    fences = trimmed.fences.stretched(sample, distances.ordinary)
    # Where wild cells are common even so, a far cell is likelier one of them than part of a tail.
    if fences.counts(X).sum() > _COMMON_CELLS * len(X) * max(sample.measured.sum(), 1) + _FEW_CELLS:
        fences = trimmed.fences
    family = make_family(sample, residuals, weights, known)
    yield (last := Candidate(True, fences, about, family, weights, counted))
    if residuals.cells is X and distances.ordinary.all():
        return
    fences = trimmed.fences.stretched(sample, everything).opened(sample)
    tame = fences.blank(X)
    yield (last := rival(fences, tame, last))
    if tame is not X:
        yield rival(fences.widened(sample).enclosing(sample), X, last)


def has_gross_outliers(distances: RowDistances) -> bool:
    """Whether most far rows stand wholly apart, unlike a tail, and are too few for a subgroup."""
    return _are_gross(distances.clustered | np.isinf(distances.over_cutoff), distances)


def _are_gross(rows: Mask, distances: RowDistances) -> bool:
    """Whether these rows are most of the far ones, and too few for a subgroup."""
    return bool(np.mean(~distances.ordinary) / 2 < np.mean(rows) <= _SUBGROUP)


def _loss_weights(sample: Sample, trimmed: TrimmedFit, distances: RowDistances) -> Array:
    """How much it counts to classify each row rightly."""
    plain = distances.ordinary & (trimmed.fences.counts(sample.X, sample.codes) == 0)
    return sample.weights * np.where(plain, 1, _FAR_WEIGHT)


def choose_candidate(
    best: Candidate, rivals: Iterator[Candidate], distances: RowDistances
) -> Candidate:
    """The first candidate, unless a less robust rival clearly beats it."""

    def losses(candidate: Candidate) -> Array:
        return model_weights(candidate.losses, candidate.family.log_prior) @ candidate.losses

    sample, weights_scored, least = best.family.sample, best.loss_weights[best.rows], losses(best)
    far = weights_scored < sample.weights[best.rows]
    mostly_wild = _are_gross(np.isinf(distances.over_cutoff), distances)
    margin = (_GROSS_MARGIN if mostly_wild else _MARGIN) * least.sum()
    # Keeping a few rows, or gross ones, can help with none but those rows themselves.
    hope = least @ far if far.mean() < _FEW_ROWS or mostly_wild else np.inf
    if hope <= margin:
        return best
    # Gross rows are no easier to classify than the others, unless their extremes tell the class.
    usual = (least @ ~far) / (weights_scored @ ~far or 1) * (weights_scored @ far)
    if mostly_wild and hope - usual <= margin and not _extremes_tell(best):
        return best
    for rival in rivals:
        gains = least - losses(rival)
        noise = _STANDARD_ERRORS * gains.std() * np.sqrt(len(gains))
        if gains.sum() > max(noise, margin, 1e-6):
            best, least = rival, least - gains
    return best


def _extremes_tell(candidate: Candidate) -> bool:
    fences, opened = candidate.fences, candidate.fences.opened(candidate.family.sample)
    return bool(np.any(opened.low < fences.low) or np.any(opened.high > fences.high))
