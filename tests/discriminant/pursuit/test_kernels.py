"""The indices, cutoffs and grid, against slow and obvious twins."""

from itertools import pairwise, product

import numpy as np
import pytest
from scipy.stats import median_abs_deviation, ttest_ind

from robustda.discriminant.pursuit.cutoffs import CUTOFFS
from robustda.discriminant.pursuit.grid import grid_rules
from robustda.discriminant.pursuit.indices import as_index
from robustda.discriminant.pursuit.projections import Projections


def madn(x):
    return median_abs_deviation(x, scale="normal")


def qn(x):
    half = len(x) // 2 + 1
    differences = np.abs(x[:, None] - x)[np.triu_indices(len(x), 1)]
    return 2.21914 * np.sort(differences)[half * (half - 1) // 2 - 1]


def kept(x):
    return x[np.abs(x - np.median(x)) <= 2.24 * madn(x)]


LOCATIONS = {
    "mean": np.mean,
    "median": np.median,
    "mom": lambda x: kept(x).mean(),
    "winsorized": lambda x: x.clip(kept(x).min(), kept(x).max()).mean(),
}
SCALES = {"sd": lambda r: np.sqrt(r @ r / (len(r) - 2)), "mad": madn, "qn": qn}


def summaries(x, y, location, scale):
    first, second = LOCATIONS[location](x), LOCATIONS[location](y)
    return first, second, SCALES[scale](np.r_[x - first, y - second])


def slow_cutoff(name, x, y, weights, paper=False):
    """For a second class that lies higher."""
    parts = ("mean", "sd") if name == "mean" else ("median", "mad")
    first, second, scale = summaries(x, y, *parts)
    plug_in = (first + second) / 2 + scale**2 * np.log(weights[0] / weights[1]) / (second - first)
    if name in ("mean", "median"):
        return plug_in
    values = np.unique(np.r_[x, y])
    middles = [min(values[0] - 0.5, plug_in), max(values[-1] + 0.5, plug_in)]
    middles = np.array(middles + [(a + b) / 2 for a, b in pairwise(values)])
    a, b = weights[0] * (x > middles[:, None]).mean(1), weights[1] * (y < middles[:, None]).mean(1)
    losses = a + b if name == "adaptive" else abs(a - b)
    best = middles[losses < losses.min() + 1e-12]
    if paper:
        return best.max()
    return best[abs(best - plug_in) < abs(best - plug_in).min() + 1e-9].mean()


def slow_index(index, x, y, cutoff=None):
    if index == "mad":
        return abs(np.median(y) - np.median(x)) / madn(np.r_[x, y])
    if index == "chen":
        return -np.sum(x > cutoff) - np.sum(y < cutoff)
    named = {"fisher": ("mean", "sd"), "huber": ("median", "mad"), "qn": ("median", "qn")}
    first, second, scale = summaries(x, y, *named.get(index, index))
    return abs(second - first) / scale


def scores(seed, sizes=(23, 30), decimals=12):
    rng = np.random.default_rng(seed)
    shifts = rng.choice([-1.5, 1.5], (40, 1))
    x, y = rng.standard_t(3, (40, sizes[0])), shifts + rng.standard_t(3, (40, sizes[1]))
    return x.round(decimals), y.round(decimals)


@pytest.mark.parametrize("index", ["fisher", "mad", "huber", "qn", *product(LOCATIONS, SCALES)])
def test_index_matches_its_twin(index):
    x, y = scores(0)
    both = Projections.of(x.copy(), y.copy())
    expected = [slow_index(index, a, b) for a, b in zip(x, y, strict=True)]
    np.testing.assert_allclose(as_index(index)(both, CUTOFFS["median"], both.signs), expected)


def test_fishers_index_is_the_t_statistic_without_its_sample_sizes():
    x, y = scores(1)
    both = Projections.of(x.copy(), y.copy())
    values = as_index("fisher")(both, CUTOFFS["mean"], both.signs) / np.sqrt(1 / 23 + 1 / 30)
    np.testing.assert_allclose(values, abs(ttest_ind(x, y, axis=1).statistic))


@pytest.mark.parametrize("decimals", [12, 1])
@pytest.mark.parametrize("weights", [(1, 1), (23, 30), (0.9, 0.1), (1, 200)])
@pytest.mark.parametrize("name", CUTOFFS)
def test_cutoff_matches_its_twin(name, weights, decimals):
    x, y = scores(2, decimals=decimals)
    both = Projections.of(x.copy(), y.copy(), weights)
    signs = np.sign(both.gap("mean" if name == "mean" else "median"))
    rows = zip(x, y, signs, strict=True)
    expected = [sign * slow_cutoff(name, sign * a, sign * b, weights) for a, b, sign in rows]
    np.testing.assert_allclose(CUTOFFS[name](both, signs), expected, atol=1e-9)


@pytest.mark.parametrize("name", CUTOFFS)
def test_chens_index_counts_the_errors_under_the_cutoff(name):
    x, y = scores(3)
    both = Projections.of(x.copy(), y.copy(), (23, 30))
    rows = zip(x, y, both.signs, CUTOFFS[name](both, both.signs), strict=True)
    expected = [slow_index("chen", sign * a, sign * b, sign * cut) for a, b, sign, cut in rows]
    np.testing.assert_allclose(as_index("chen")(both, CUTOFFS[name], both.signs), expected)


def test_adaptive_cutoff_favours_neither_class_on_symmetric_scores():
    both = Projections.of(np.array([[-3.0, -2, 1]]), np.array([[-1.0, 2, 3]]))
    assert CUTOFFS["adaptive"](both, both.signs) == 0


@pytest.mark.parametrize(
    "method", [("fisher", "mean"), *product(["mad", "huber", "chen"], ["median", "adaptive"])]
)
def test_grid_matches_a_loop_over_the_angles(method):
    index, name = method
    rng = np.random.default_rng(4)
    first, second = rng.normal(0, 1, (50, 16, 2)), rng.normal([1, -1], 1, (50, 16, 2))
    coef, intercept = grid_rules(first, second, [method])[method]
    centre = np.mean if index in ("fisher", "chen") else np.median
    for sample in 0, 49:
        trials = []
        for angle in np.radians(range(180)):
            a = np.array([np.cos(angle), np.sin(angle)])
            a *= np.sign(centre(second[sample] @ a) - centre(first[sample] @ a))
            x, y = first[sample] @ a, second[sample] @ a
            cutoff = slow_cutoff(name, x, y, (1, 1), paper=True)
            trials.append((slow_index(index, x, y, cutoff), *a, -cutoff))
        best = max(trials, key=lambda trial: trial[0])
        np.testing.assert_allclose([*coef[sample], intercept[sample]], best[1:], atol=1e-12)
