"""The steps of a flexible fit, in order. docs/fda.md gives the model."""

from __future__ import annotations

import numpy as np

from robustda.core.rows import Rows
from robustda.discriminant.auto import fit_auto
from robustda.discriminant.base import Fitted
from robustda.discriminant.families import Linear
from robustda.discriminant.fda.canonical import Canonical
from robustda.discriminant.fda.far_groups import MainFit
from robustda.discriminant.fda.gaps import Imputation
from robustda.discriminant.fda.last_pass import FAR_WEIGHT, is_far, refit
from robustda.discriminant.fda.members import Search
from robustda.discriminant.fda.notes import describe
from robustda.discriminant.fda.relevance import telling_gaps, tells_the_class
from robustda.discriminant.fda.rule import FlexibleRule, Inputs
from robustda.discriminant.fda.scale import CommonScale
from robustda.discriminant.fda.screen import fit_screen
from robustda.discriminant.fda.stacking import stack
from robustda.discriminant.rule import LinearRule
from robustda.outliers.screen import Screen


def fit_flexible(rows: Rows, interactions: bool) -> Fitted:
    """Make every choice on the sample, and then refit on all the rows in one pass."""
    # 1. The linear fit finds the far rows and wild cells.
    sample, linear = rows.sample.distinct, fit_auto(rows, Linear, hedge=False)
    assert linear.fences and linear.left_out and isinstance(linear.rule, LinearRule)
    X, codes, scored = sample.X, sample.codes, linear.left_out.positions
    screen: Screen | None = linear.screen
    far = is_far(screen, X, codes)
    flagged = np.flatnonzero(far | (linear.screen.fences.counts(X) > 0))
    # A line gains nothing from rows that lie far out on every side, but a curve may.
    if linear.left_out.weights.all() or tells_the_class(far, codes, sample.weights):
        screen, far = None, np.zeros_like(far)
    fences = linear.fences.opened(sample)
    # A large sample has more than its share of a rare class.
    given = sample.weights * (rows.distinct_counts / sample.counts)[codes]
    weights = given * (np.where(far, FAR_WEIGHT, 1) / given.mean())

    # 2. Put the features on one scale, and add an input for each kind of gap that tells the class.
    scale, gaps = CommonScale.fit(fences.blank(X[~far])), telling_gaps(np.isnan(X), codes, weights)
    inputs = Inputs(fences, scale, gaps)
    Z, n_levels = inputs.of(X), np.r_[scale.n_levels, np.full(len(gaps), 2)]

    # 3. Regress the class indicators on each basis.
    search = Search(sample, Z, weights, scored, n_levels)
    trials, relevance = search.trials(interactions, ~far, rows.distinct_counts.sum())

    # 4. Pool those and the linear rule, which comes last, by their left-out log-likelihoods.
    temperature, constants = linear.calibration
    linear_scores = linear.left_out.log_likelihoods / temperature + constants
    left_out = np.array([*(trial.left_out for trial in trials), linear_scores.T])
    # On large data a member costs a pass, and most of the time of each prediction, however light.
    mix, calibration = stack(left_out, codes[scored], search.evidence(left_out), rows.is_sampled)
    # The linear rule's constants move from the scores to the calibration.
    pooled = np.tensordot(mix, left_out, 1).T - mix[-1] * constants
    calibration = calibration._replace(
        constants=calibration.constants + mix[-1] * constants / calibration.temperature
    )

    # 5. See whether any rows that were set aside follow a rule of their own.
    main, groups = MainFit(sample, given, scored, pooled, calibration, rows.shares), {}
    if interactions:
        groups = dict(main.far_groups(linear.screen, flagged))

    # 6. Refit the members that have some weight, and put the rule together.
    chosen = [(trial, part) for trial, part in zip(trials, mix, strict=False) if part > 0]
    ridges = [trial.ridge for trial, _ in chosen]
    if rows.is_sampled and chosen:
        ridges = refit(rows, [trial.basis for trial, _ in chosen], inputs, screen)
    p, flexible_share = rows.n_features, float(mix[:-1].sum() / (mix.sum() or 1))
    scaled_screen, normal = fit_screen(sample, Z[:, :p], weights, scale, linear.screen.fences)
    rule = FlexibleRule(
        sample.centres,
        inputs,
        tuple(trial.member(part, own) for (trial, part), own in zip(chosen, ridges, strict=True)),
        Imputation.fit(Z[~far, :p], relevance[:p], rows.shares, flexible_share, calibration),
        linear.rule,
        float(mix[-1] / temperature),
        LinearRule(normal.centres, normal.scatter, rows.shares),
        Canonical.fit(pooled, codes[scored], weights[scored], min(len(sample.counts) - 1, p)),
        tuple(groups),
        linear.fences,
    )
    notes = describe(rows, far, fences, gaps, groups.values(), mix / calibration.temperature)
    record = linear.left_out._replace(
        log_likelihoods=pooled, linear=linear.left_out.log_likelihoods
    )
    return Fitted(rule, scaled_screen, notes, calibration, fences, record)
