"""Ways to weigh a candidate's rows, averaged by how well they classify left-out rows."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from robustda._types import Array, Codes
from robustda.core.sampling import chunks
from robustda.covariance.auto.trimming import RowDistances
from robustda.discriminant.auto.candidates import Candidate
from robustda.discriminant.calibration import CHANCE_GAIN, dependence
from robustda.discriminant.label_noise import LabelNoise
from robustda.discriminant.model_average import model_weights
from robustda.discriminant.rule import Rule

# The weightings, in the order of `Weighting.shares`.
PLAIN, TAPERED, LOOSE, BY_LABEL = range(4)
# The degrees of freedom of the t distribution whose weights taper the rows.
_TAIL_FREEDOM = 4.0
# The loose weighting keeps rows out to this many cutoffs.
_LOOSE_REACH = 3.0
_LABEL_ROUNDS, _LONGEST_RUN = 2, 10
# Wrong labels make the centres noisier, which tilts the prior towards more shrinkage.
_SHRINKAGE_PER_FLIP = 4.0
# Weights that vary by less than this share of their mean give the plain fit again.
_NEGLIGIBLE_CHANGE = 0.07
# The taper changes every weight a little. On hundreds of normal columns it does no more than this.
_NEGLIGIBLE_TAPER = 0.12
_NEGLIGIBLE_FLIP_RATE = 0.01
# Among many classes, a fit may beat a guess and still be too often wrong to doubt any label.
_FEWEST_RIGHT = 0.25


@dataclass(frozen=True, eq=False)
class Weighting:
    """A mixture of four weightings of the rows: plain, tapered, loose, and by their labels.

    The last is the plain one times the chance that a label is right, by `noise` and `rule`.
    """

    trims: bool
    dimensions: int
    shares: Array
    noise: LabelNoise | None = None
    rule: Rule | None = None

    def each(self, distances: RowDistances) -> Array:
        """The first three."""
        plain = distances.ordinary | (not self.trims)
        p = self.dimensions
        taper = (_TAIL_FREEDOM + p) / (_TAIL_FREEDOM + p * np.minimum(distances.over_median, 1e9))
        loose = plain | (distances.over_cutoff <= _LOOSE_REACH) & ~distances.clustered
        return np.array([plain, plain * taper, loose])

    def weights(self, distances: RowDistances, label_probabilities: Array | float = 1.0) -> Array:
        """The mixture."""
        each = self.each(distances)
        by_label = self.shares[BY_LABEL] * label_probabilities * each[PLAIN]
        return self.shares[:BY_LABEL] @ each + by_label

    def label_probabilities(self, X: Array, codes: Codes) -> Array | float:
        """The chance that each label is right, for rows that had little weight in the fit."""
        if self.noise is None or self.rule is None:
            return 1.0
        probabilities = np.empty(len(X))
        for part in chunks(len(X), X.shape[1], len(self.noise.shares)):
            scores = self.rule.log_likelihoods(X[part]).T
            probabilities[part] = self.noise.label_probabilities(scores, codes[part])
        return probabilities


class ModelAverage(NamedTuple):
    """The mean weighting and shrinkage, and what they give the sample's rows."""

    weighting: Weighting
    position: float
    label_probabilities: Array
    weights: Array


def average_models(candidate: Candidate, distances: RowDistances) -> ModelAverage:
    """Score every weighting at every shrinkage, and average them with more weight on the better."""
    family, rows = candidate.family, candidate.rows
    sample, codes = family.sample, family.sample.codes[rows]
    dimensions = max(int(sample.measured.sum()), 1)
    plain, tapered, loose = sample.weights * Weighting(
        candidate.trims, dimensions, np.eye(4)[PLAIN]
    ).each(distances)
    trusted = (distances.ordinary | (not candidate.trims))[rows]

    def losses(left_out: Array) -> Array:
        is_known = left_out is candidate.left_out and not rate
        return candidate.losses if is_known else candidate.brier(left_out, rate)

    # Wrong labels blur the fit that finds them, so it is made again with them weighted down.
    estimates, weights, by_label = candidate.estimates, plain, candidate.left_out
    probabilities, noise, rule, rate = np.ones(len(plain)), None, None, 0.0
    for _ in range(_LABEL_ROUNDS):
        scores = losses(by_label)
        chances = model_weights(scores, family.log_prior)
        average, position = np.tensordot(chances, by_label, 1), float(chances @ family.positions)
        if not noise and not _has_signal(candidate, chances @ scores, average):
            break
        found = LabelNoise.fit(average[:, trusted], codes[trusted], family.shares)
        if found.rate < _NEGLIGIBLE_FLIP_RATE:
            break
        noise, rate, rule = found, found.rate, family.rule(family.shrink(estimates, position))
        probabilities[rows] = noise.label_probabilities(average, codes)
        if not _differs((plain * probabilities)[rows], plain[rows]):
            probabilities, noise = np.ones(len(plain)), None
            break
        unscored = np.setdiff1d(np.arange(len(plain)), rows, assume_unique=True)
        # Each run repeats the work on each estimate, so a run is longer if there are many.
        width = len(family.shares) // min(len(estimates), _LONGEST_RUN)
        for part in chunks(len(unscored), family.X.shape[1], width):
            own = unscored[part]
            left_out = family.left_out(estimates, weights, np.array([position]), own)
            probabilities[own] = noise.label_probabilities(left_out[0], sample.codes[own])
        weights = plain * probabilities
        estimates = family.fit(weights)
        by_label = candidate.score(estimates, weights)

    table = [losses(candidate.left_out)] * 4
    tapers = _differs(tapered, plain, _NEGLIGIBLE_TAPER)
    tried = np.array([True, tapers, _differs(loose, plain), noise is not None])
    for place, other in (TAPERED, tapered), (LOOSE, loose):
        if tried[place]:
            table[place] = losses(candidate.score(family.fit(other), other))
    if noise:
        table[BY_LABEL] = losses(by_label)
    chances = model_weights(
        np.vstack(table),
        np.tile(family.log_prior + _SHRINKAGE_PER_FLIP * rate * family.positions, 4),
        family.least_noise,
    ).reshape(4, -1)
    shares = chances.sum(axis=1) * tried
    shares[PLAIN] = max(1 - shares[TAPERED:].sum(), 0)  # Rounding must not make it negative.
    weighting = Weighting(candidate.trims, dimensions, shares, noise, rule)
    weights = sample.weights * weighting.weights(distances, probabilities)
    weights = weights if tried[TAPERED:].any() else candidate.weights
    return ModelAverage(
        weighting, float(chances.sum(axis=0) @ family.positions), probabilities, weights
    )


def _has_signal(candidate: Candidate, losses: Array, left_out: Array) -> bool:
    """Whether the plain fit beats a guess by more than chance would, and gets enough rows right.

    If not, weighting rows by how well they agree with it would only make a signal out of noise.
    """
    shares, sample, rows = candidate.family.shares, candidate.family.sample, candidate.rows
    weights = candidate.loss_weights[rows]
    if weights @ (left_out.argmax(axis=0) == sample.codes[rows]) < _FEWEST_RIGHT * weights.sum():
        return False
    gain = weights @ (1 - 2 * shares[sample.codes[rows]] + shares @ shares) - losses.sum()
    return bool(gain > CHANCE_GAIN * dependence(sample, rows, left_out.T))


def _differs(weights: Array, plain: Array, least: float = _NEGLIGIBLE_CHANGE) -> bool:
    """Whether weights are more than a multiple of the plain ones, nearly."""
    change = weights - plain * (weights.sum() / (plain.sum() or 1))
    return bool(change @ change > least**2 * (weights @ weights))
