"""What the default promises: accuracy on dirty data, little cost on clean, honest findings."""

from itertools import product

import numpy as np
import pytest
from scipy.special import softmax
from scipy.stats import norm
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.metrics import log_loss

from benchmarks import awkward, gauntlet, unequal
from robustda import InputError, RobustLDA, RobustQDA, study
from robustda.core.rows import ArrayRows
from robustda.covariance import METHODS, Auto
from robustda.covariance.auto import trimming
from robustda.discriminant import make_classifier
from robustda.discriminant.calibration import Calibration, hedged


def normal(seed, n, p, gap=2.5):
    rng = np.random.default_rng(seed)
    y = np.arange(n) % 2
    X = rng.standard_normal((n, p)) + gap / np.sqrt(p) * y[:, None]
    return X @ (np.eye(p) + rng.standard_normal((p, p)) / (3 * np.sqrt(p))), y


def test_gauntlet_regret_meets_the_targets():
    errors = gauntlet.measure(RobustLDA, gauntlet.DATA, 0)
    reference = gauntlet.read_peers(gauntlet.HERE / "peers.csv")["reference"]
    regret = gauntlet.summarise(errors, reference)
    assert regret["none"] <= 0.5
    assert regret["mean"] <= 1.1
    assert regret["worst"] <= 9


def test_log_loss_on_clean_real_data_is_no_worse_than_classical():
    def loss(model, split):
        return log_loss(split.y_test, model.fit(split.X, split.y).predict_proba(split.X_test))

    differences = [
        loss(RobustLDA(), split) - loss(LinearDiscriminantAnalysis(), split)
        for split in gauntlet.splits(gauntlet.DATA, 3)
        if split.corruption == "none" and split.problem not in gauntlet.SIMULATED
    ]
    assert np.mean(differences) <= 0


@pytest.mark.parametrize("case", awkward.CASES)
@pytest.mark.parametrize("seed", range(5))
def test_awkward_data_are_handled(case, seed):
    assert awkward.judge(RobustLDA, awkward.generate(case, seed))[1] == "ok"


@pytest.mark.parametrize("case", awkward.CASES)
@pytest.mark.parametrize("name", ["classical", "mq", "winsorized", "qda", "qda-mq", "qda-mcd"])
def test_other_methods_give_a_finite_model_or_name_one_that_works(name, case):
    data = awkward.generate(case, 0)
    try:
        model = make_classifier(name).fit(data.X, data.y)
    except InputError as error:
        assert "auto" in str(error) or "mrcd" in str(error)
    else:
        np.testing.assert_allclose(model.predict_proba(data.X_test[:300]).sum(axis=1), 1)


@pytest.mark.parametrize("name", [*METHODS, "qda"])
@pytest.mark.parametrize(("n", "p", "repeats"), [(100, 25, 4), (40, 2, 10), (10_000, 5, 1)])
def test_clean_normal_rows_are_rarely_flagged(name, n, p, repeats):
    model = make_classifier(name)
    shares = [model.fit(*normal(seed, n, p)).outliers_.mean() for seed in range(repeats)]
    assert np.mean(shares) <= 0.03


@pytest.mark.parametrize("kind", [RobustLDA, RobustQDA])
@pytest.mark.parametrize(("n", "p"), [(60, 3), (100, 25), (24, 3000)])
def test_new_rows_are_flagged_only_if_they_are_wild(kind, n, p):
    rng = np.random.default_rng(0)
    y = np.arange(n + 200) % 2
    X = rng.standard_normal((n + 200, p)) + 0.5 * y[:, None]
    model, new = kind().fit(X[:n], y[:n]), X[n:]
    assert model.is_outlier(new).mean() <= 0.03
    for wild in 1e3, 1e200, 1.7e308:
        new[:, 0] = wild
        assert model.is_outlier(new).all()
        np.testing.assert_allclose(model.predict_proba(new).sum(axis=1), 1)


@pytest.mark.parametrize("n", [2000, 40_000])
@pytest.mark.parametrize("p", [2, 8])
def test_scatter_is_consistent_on_normal_data(n, p):
    X, y = normal(1, n, p)
    expected = RobustLDA(method="classical").fit(X, y).covariance_
    for covariance in RobustLDA().fit(X, y).covariance_, Auto().fit(X[y == 0]).covariance_:
        assert np.trace(covariance) == pytest.approx(np.trace(expected), rel=0.05)


@pytest.mark.parametrize("kind", [RobustLDA, RobustQDA])
def test_posteriors_are_calibrated(kind):
    X, y = normal(2, 50_400, 10)
    X[:40] += 20
    chances = kind().fit(X[:400], y[:400]).predict_proba(X[400:])[:, 1]
    bins = np.digitize(chances, [0.1, 0.3, 0.5, 0.7, 0.9])
    for b in range(6):
        assert chances[bins == b].mean() == pytest.approx(y[400:][bins == b].mean(), abs=0.07)


@pytest.mark.parametrize("kind", [RobustLDA, RobustQDA])
@pytest.mark.parametrize("n", [600, 30_000])
def test_wrong_labels_do_not_pull_the_centres(kind, n):
    pulls = []
    for seed in range(8):
        X, y = normal(seed, n, 4, gap=4)
        wrong = np.where(np.arange(n) < n // 5, 1 - y, y)
        truth = np.array([X[y == k].mean(axis=0) for k in (0, 1)])
        pulls.append(np.abs(kind().fit(X, wrong).means_ - truth).max())
    assert np.mean(pulls) < 0.15  # unweighted: 0.5


def test_notes_say_what_was_done():
    X, y = normal(4, 400, 6, gap=5)
    assert RobustLDA().fit(X, y).notes_[-1].startswith("Shrank the correlations")
    X[:20] += 50
    X[100:110, 0] = -9999
    X[200, 1] = np.nan
    notes = " ".join(RobustLDA().fit(X, y).notes_)
    assert "Treated 10 of 2,400 cells as missing" in notes
    assert "Filled in the missing cells" in notes
    assert 20 <= int(notes.split("no weight to ")[1].split()[0]) <= 24


def test_very_wide_data_need_no_square_matrix():
    rng = np.random.default_rng(5)
    y = np.arange(160) % 2
    X = rng.standard_normal((160, 100_000))  # whose covariance matrix would take 80 GB
    X[:, :1500] += y[:, None]
    X[0, :50] = X[-1, :50] = np.nan
    assert RobustLDA().fit(X[:30], y[:30]).score(X[30:], y[30:]) > 0.95


def test_rows_just_beyond_the_other_class_do_not_turn_the_rule_round():
    y = np.repeat([0, 1], 100)
    for seed in range(10):
        X = np.random.default_rng(seed).standard_normal((200, 2)) + y[:, None]
        X[::5] += 3 - 6 * y[::5, None]
        assert RobustLDA().fit(X, y).coef_.min() > 0


@pytest.mark.parametrize("kind", [RobustLDA, RobustQDA])
@pytest.mark.parametrize("n", [300, 20_000])
def test_a_cluster_with_no_wild_cell_is_flagged_and_does_no_harm(kind, n):
    X, y = normal(6, n + 4000, 20)
    (X, new), (y, labels) = np.split(X, [n]), np.split(y, [n])
    attainable = kind().fit(X, y).score(new, labels)
    X[: n // 8] += 2.8 * np.resize([1, -1, -1], 20)
    model = kind().fit(X, y)
    assert model.outliers_[: n // 8].mean() > 0.95
    assert model.score(new, labels) > attainable - 0.015


def test_quadratic_rule_loses_little_to_outliers_when_covariances_differ():
    rng, regrets = np.random.default_rng(7), []
    for corruption, shape in product(unequal.CORRUPTIONS[1:], unequal.SHAPES):
        clean, dirty, y, *test = unequal.simulate(rng, 5, 100, *shape, corruption)
        attainable = RobustQDA(method="classical", shrinkage=0).fit(clean, y).score(*test)
        regrets.append(attainable - RobustQDA().fit(dirty, y).score(*test))
    assert np.mean(regrets) < 0.01


def test_error_above_bayes_on_meliks_designs_is_under_half_of_rlda_mqs():
    results = study.run(study.paper_design("melik"), ["auto"], replications=8)
    bayes = norm.cdf(-np.sqrt(results["p"].to_numpy()) / 2)
    assert len(results) == 102
    assert np.mean(results["error"].to_numpy() - bayes) <= 0.043 / 2


@pytest.mark.parametrize("kind", [RobustLDA, RobustQDA])
@pytest.mark.parametrize("n", [2000, 20_000])
def test_a_rare_class_survives_being_outnumbered_by_wrong_labels(kind, n):
    rng = np.random.default_rng(8)
    y = rng.random(n) < 0.03
    X = rng.standard_normal((n, 5)) + 3 * y[:, None]
    model = kind().fit(X, y ^ (rng.random(n) < 0.08))
    assert model.predict(X[y]).mean() > 0.95
    assert np.abs(model.means_[1] - 3).max() < 0.5


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("name", ["auto", "qda", "classical", "mq", "s"])
@pytest.mark.parametrize("seed", range(0, 200, 15))
def test_tiny_tables_full_of_gaps_ties_and_absurd_cells_never_crash(name, seed):
    rng = np.random.default_rng(seed)
    n, p, classes = rng.integers(3, 40), rng.integers(1, 12), rng.integers(2, 4)
    X = rng.standard_normal((n, p)).round(seed % 2)
    X[rng.random(X.shape) < 0.3] = np.nan
    X[rng.random(X.shape) < 0.1] = 1e200
    try:
        model = make_classifier(name).fit(X, np.arange(n) % classes)
    except InputError as error:
        assert name not in ("auto", "qda")
        assert "auto" in str(error)
    else:
        np.testing.assert_allclose(model.predict_proba(X).sum(axis=1), 1)


def test_a_tight_class_sheds_outliers_that_lie_within_the_pooled_spread():
    rng, y = np.random.default_rng(0), np.repeat([0, 1], 100)
    X = rng.normal(size=(200, 2)) * np.where(y, 6, 1)[:, None]
    X[:15] += 6
    variances = RobustQDA().fit(X, y).covariance_[0].diagonal()
    assert variances == pytest.approx(X[15:100].var(axis=0), rel=0.5)


@pytest.mark.parametrize(("n", "p", "gaps"), [(700, 130, 4), (400, 120, 4), (2000, 60, 2)])
def test_a_tight_group_cannot_hide_among_many_columns(n, p, gaps):
    X, y = normal(0, n + 2000, p, gap=4)
    spoilt, rows = X[:n].copy(), np.arange(0, n // 5, 2)
    spoilt[rows] = gaps * (X[y == 1].mean(axis=0) - X[y == 0].mean(axis=0)) + 0.1 * X[rows]
    clean, dirty = (RobustLDA().fit(Z, y[:n]).score(X[n:], y[n:]) for Z in (X[:n], spoilt))
    assert dirty > clean - 0.015


@pytest.mark.parametrize(("share", "gaps"), [(0.1, 8), (0.2, 8), (0.3, 20)])
def test_a_group_cannot_hide_behind_a_few_strong_factors(share, gaps):
    for seed in range(3):
        rng, y = np.random.default_rng(seed), np.arange(2000) % 2
        loadings, gap = rng.normal(size=(5, 120)), 0.07 * rng.normal(size=120)
        X = rng.normal(size=(2000, 5)) @ loadings + 0.3 * rng.normal(size=(2000, 120))
        X += y[:, None] * gap
        X[: int(1000 * share) : 2] += gaps * gap
        assert RobustLDA().fit(X[:1000], y[:1000]).score(X[1000:], y[1000:]) > 0.8


def test_reusing_the_trimmed_fit_gives_the_left_out_scores_of_a_fresh_one(monkeypatch):
    X, y = normal(0, 1500, 110)
    X[:100] += 30
    rows = ArrayRows(X, y)
    assert trimming.trim(rows.sample)[1].last_fit
    reused = RobustLDA().fit_rows(rows, np.arange(2))
    monkeypatch.setattr(trimming._Trimming, "reusable", lambda *_: None)
    first, second = (m.left_out_.log_likelihoods[:, 0] for m in (reused, RobustLDA().fit(X, y)))
    assert np.quantile(np.abs(first - second), 0.95) < 0.2


def test_hedging_never_leaves_the_posteriors_worse_than_the_priors():
    rng, shares = np.random.default_rng(0), np.array([0.9, 0.04, 0.03, 0.03])
    codes = rng.choice(4, 2000, p=shares)
    truth = np.eye(4)[codes]
    scores = 8 * truth + 4 * rng.normal(size=truth.shape)
    scores[:40] -= 1e4 * truth[:40]  # A few rows are far more at home in another class.
    temperature, constants = hedged(Calibration(2.0), scores, codes, np.ones(2000), shares)
    chances = softmax(scores / temperature + constants + np.log(shares), axis=1)
    assert np.sum((chances - truth) ** 2) < np.sum((shares - truth) ** 2)
