import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from robustda.study.design import Design
from robustda.study.samples import Block, block_sizes


def block(classes=({}, {"mean": 1}), number=0, **design):
    design = {"populations": {"x": list(classes)}, "n": 40, "p": 2, "replications": 24} | design
    return Block(Design.parse(design).scenarios()[0], number)


@pytest.mark.parametrize(
    ("distribution", "margin"),
    [
        ({}, stats.norm()),
        ({"family": "t", "df": 3}, stats.t(3)),
        ({"family": "cauchy"}, stats.cauchy()),
        ({"family": "lognormal", "log_sd": 0.5}, stats.lognorm(0.5)),
    ],
)
def test_margins_follow_their_family(distribution, margin):
    moved = distribution | {"mean": [0, 5], "sd": [1, 3], "correlation": 0.5}
    z = (block([moved, {}], n=20_000).groups[0][0, :, 1] - 5) / 3
    if "log_sd" in distribution:
        z = z * margin.std() + margin.mean()
    assert stats.kstest(z, margin.cdf).pvalue > 0.01


@pytest.mark.parametrize("family", [{}, {"family": "lognormal", "log_sd": [0.05, 0.7, 0.5]}])
def test_rows_have_the_stated_correlation(family):
    matrix = [[1, 0.5, -0.2], [0.5, 1, 0], [-0.2, 0, 1]]
    rows = block([family | {"correlation": matrix}, {}], n=100_000, p=3).groups[0][0]
    assert_allclose(np.corrcoef(rows.T), matrix, atol=0.012)


def test_exact_errors_match_a_large_test_sample():
    mixture = [{"weight": 3, "correlation": 0.6}, {"family": "cauchy", "mean": -2, "sd": [1, 4]}]
    other = {"family": "t", "df": 4, "mean": [1, 2], "sd": [2, 1], "correlation": -0.4}
    samples = block([mixture, other], n_test=200_000)
    coef, intercept = np.array([[1.0, 0.5], [-1, 2], [0, 0]]), np.array([-1.0, 0.3, 1])
    second = np.einsum("kij,rj->rki", samples.test[0], coef) + intercept[:, None, None] > 0
    counted = np.column_stack([second[:, 0].mean(axis=1), 1 - second[:, 1].mean(axis=1)])
    assert_allclose(samples.exact_errors(coef, intercept), counted, atol=0.004)


@pytest.mark.parametrize("kind", ["rows", "cells"])
def test_an_exact_share_of_each_column_is_moved(kind):
    entry = {"kind": kind, "fraction": 0.25, "shift": 1000, "direction": "opposite"}
    samples = block(contamination=[entry], p=6)
    for rows, sign in zip(samples.groups, [1, -1], strict=True):
        bad = sign * rows > 500
        assert_array_equal(bad.sum(axis=1), 10)
        assert (bad.any(axis=2).sum() == bad.all(axis=2).sum()) == (kind == "rows")
    assert np.abs(samples.test).max() < 10


def test_wrong_labels_go_evenly_to_the_other_classes():
    classes = [{"mean": 100 * k} for k in range(3)]
    entry = {"kind": "labels", "fraction": 0.1}
    X, y = block(classes, n=[[20, 40, 60]], contamination=[entry]).training
    source = (X[0, :, 0] / 100).round()
    counts = stats.contingency.crosstab(source, y[0]).count
    assert_array_equal(counts, [[18, 1, 1], [2, 36, 2], [3, 3, 54]])


def test_blocks_cover_the_replications_with_different_samples():
    assert sum(block_sizes(block(replications=2001).scenario)) == 2001
    assert not np.isin(block(number=0).groups, block(number=1).groups).any()
    assert not np.isin(block().groups, block().test).any()
