"""The named estimators against robustbase, rrcov and MASS. reference.R made reference.json."""

import json
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import chi2

from robustda.covariance import MCD, MM, MRCD, MVE, OGK, M, S

HERE = Path(__file__).parent
REFERENCE = json.loads((HERE / "reference.json").read_text())
MARGIN = 0.01  # of a log-determinant, for each dimension


@cache
def load(name):
    data, group = name.split("/")
    table = np.loadtxt(HERE.parent / "data" / f"{data}.csv", str, delimiter=",", skiprows=1)
    return table[(table[:, -1] == group) | (group == "all"), :-1].astype(float)


def heavily_tied(X):
    """There we add a ridge on purpose, where R's estimates collapse or nearly so."""
    return np.mean(np.median(X, axis=0) == X, axis=0).max() > 0.3


def against(method):
    names = [name for name in REFERENCE if method in REFERENCE[name]]
    cases = [
        pytest.param(load(name), REFERENCE[name][method], id=name)
        for name in names
        if not heavily_tied(load(name))
    ]
    assert len(cases) >= 25
    return pytest.mark.parametrize(("X", "theirs"), cases)


def log_det(matrix):
    return np.linalg.slogdet(matrix)[1]


def assert_no_worse(matrix, objective, margin=MARGIN):
    assert (log_det(matrix) - objective) / len(matrix) <= margin


def assert_same_fit(location, covariance, theirs, tolerance):
    deviations = np.sqrt(theirs["variances"])
    gaps = [
        (location - theirs["location"]) / deviations,
        np.diagonal(covariance) / deviations**2 - 1,
        (covariance[0] - theirs["first_row"]) / deviations / deviations[0],
        [(log_det(covariance) - theirs["log_determinant"]) / len(location)],
    ]
    np.testing.assert_allclose(np.concatenate(gaps), 0, atol=tolerance)


def squared_distances(X, location, covariance):
    return np.sum((X - location) * np.linalg.solve(covariance, (X - location).T).T, axis=1)


@against("mcd")
def test_mcd_finds_a_subset_as_tight_as_covmcds(X, theirs):
    model = MCD().fit(X)
    subset = X[model.raw_support_]
    assert len(subset) == theirs["size"]
    assert_no_worse(np.cov(subset.T), theirs["objective"])
    np.testing.assert_allclose(model.raw_location_, subset.mean(axis=0))
    np.testing.assert_allclose(model.location_, X[model.support_].mean(axis=0))


@against("mcd_75")
def test_support_fraction_is_covmcds_alpha(X, theirs):
    subset = X[MCD(support_fraction=0.75).fit(X).raw_support_]
    assert len(subset) == theirs["size"]
    assert_no_worse(np.cov(subset.T), theirs["objective"])


@against("mve")
def test_mve_finds_an_ellipsoid_as_small_as_covmves(X, theirs):
    model = MVE().fit(X)
    distances = squared_distances(X, model.raw_location_, model.raw_covariance_)
    radius = np.sort(distances)[theirs["size"] - 1]
    assert_no_worse(radius * model.raw_covariance_, theirs["objective"])


@against("mrcd")
def test_mrcd_finds_a_subset_as_tight_as_covmrcds(X, theirs):
    model = MRCD(rho=theirs["rho"]).fit(X)
    assert model.support_.sum() == theirs["size"]
    assert_no_worse(model.covariance_, theirs["objective"])


@against("mrcd")
def test_mrcd_regularises_as_much_as_covmrcd(X, theirs):
    assert MRCD().fit(X).rho_ == pytest.approx(theirs["rho"], abs=0.015)


@against("s")
def test_s_meets_its_constraint_with_a_scatter_as_small_as_covsests(X, theirs):
    model = S().fit(X)
    assert_no_worse(model.covariance_, theirs["log_determinant"], 1e-3)
    # Half the loss on these rows, at the limit that gives half the loss on normal rows.
    limits = np.geomspace(1, 200, 2000)[:, None]
    normal = chi2.ppf(np.arange(0.5, 500) / 500, X.shape[1])
    limit = np.interp(0.5, np.mean(np.maximum(1 - normal / limits, 0) ** 3, axis=1), limits[:, 0])
    distances = squared_distances(X, model.location_, model.covariance_)
    assert np.mean(np.maximum(1 - distances / limit, 0) ** 3) == pytest.approx(0.5, abs=1e-3)


@against("mm")
def test_mm_is_covmmests(X, theirs):
    model = MM().fit(X)
    assert_same_fit(model.location_, model.covariance_, theirs, 0.005)


@against("ogk")
def test_ogk_is_covogks_but_for_a_consistency_factor(X, theirs):
    model, p, kept = OGK().fit(X), X.shape[1], theirs["kept"]
    assert_same_fit(model.raw_location_, model.raw_covariance_, theirs["raw"], 1e-3)
    assert model.support_.sum() == kept
    factor = 0.9 / chi2.cdf(chi2.ppf(0.9, p), p + 2) * kept / (kept - 1)
    assert_same_fit(model.location_, model.covariance_ / factor, theirs["reweighted"], 1e-4)


@against("t")
def test_t_is_cov_trobs(X, theirs):
    model = M("t").fit(X)
    assert_same_fit(model.location_, model.covariance_, theirs, 1e-4)
