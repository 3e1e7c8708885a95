"""Step 3: several ways to weigh the rows, averaged by how well they classify left-out rows."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtri

from robustda._types import Array, Codes
from robustda.covariance import evidence
from robustda.covariance.families import Family
from robustda.covariance.auto.trimming import Standing
from robustda.covariance.moments import Estimate, deviances

_LOOSE = 3.0
_LOOSEST_CLUSTER = 10.0
_TAIL_FREEDOM = 4.0
# How much it counts to classify a doubtful row rightly, beside an ordinary one.
_FAR_STAKE = 0.5
_CLUSTER_STAKE = 0.15
_LABEL_ROUNDS = 2
_SHRINKAGE_PER_FLIP = 4.0
_NEGLIGIBLE_FLIP_RATE = 0.01


def views(standing: Standing, n_features: int) -> Array:
    """Row weights: trimmed; also tapered as for a t distribution; and loose, with the clusters."""
    trimmed = (standing.farness <= 1) & ~standing.clustered
    taper = (_TAIL_FREEDOM + n_features) / (_TAIL_FREEDOM + n_features * standing.unusualness)
    loose = standing.farness <= np.where(standing.clustered, _LOOSEST_CLUSTER, _LOOSE)
    return np.array([trimmed, trimmed * taper, loose])


@dataclass(frozen=True, eq=False)
class Referee:
    """Says how likely a label is to be right, if a share `flip_rate` were changed at random."""

    estimates: list[Estimate]
    log_priors: Array
    temperature: float
    flip_rate: float

    def credence(self, X: Array, codes: Codes, held_out: Array | None = None) -> Array:
        """For complete rows. Those that the estimates were fitted to bring their own deviances."""
        scores = deviances(self.estimates, X) if held_out is None else held_out
        chances = evidence.posteriors(scores, self.temperature, self.log_priors)
        right = chances[codes, np.arange(len(codes))]
        seen = evidence.label_chance(right, self.flip_rate, len(self.log_priors))
        return (1 - self.flip_rate) * right / seen


@dataclass(frozen=True, eq=False)
class Blend:
    """The shares of the three views and of a fourth, which trusts the labels as `referee` does."""

    shares: Array
    position: float
    referee: Referee | None = None

    def weights(self, standing: Standing, n_features: int, credence: Array | float) -> Array:
        """Each row's weight."""
        each = views(standing, n_features)
        return self.shares[:3] @ each + self.shares[3] * credence * each[0]

    def consistency(self, n_features: int, reach: float) -> float:
        """What restores the scatter of normal data, if the cutoff is `reach` times the median."""
        distances = chdtri(n_features, (np.arange(200) + 0.5) / 200)
        unusualness = distances / distances[100]
        standing = Standing(unusualness / reach, unusualness, distances < 0, 0 * distances)
        weights = self.weights(standing, n_features, 1.0)
        return float(distances.mean() * weights.sum() / (weights @ distances))


def weigh_evidence(family: Family, standing: Standing) -> tuple[Blend, Array]:
    """The blend of views and shrinkages that left-out rows support, and each label's credence."""
    codes, log_priors = family.codes, family.log_priors
    each = views(standing, family.X.shape[1])
    ordinary = each[0] > 0
    stakes = each[2] * np.where(
        ordinary, 1, np.where(standing.clustered, _CLUSTER_STAKE, _FAR_STAKE)
    )

    def losses(held_out: Array, flip_rate: float) -> Array:
        return evidence.losses(held_out, codes, log_priors, stakes, flip_rate)

    estimates, trimmed = family.held_out(each[0])
    relabelled, referee, credence, rate = trimmed, None, np.ones(len(codes)), 0.0
    for _ in range(_LABEL_ROUNDS):
        support = evidence.support(losses(relabelled, rate), family.log_prior)
        average = np.tensordot(support, relabelled, 1)
        temperature, rate = evidence.calibrate(average[:, ordinary], codes[ordinary], log_priors)
        if rate < _NEGLIGIBLE_FLIP_RATE:
            break
        shrunk = family.shrink(estimates, float(support @ family.positions))
        referee = Referee(shrunk, log_priors, temperature, rate)
        credence = referee.credence(family.X, codes, average)
        estimates, relabelled = family.held_out(each[0] * credence)

    rivals = trimmed, family.held_out(each[1])[1], family.held_out(each[2])[1], relabelled
    table = np.vstack([losses(held_out, rate) for held_out in rivals])
    # Wrong labels make the centres noisier, which calls for more shrinkage.
    log_prior = family.log_prior + _SHRINKAGE_PER_FLIP * rate * family.positions
    support = evidence.support(table, np.tile(log_prior, 4)).reshape(4, -1)
    position = float(support.sum(axis=0) @ family.positions)
    return Blend(support.sum(axis=1), position, referee), credence
