"""Each class against the rest, on held-out rows: sensitivity, specificity, ROC and calibration."""

from typing import Any

import numpy as np
from scipy.special import stdtr

from robustda._types import Array, Mask
from robustda.diagnostics.intervals import Interval, discounted, share_interval, wilson
from robustda.diagnostics.trial import Trial

# On noise, two alike rows of one class each help the other when it is held out. Every such
# coincidence so counts twice, which doubles the variance of a cross-validated area.
_NULL_DEPENDENCE = 2.0
_FEWEST_IN_BIN = 10


def class_rates(trial: Trial) -> dict[str, Any]:
    """The columns of a table with a line for each class. Each rate has a 95% interval."""
    weights, units, lines = trial.weights, trial.units, []
    for code in range(len(trial.classes)):
        own, named = trial.codes == code, trial.mean(trial.predicted == code)
        sensitivity = share_interval(named, weights * own, units)
        specificity = share_interval(1 - named, weights * ~own, units)
        lines.append([*sensitivity, *specificity, *auc_interval(trial, code)])
    rates = ("sensitivity", "specificity", "auc")
    names = [rate + end for rate in rates for end in ("", "_low", "_high")]
    rows = np.bincount(trial.codes, trial.cases.counts[trial.scored], len(trial.classes))
    table = {"class": trial.classes, "rows": whole_if_exact(rows)}
    return table | dict(zip(names, np.transpose(lines), strict=True))


def whole_if_exact(counts: Any) -> Any:
    """Counts as integers, unless weights or repeats have made some fractional."""
    return counts.astype(np.int64) if np.array_equal(counts, counts.round()) else counts


def auc_interval(trial: Trial, code: int) -> Interval:
    """The area under a class's ROC curve, with Wilson's interval on DeLong's variance."""
    own = trial.codes == code
    if trial.probabilities is None or not _has_both(trial, own):
        return np.nan, np.nan, np.nan
    area, influence = auc(trial, code)
    m = min(len(np.unique(trial.units[side])) for side in (own, ~own))
    # A perfect area has no variance, and is then as sure as m successes out of m.
    n = (area * (1 - area) + m**-2.0) / (unit_variance(trial, influence) + m**-3.0)
    return wilson(area, discounted(n, m, m))


def auc(trial: Trial, code: int) -> tuple[float, Array]:
    """The chance that a row of the class outscores another, and each row's influence on that."""
    own, weights = trial.codes == code, trial.weights
    placements = np.zeros(trial.predicted.shape)
    for placed, scores, held in zip(placements, trial.scores(code), trial.held_out, strict=True):
        rivals = ~own if not (held & ~own).any() else held & ~own
        members = own if not (held & own).any() else held & own
        placed[own] = _share_below(scores[own], scores[rivals], weights[rivals])
        placed[~own] = 1 - _share_below(scores[~own], scores[members], weights[members])
    placement = trial.mean(placements)
    shares = weights / np.where(own, weights[own].sum(), weights[~own].sum())
    area = float(shares[own] @ placement[own])
    return area, shares * (placement - area)


def unit_variance(trial: Trial, influence: Array) -> float:
    """The variance of a statistic, from its rows' influences summed within units."""
    return float(np.sum(np.bincount(trial.units, influence) ** 2))


def chance_p_value(trial: Trial) -> float:
    """The p-value that held-out probabilities rank the rows no better than chance.

    It tests the mean of the classes' areas, so a rare class counts as much as any other.
    """
    sides = [trial.codes == code for code in range(len(trial.classes))]
    codes = [code for code, own in enumerate(sides) if _has_both(trial, own)]
    if trial.probabilities is None or len(codes) < 2:
        return np.nan
    areas, influences = zip(*(auc(trial, code) for code in codes), strict=True)
    sizes = np.array([len(np.unique(trial.units[sides[code]])) for code in codes])
    # Under the null, placements are uniform. That bounds the variance where a few rows agree.
    uniform = np.sum(1 / (12 * sizes)) / (len(codes) - 1) ** 2
    variance = max(unit_variance(trial, np.mean(influences, axis=0)), uniform)
    statistic = (np.mean(areas) - 0.5) / np.sqrt(_NULL_DEPENDENCE * variance)
    return float(stdtr(max(sizes.sum() - 2, 1), -statistic))


def roc(trial: Trial, code: int) -> tuple[Array, Array]:
    """A class's false and true positive rates, over all the repeats."""
    held, rows = trial.held_out, np.nonzero(trial.held_out)[1]
    own, weights = trial.codes[rows] == code, (trial.weights / held.sum(axis=0))[rows]
    # scikit-learn's `roc_curve` takes longer to import than a small report takes to compute.
    cutoffs = 1 + np.unique(-trial.scores(code)[held], return_inverse=True)[1]
    false, true = (np.cumsum(np.bincount(cutoffs, weights * side)) for side in (~own, own))
    return false / false[-1], true / true[-1]


def calibration(trial: Trial, code: int, bins: int) -> Array:
    """For bins of a class's probability: its mean, and the class's share with its interval.

    It rests on the first repeat. A bin with few rows joins the one below.
    """
    scores, own = trial.scores(code)[0], 1.0 * (trial.codes == code)
    weights = trial.weights * trial.held_out[0]
    scores = np.nan_to_num(scores)
    # Halfway between even steps of probability and of rows, so that neither a crowd of sure rows
    # nor a rare class's few high probabilities takes all the bins.
    ranks = _share_below(scores, scores, weights)
    places = np.minimum((scores / (scores.max() or 1) + ranks) * bins // 2, bins - 1)
    for place in range(bins - 1, 0, -1):
        if np.count_nonzero(weights[places == place]) < _FEWEST_IN_BIN:
            places[places == place] -= 1
    inside = [weights * (places == place) for place in np.unique(places[weights > 0])]
    return np.array(
        [[np.average(scores, weights=w), *share_interval(own, w, trial.units)] for w in inside]
    )


def _has_both(trial: Trial, own: Mask) -> bool:
    return bool(trial.weights[own].any() and trial.weights[~own].any())


def _share_below(scores: Array, others: Array, weights: Array) -> Array:
    """For each score, the weighted share of the others that are lower. A tie counts half."""
    order = np.argsort(others)
    below = np.r_[0, np.cumsum(weights[order])]
    ends = (np.searchsorted(others[order], scores, side) for side in ("left", "right"))
    return sum(below[end] for end in ends) / (2 * below[-1])
