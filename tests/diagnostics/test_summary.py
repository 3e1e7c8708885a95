import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.datasets import load_iris
from statsmodels.multivariate.cancorr import CanCorr

from robustda import InputError, RobustLDA, RobustQDA, summarize
from robustda.diagnostics.significance import rank_test

HERE = Path(__file__).parent
FROM_R = json.loads((HERE / "summary_from_r.json").read_text())


def classical(name):
    table = pd.read_csv(HERE.parent / "data" / f"{name}.csv")
    X, y = table.drop(columns="label"), table["label"]
    return summarize(RobustLDA("classical").fit(X, y), X, y), X, y


@pytest.mark.parametrize("name", FROM_R)
def test_classical_tables_match_r(name):
    summary, r = classical(name)[0], FROM_R[name]
    signs = np.sign(np.sum(summary.coefficients.iloc[:, 1:].to_numpy() * r["scaling"], axis=0))
    ours = {
        "means": summary.centres.iloc[:, 1:],
        "scaling": summary.coefficients.iloc[:, 1:] * signs,
        "standardised": summary.standardised_coefficients.iloc[:, 1:] * signs,
        "structure": summary.structure.iloc[:, 1:] * signs,
        "centroids": summary.classes.iloc[:, 3:] * signs,
        "eigenvalues": summary.canonical["eigenvalue"],
        "correlations": summary.canonical["canonical_correlation"],
        "wilks": summary.canonical["wilks_lambda"][:1],
        "bartlett": summary.canonical.loc[0, ["chi_square", "df"]].astype(float),
        "column_wilks": summary.variables["wilks_lambda"],
        "functions": summary.classification_functions.iloc[:, 1:],
    }
    for key, expected in r.items():
        np.testing.assert_allclose(ours[key], expected, rtol=1e-5, atol=1e-8, err_msg=key)


def test_later_lambdas_and_p_values_match_statsmodels():
    summary, X, y = classical("fish")
    tests = CanCorr(pd.get_dummies(y, drop_first=True, dtype=float), X).corr_test().stats
    np.testing.assert_allclose(summary.canonical["wilks_lambda"], tests["Wilks' lambda"].tolist())
    # statsmodels approximates the same tests by F rather than chi-squared.
    np.testing.assert_allclose(summary.canonical["p_value"], tests["Pr > F"].tolist(), atol=0.01)


@pytest.mark.parametrize("offset", [0, 1e6])
def test_classification_functions_give_the_models_predictions(offset):
    X, y = load_iris(return_X_y=True)
    model = RobustLDA(priors=[0.1, 0.1, 0.8]).fit(X + offset, y)
    model.rule_ = replace(model.rule_, temperature=3, prior_weight=0.4)
    table = summarize(model, X + offset, y).classification_functions.drop("variable").to_numpy()
    scores = table[0] + (X + offset) @ table[1:]
    np.testing.assert_array_equal(scores.argmax(axis=1), model.predict(X + offset))


def test_robust_tables_withstand_outliers_and_show_one_p_value():
    X, y = load_iris(return_X_y=True)
    X[::10] *= 10
    summary = summarize(RobustLDA().fit(X, y), X, y)
    assert summary.canonical["canonical_correlation"][0] == pytest.approx(0.985, abs=0.01)
    assert summary.test == "permutation"
    assert summary.canonical["p_value"].to_list() == [0.001, None]


def null_sample(kind, rng):
    if kind == "cauchy":
        return rng.standard_cauchy((30, 3))
    if kind == "wide":
        return rng.lognormal(size=(30, 50))
    return np.where(rng.random((30, 4)) < 0.1, np.nan, rng.poisson(0.7, (30, 4)))


@pytest.mark.parametrize("kind", ["cauchy", "wide", "ties and gaps"])
def test_the_rank_test_holds_its_level(kind, monkeypatch):
    monkeypatch.setattr("robustda.diagnostics.significance.PERMUTATIONS", 59)
    rng, codes = np.random.default_rng(0), np.repeat([0, 1, 2], [4, 8, 18])
    p_values = np.array([rank_test(null_sample(kind, rng), codes) for _ in range(1000)])
    assert abs(np.mean(p_values <= 0.05) - 0.05) < 0.02
    assert abs(np.mean(p_values <= 0.5) - 0.5) < 0.05


def test_the_rank_test_finds_a_shift_among_outliers():
    X, codes = np.random.default_rng(1).standard_cauchy((200, 3)), np.arange(200) % 2
    assert rank_test(X + codes[:, None], codes) < 0.01


def test_a_quadratic_model_has_variates_but_no_linear_functions():
    X, y = load_iris(return_X_y=True)
    summary = summarize(RobustQDA("classical", shrinkage=0).fit(X, y), X, y)
    assert summary.classification_functions is None
    assert summary.canonical["eigenvalue"][0] == pytest.approx(32.192, abs=1e-3)
    assert isinstance(summary.confusion, pl.DataFrame)
    assert summary.confusion.drop("given").to_numpy().sum() == pytest.approx(150)
    assert "Standardised coefficients" in str(summary)


def test_a_class_may_be_named_like_the_first_column():
    X, y = load_iris(return_X_y=True)
    y = np.array(["given", "variable", "other"])[y]
    assert summarize(RobustLDA("classical").fit(X, y), X, y).confusion.shape == (3, 4)


def test_other_rows_are_refused():
    X, y = load_iris(return_X_y=True)
    with pytest.raises(InputError, match="fitted to"):
        summarize(RobustLDA("classical").fit(X, y), X[::2], y[::2])
