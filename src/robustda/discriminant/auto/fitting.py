"""The default method's steps, in order."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from robustda._types import Array, Codes
from robustda.core.copies import digests
from robustda.core.moments import Estimate
from robustda.core.rows import Rows
from robustda.core.sharing import remembered
from robustda.covariance.auto.reweighting import consistency
from robustda.covariance.auto.trimming import trim
from robustda.covariance.iteration import resized
from robustda.discriminant.auto.candidates import (
    Candidate,
    MakeFamily,
    candidates,
    choose_candidate,
    has_gross_outliers,
)
from robustda.discriminant.auto.flooding import flooded_classes, trim_again
from robustda.discriminant.auto.last_pass import fit_all_rows
from robustda.discriminant.auto.notes import describe
from robustda.discriminant.auto.weighting import ModelAverage, average_models
from robustda.discriminant.base import Fitted
from robustda.discriminant.calibration import (
    Calibration,
    LeftOut,
    calibrate,
    choose_taper,
    dependence,
    hedged,
)
from robustda.discriminant.families import Linear
from robustda.discriminant.model_average import rows_at, scored_rows
from robustda.discriminant.rule import LinearRule, QuadraticRule, tapered
from robustda.outliers.screen import Screen

# Calibration scores one fit and not dozens, so it can afford more rows.
_CALIBRATION_EFFORT = 10


def fit_auto(rows: Rows, make_family: MakeFamily, hedge: bool = True) -> Fitted:
    """Make every choice on the sample, and then weight all the rows in one pass.

    A caller that calibrates the result again has no use for `hedge`, the last softening.
    """
    fitted, unhedged = _fit(rows, make_family)
    return fitted if hedge else fitted._replace(calibration=unhedged)


@remembered
def _fit(rows: Rows, make_family: MakeFamily) -> tuple[Fitted, Calibration]:
    # 1. Find the far rows and wild cells.
    sample = rows.sample.distinct
    trimmed, distances = trim(sample) if make_family is Linear else trim(sample, True)
    if floods := flooded_classes(sample, trimmed, distances):
        trimmed, distances = trim_again(sample, distances, floods)

    # 2. Decide whether to set them aside, and then how to weight and shrink.
    rivals = candidates(sample, trimmed, distances, make_family)
    robust = next(rivals)
    candidate = choose_candidate(robust, rivals, distances)
    average, family = average_models(candidate, distances), candidate.family

    # 3. Make that fit.
    on_sample = candidate.fit(average.weights)
    unshrunk, position = on_sample, average.position
    if rows.is_sampled:
        unshrunk = fit_all_rows(rows, trimmed, candidate, average.weighting)
        position = family.for_more_rows(position, rows.distinct_counts.sum() / len(sample.X))
    factor = consistency(average.weighting.weights, distances, int(sample.measured.sum()))
    estimates = [resized(each, factor) for each in family.shrink(unshrunk, position)]
    rule = family.rule(estimates)

    # 4. Set the screen. Far rows that were kept would hide themselves, so gross ones are left out.
    screening = family.for_screening(position, trimmed.estimate.shrinkage)
    if candidate is not robust and has_gross_outliers(distances):
        reference = [robust.family.pooled.shrunk(trimmed.estimate.shrinkage)]
        fences, fitted = robust.fences, (robust.family.X, robust.weights)
    else:
        reference = estimates
        if screening != position:
            reference = [resized(each, factor) for each in family.shrink(unshrunk, screening)]
        fences, fitted = candidate.fences, (family.X, average.weights)
    screen, unlike = Screen.calibrate(reference, rows, fences, fitted)
    outliers = screen.flags(sample.X, sample.codes, unlike)

    # 5. Calibrate, on the rows that new ones are taken to be like.
    scored = scored_rows(sample, _CALIBRATION_EFFORT)
    X, codes, weights = rows_at(sample.X, scored), sample.codes[scored], sample.weights[scored]
    if floods:
        weights = weights * ~outliers[scored]
    elif candidate.trims:
        # Replicates look like clusters, so with groups only the screen is believed.
        clustered = distances.clustered[scored] & (sample.folds is None)
        weights = weights * ~(clustered | unlike[scored])
    # A row pulls on the fit less as there are more rows beside it.
    pulls = (sample.counts / rows.distinct_counts)[codes, None] / factor
    left_out = rule.log_likelihoods(candidate.fences.blank(X))
    left_out = left_out - pulls * _optimism(candidate, on_sample, average, scored)
    if isinstance(rule, LinearRule):
        rule = replace(rule, shares=rows.shares)
    elif isinstance(rule, QuadraticRule) and not floods:
        rule = replace(rule, taper=choose_taper(left_out, codes, weights))
        left_out = tapered(left_out, rule.taper)
    evidence = weights / dependence(sample, scored, left_out)
    calibration = unhedged = calibrate(left_out, codes, evidence, rows.shares, bool(floods))
    if not weights.all():
        real = sample.weights[scored] * ((weights > 0) | ~outliers[scored])
        calibration = hedged(calibration, left_out, codes, real, rows.shares)

    notes = describe(rows, trimmed, distances, candidate, average, calibration.temperature)
    notes.append(family.describe(estimates, position))
    left_out = left_out - left_out.max(axis=1, keepdims=True)
    record = LeftOut(scored, digests(X), codes, weights, left_out)
    return Fitted(rule, screen, notes, calibration, candidate.fences, record, outliers), unhedged


def _optimism(
    candidate: Candidate, estimates: list[Estimate], average: ModelAverage, rows: Codes
) -> Array:
    """What these rows' log-likelihoods (n, K) gain from being in the fit to the sample."""
    family, sample, position = candidate.family, candidate.family.sample, average.position
    # The closed form leaves a row out of all but the columns' variances. With more columns than
    # rows, that alone would pass for a signal.
    folds = sample.deal() if sample.is_wide else sample.folds
    # How a row's gaps were filled barely moves its gain, so thousands are not filled in afresh.
    seen = candidate.seen if len(rows) == len(candidate.rows) else None
    left_out = family.left_out(estimates, average.weights, np.array([position]), rows, seen, folds)
    rule = family.rule(family.shrink(estimates, position))
    return rule.log_likelihoods(rows_at(family.X, rows) if seen is None else seen) - left_out[0].T
