"""The fitted rule: a sum of log-likelihoods from the linear rule, the curves and the kernels."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from robustda._types import Array, Codes
from robustda._validation import refuse_infinities
from robustda.discriminant.fda.bases import Curves, Kernel
from robustda.discriminant.fda.canonical import Canonical
from robustda.discriminant.fda.gaps import LEAST_RELEVANCE, Imputation
from robustda.discriminant.fda.scale import CommonScale
from robustda.discriminant.rule import LinearRule
from robustda.outliers.cells import Fences
from robustda.outliers.screen import Screen

# A gap's indicator then has about the spread of a feature, if it is missing half of the time.
_GAP_HEIGHT = 2.0
# So many rows' basis values fit the processor's cache.
_BLOCK_ROWS = 512


def blocks(n_rows: int) -> list[slice]:
    """Runs of rows to expand at a time."""
    return [slice(start, start + _BLOCK_ROWS) for start in range(0, n_rows, _BLOCK_ROWS)]


@dataclass(frozen=True, eq=False)
class Inputs:
    """What the bases see: the features on the common scale, then whether each of `gaps` is blank.

    A cell outside the `fences` is filled in like a blank, but does not count as one.
    """

    fences: Fences
    scale: CommonScale
    gaps: Codes

    def tame(self, X: Array) -> Array:
        """X with NaN in its wild cells. Unlike `Fences.blank`, it keeps every other cell."""
        wild = self.fences.wild(X)
        if not wild.any():
            return X
        refuse_infinities(X)
        return np.where(wild, np.nan, X)

    def of(self, X: Array) -> Array:
        """The inputs of rows as given."""
        Z = self.scale.complete(self.tame(X))
        return np.hstack([Z, _GAP_HEIGHT * np.isnan(X[:, self.gaps])]) if len(self.gaps) else Z


@dataclass(frozen=True, eq=False)
class Member:
    """Its log-likelihoods are ``basis.expand(inputs) @ coefficients + constants``."""

    basis: Curves | Kernel
    coefficients: Array
    constants: Array


@dataclass(frozen=True, eq=False)
class FarGroup:
    """The rule for rows that `screen` flags, and that lie within the fences of `inputs`.

    Their log-likelihoods are those of the `members`, plus the `constants`. `shift` is each
    feature's share in the group's squared distance from the other rows.
    """

    screen: Screen
    inputs: Inputs
    members: tuple[Member, ...]
    constants: Array
    shift: Array

    def log_likelihoods(self, X: Array) -> Array:
        """Of its own rows."""
        return _scores(self.members, len(self.constants), self.inputs.of(X)) + self.constants


@dataclass(frozen=True, eq=False)
class FlexibleRule:
    """Log-likelihoods are those of the `members`, plus `linear_weight` times the `linear` rule's.

    Attributes
    ----------
    centres : the classes' medians.
    linear : sees the features in their own units, held within the training range.
    normal : the classes' means and scatter on the common scale, for distances.
    far_groups : each answers in their place for rows of its own.
    linear_fences : the linear rule's own, which may be narrower than those of `inputs`.
    """

    centres: Array
    inputs: Inputs
    members: tuple[Member, ...]
    imputation: Imputation
    linear: LinearRule
    linear_weight: float
    normal: LinearRule
    canonical: Canonical
    far_groups: tuple[FarGroup, ...] = ()
    linear_fences: Fences | None = None

    @property
    def is_additive(self) -> bool:
        """Whether an ordinary, complete row's log-likelihoods are a sum of curves."""
        return all(isinstance(member.basis, Curves) for member in self.members)

    def log_likelihoods(self, X: Array) -> Array:
        """Of shape (n, K), up to a constant in each row. Cells may be missing or wild."""
        scores = self._main(X)
        for group, rows in self._grouped(X):
            scores[rows] = group.log_likelihoods(X[rows])
        return scores

    def _main(self, X: Array) -> Array:
        """The log-likelihoods, were there no far groups."""
        Z, tame = self.inputs.of(X), self.inputs.tame(X)
        scores, unknown = self._flexible(Z), np.isnan(tame)
        if self.members and unknown.any():
            # The members have learnt what a telling blank means.
            unknown[:, self.inputs.gaps] &= ~np.isnan(X[:, self.inputs.gaps])
            doubtful = np.flatnonzero(unknown @ self.imputation.relevance > LEAST_RELEVANCE)
            for rows in (doubtful[block] for block in blocks(len(doubtful))):
                scores[rows] = self.imputation.log_likelihoods(
                    self._flexible, Z[rows], unknown[rows], self.inputs.scale.correlation
                )
        if self.linear_weight:
            scores += self.linear_weight * self.linear.log_likelihoods(self._for_linear(tame))
        return scores

    def _for_linear(self, tame: Array) -> Array:
        """The cells that the linear rule saw when it earned its weight, and no others."""
        return self.inputs.scale.clip(
            self.linear_fences.blank(tame) if self.linear_fences else tame
        )

    def distances(self, X: Array) -> Array:
        """Squared Mahalanobis distances (n, K) on the common scale, over the cells present."""
        refuse_infinities(X)
        return self.normal.distances(self.inputs.scale.apply(X))

    def variates(self, X: Array) -> Array:
        """Rows on the canonical variates."""
        return self.log_likelihoods(X) @ self.canonical.coefficients - self.canonical.origin

    def parts(self, X: Array, first: Codes, second: Codes) -> Array:
        """Each feature's part, (n, p), in each row's log-likelihood of `first` less `second`.

        The parts add up to that difference, less a constant for each pair of classes. An
        interaction is shared among its features. A gap has the part of the value that fills it.
        """
        Z, p = self.inputs.of(X), X.shape[1]
        parts = _parts(self.members, Z, first, second)
        parts[:, self.inputs.gaps] += parts[:, p:]
        tame, slopes = self.inputs.tame(X), self.linear_weight * self.linear.functions[0]
        tame = self._for_linear(tame)
        filled = self.linear.filled(tame)
        parts = parts[:, :p] + (filled - self.linear.origin) * (slopes[first] - slopes[second])

        # The doubt about a row's gaps moves its scores too.
        rows = np.flatnonzero(np.isnan(tame).any(axis=1))
        if len(rows):
            shifts = self._main(X[rows]) - self._flexible(Z[rows])
            shifts -= self.linear_weight * self.linear.log_likelihoods(filled[rows])
            shift = _odds(shifts, first[rows], second[rows])
            blame = np.isnan(tame[rows]) * (self.imputation.relevance + 1e-12)
            parts[rows] += blame * (shift / blame.sum(axis=1))[:, None]

        # What a far group's own parts leave is due to the features that set it apart.
        for group, rows in self._grouped(X):
            pairs = first[rows], second[rows]
            own = _parts(group.members, group.inputs.of(X[rows]), *pairs)
            change = _odds(group.log_likelihoods(X[rows]) - self._main(X[rows]), *pairs)
            parts[rows] = own + np.outer(change + np.sum(parts[rows] - own, axis=1), group.shift)
        return parts

    def _grouped(self, X: Array) -> Iterator[tuple[FarGroup, Codes]]:
        """Each far group that has rows in X, with those. A row goes to the first that suits it."""
        free = np.ones(len(X), bool)
        for group in self.far_groups:
            rows = np.flatnonzero(free & (group.inputs.fences.counts(X) == 0))
            rows = rows[group.screen.flags(X[rows], np.zeros_like(rows))]
            free[rows] = False
            if len(rows):
                yield group, rows

    def _flexible(self, Z: Array) -> Array:
        """The members' log-likelihoods, from the inputs."""
        return _scores(self.members, len(self.centres), Z)


def _scores(members: tuple[Member, ...], n_classes: int, Z: Array) -> Array:
    scores = np.zeros((len(Z), n_classes))
    for member in members:
        for block in blocks(len(Z)):
            scores[block] += member.basis.expand(Z[block]) @ member.coefficients
        scores += member.constants
    return scores


def _parts(members: tuple[Member, ...], Z: Array, first: Codes, second: Codes) -> Array:
    parts = np.zeros(Z.shape)
    for member in members:
        by_class = member.coefficients.T
        for block in blocks(len(Z)):
            differences = by_class[first[block]] - by_class[second[block]]
            parts[block] += member.basis.parts(Z[block], differences)
    return parts


def _odds(scores: Array, first: Codes, second: Codes) -> Array:
    each = np.arange(len(scores))
    return scores[each, first] - scores[each, second]
