"""The best subsets of a sample's variables: a shortlist, one robust fit, and a search on that."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from robustda._types import Array, Codes
from robustda.core.sample import Sample
from robustda.core.scatter import Scatter
from robustda.covariance.auto.reweighting import filling_estimate
from robustda.covariance.auto.trimming import trim
from robustda.discriminant.rule import LinearRule, QuadraticRule
from robustda.discriminant.selection.search import Gaussians, best_subsets
from robustda.discriminant.selection.shortlist import shortlist
from robustda.outliers.cells import Fences

# In the quadratic rule, the pooled scatter counts as this many rows beside a class's own.
_POOLED_ROWS = 10


@dataclass(frozen=True)
class Search:
    """What is asked of every sample.

    Attributes
    ----------
    variables : for each feature, its variable, from 0 up.
    shares : the classes' shares of all the rows.
    sizes : the numbers of variables to find subsets of.
    candidates : how many variables the shortlist holds.
    """

    variables: Codes
    shares: Array
    sizes: list[int]
    candidates: int
    quadratic: bool

    def run(self, sample: Sample) -> Subsets:
        """Search one sample."""
        listed = np.arange(self.variables.max() + 1)
        if len(listed) > self.candidates:
            listed = shortlist(*self._rough_moments(sample), self.variables, self.candidates)
        features = np.isin(self.variables, listed)
        sample = sample.of_columns(features)
        fences, origin, unit, classes = self._fit(
            sample, listed.searchsorted(self.variables[features])
        )
        found = list(best_subsets(classes, self.sizes[-1]))
        chosen = [listed[found[size - 1]] for size in self.sizes]
        return Subsets(
            chosen, self.variables, np.flatnonzero(features), fences, origin, unit, classes
        )

    def _fit(self, sample: Sample, variables: Codes) -> tuple[Fences, Array, Array, Gaussians]:
        """Classes without their wild cells and far rows.

        Unlike `Auto`'s, the scatter is not shrunk if the rows allow: a few variables will need no
        shrinkage, and it would blur the close correlations by which pairs work together.
        """
        trimmed, distances = trim(sample)
        fences = trimmed.fences.stretched(sample, distances.ordinary).tightened(sample)
        tame, weights = fences.blank(sample.X, sample.codes), sample.weights * distances.ordinary
        residuals = filling_estimate(sample, trimmed, weights, tame).residuals(tame, sample.codes)
        estimate = sample.fit(residuals, weights)
        estimate = estimate.shrunk(max(1 - len(tame) / (2 * tame.shape[1]), 0))
        origin, unit = estimate.centres[0], estimate.scatter.scale
        centres = (estimate.centres - origin) / unit
        scatters = replace(estimate.scatter, scale=np.ones(len(unit))).matrix[None]
        if self.quadratic:
            rows = (residuals.filled() - origin) / unit - centres[sample.codes]
            own = weights * (sample.codes == np.arange(len(centres))[:, None])
            scatters = np.array([(rows.T * w) @ rows for w in own]) + _POOLED_ROWS * scatters
            scatters /= own.sum(axis=1)[:, None, None] + _POOLED_ROWS
            # Or a value that one class happens to lack would look like a difference in spread.
            scatters += np.diag((sample.tie_deviations / unit) ** 2)
        presence = np.maximum(1 - np.average(np.isnan(sample.X), 0, sample.weights), 0)
        classes = Gaussians(centres, scatters, self.shares, sample.counts, variables, presence)
        return fences, origin, unit, classes

    def _rough_moments(self, sample: Sample) -> tuple[Array, Array, Array]:
        """What `shortlist` needs, in time proportional to the cells."""
        fences = Fences.around(sample).tightened(sample)
        kept = ~(np.isnan(sample.X) | fences.wild(sample.X, sample.codes))
        own = sample.weights * (sample.codes == np.arange(len(self.shares))[:, None])
        counts = np.maximum(own @ kept, 1e-9)
        residuals = np.where(kept, sample.residuals, 0)
        shifts = own @ residuals / counts
        residuals -= kept * shifts[sample.codes]
        squares = own @ residuals**2
        pooled = squares.sum(axis=0) / counts.sum(axis=0) + (sample.resolution / sample.scale) ** 2
        centres = (sample.centres - sample.centres[0]) / sample.scale + shifts
        # A centre that rests on few cells is far out by chance.
        trust = counts / sample.counts[:, None]
        gaps = (centres - self.shares @ centres) * np.sqrt(self.shares[:, None] * trust / pooled)
        spreads = np.zeros(len(pooled))
        if self.quadratic:
            variances = (squares + _POOLED_ROWS * pooled) / (counts + _POOLED_ROWS)
            variances += (sample.tie_deviations / sample.scale) ** 2
            spreads = np.log(self.shares @ variances) - self.shares @ np.log(variances)
        residuals *= np.sqrt(sample.weights[:, None] / (pooled * counts.sum(axis=0)))
        return residuals, gaps, spreads


@dataclass(frozen=True, eq=False)
class Subsets:
    """The variables `chosen` for each size, and the fit to the shortlist's `features`."""

    chosen: list[Codes]
    variables: Codes
    features: Codes
    fences: Fences
    origin: Array
    unit: Array
    classes: Gaussians

    def log_likelihoods(self, X: Array) -> Array:
        """Of some rows under each subset's rule: (sizes, rows, classes)."""
        with np.errstate(over="ignore"):
            rows = (self.fences.blank(X[:, self.features]) - self.origin) / self.unit
        results = []
        for chosen in self.chosen:
            at = np.flatnonzero(np.isin(self.variables[self.features], chosen))
            centres, ones = self.classes.centres[:, at], np.ones(len(at))
            scatters = [
                Scatter.from_matrix(s[np.ix_(at, at)], ones, ones) for s in self.classes.scatters
            ]
            rule: LinearRule | QuadraticRule = QuadraticRule(centres, tuple(scatters))
            if len(scatters) == 1:
                rule = LinearRule(centres, scatters[0], self.classes.shares)
            results.append(rule.log_likelihoods(rows.take(at, axis=1)))
        return np.array(results)
