import tracemalloc
from itertools import product

import numpy as np
import pytest
from scipy.special import logsumexp
from scipy.stats import median_abs_deviation
from sklearn.datasets import load_iris
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.metrics import log_loss
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from robustda import InputError, ProjectionPursuitLDA, RobustLDA, load, save
from robustda.diagnostics.cross_validation import cross_validate
from robustda.discriminant import make_classifier
from robustda.discriminant.pursuit import fitting
from robustda.discriminant.pursuit.cutoffs import CUTOFFS
from robustda.discriminant.pursuit.grid import DIRECTIONS
from robustda.discriminant.pursuit.indices import INDICES
from robustda.discriminant.pursuit.projections import Projections
from robustda.io import published_equation

ROBUST = ["mad", "huber", "chen", "qn", ("mom", "qn")]


def draw(seed, sizes=(60, 60), p=4, gap=2.0, df=None):
    """Correlated columns; each class lies `gap` standard deviations from the one before."""
    rng = np.random.default_rng(seed)
    y = np.repeat(np.arange(len(sizes)), sizes)
    Z = rng.standard_normal((len(y), p))
    if df:
        Z /= np.sqrt(rng.chisquare(df, (len(y), 1)) / df)
    Z[np.arange(len(y)), 0] += gap * y
    return Z @ np.linalg.cholesky(0.5 + 0.5 * np.eye(p)).T, y


def index_along(directions, X, y, index, cutoff="median"):
    both = Projections.of(directions @ X[y == 0].T, directions @ X[y == 1].T, tuple(np.bincount(y)))
    return INDICES[index](both, CUTOFFS[cutoff], both.signs)


@parametrize_with_checks(
    [
        ProjectionPursuitLDA(),
        ProjectionPursuitLDA("fisher", "mean"),
        ProjectionPursuitLDA("chen", "adaptive"),
    ],
    # scikit-learn excuses its own threshold classifiers from this one.
    expected_failed_checks=lambda model: (
        {"check_classifiers_train": "The answer changes at the cutoff, not at even odds."}
        if model.cutoff == "adaptive"
        else {}
    ),
)
def test_passes_scikit_learns_checks(estimator, check):
    check(estimator)


def test_works_in_a_parallel_grid_search():
    grid = {"projectionpursuitlda__index": ["huber", "chen", ("winsorized", "qn")]}
    pipeline = make_pipeline(StandardScaler(), ProjectionPursuitLDA())
    search = GridSearchCV(pipeline, grid, n_jobs=2).fit(*load_iris(return_X_y=True))
    assert search.cv_results_["mean_test_score"].min() > 0.9


def test_short_names_choose_the_index():
    assert [make_classifier(name).index for name in ("pp", "pp-chen")] == ["huber", "chen"]


@pytest.mark.parametrize("index", ["fisher", ("mean", "sd")])
@pytest.mark.parametrize("p", [2, 7])
def test_fisher_recovers_classical_ldas_direction(index, p):
    X, y = draw(0, (40, 90), p)
    ours = ProjectionPursuitLDA(index).fit(X, y).coef_[0]
    theirs = LinearDiscriminantAnalysis().fit(X, y).coef_[0]
    np.testing.assert_allclose(ours / np.linalg.norm(ours), theirs / np.linalg.norm(theirs))


def test_fisher_with_the_mean_cutoff_is_classical_lda_even_for_rows_with_gaps():
    X, y = draw(1, (40, 90))
    new = draw(2)[0]
    new[::3, 1] = new[::5, 2] = new[7] = np.nan
    np.testing.assert_allclose(
        ProjectionPursuitLDA("fisher", "mean").fit(X, y).predict_proba(new),
        RobustLDA("classical").fit(X, y).predict_proba(new),
    )


def test_fisher_recovers_each_pairs_classical_direction():
    X, y = load_iris(return_X_y=True)
    model = ProjectionPursuitLDA("fisher").fit(X, y)
    coef = LinearDiscriminantAnalysis().fit(X, y).coef_
    ratios = model.directions_ / (coef[model.pairs_[:, 1]] - coef[model.pairs_[:, 0]])
    np.testing.assert_allclose(ratios / abs(ratios[:, :1]), 1)


@pytest.mark.parametrize("df", [None, 1])
@pytest.mark.parametrize(
    ("index", "cutoff"), [*product(INDICES, ["median"]), ("chen", "adaptive"), ("chen", "rank")]
)
def test_search_in_two_columns_does_as_well_as_the_grid(index, cutoff, df):
    gains = []
    for seed in range(30):
        X, y = draw(seed, (50, 50), 2, gap=1.2, df=df)
        model = ProjectionPursuitLDA(index, cutoff).fit(X, y)
        reached = index_along(model.directions_, X, y, index, cutoff)[0]
        assert model.index_values_[0] == pytest.approx(abs(reached))
        gains.append(reached - index_along(DIRECTIONS, X, y, index, cutoff).max())
    assert np.mean(gains) >= 0


@pytest.mark.parametrize("index", ["mad", "huber", "chen", "qn"])
def test_search_in_many_columns_beats_the_plug_in_and_random_directions(index):
    gains = []
    for seed in range(10):
        X, y = draw(seed, (100, 100), 8, df=3)
        model = ProjectionPursuitLDA(index).fit(X, y)
        robust = np.linalg.solve(model.covariance_, model.means_[1] - model.means_[0])
        classical = LinearDiscriminantAnalysis().fit(X, y).coef_
        random = np.random.default_rng(seed).standard_normal((500, 8))
        values = index_along(np.vstack([model.directions_, robust, classical, random]), X, y, index)
        assert values[0] >= values[1:3].max() - 1e-4
        gains.append(values[0] - values[1:].max())
    assert np.mean(gains) > 0


@pytest.mark.parametrize("shape", [((50, 50), 2), ((70, 45), 5), ((40, 30, 41), 3)])
@pytest.mark.parametrize(("index", "cutoff"), list(product(INDICES, CUTOFFS)))
def test_ignores_units_offsets_order_and_label_names(index, cutoff, shape):
    (X, y), new = draw(3, *shape, df=3), draw(4, *shape)[0]
    rng = np.random.default_rng(5)
    rows, units = rng.permutation(len(X)), np.geomspace(1e-9, 1e9, shape[1])
    units[0] *= -1

    def changed(X):
        return ((X + 100) * units)[:, ::-1]

    model = ProjectionPursuitLDA(index, cutoff)
    expected = model.fit(X, y).predict_proba(new)
    model.fit(changed(X)[rows], np.array(["z", "m", "a"])[y][rows])
    np.testing.assert_allclose(model.predict_proba(changed(new))[:, ::-1], expected, atol=1e-6)


@pytest.mark.parametrize("index", ROBUST)
def test_withstands_forty_percent_of_each_class_sent_far_away(index):
    (X, y), test = draw(6, (150, 150), gap=4), draw(7, (1000, 1000), gap=4)
    bad = np.arange(len(X)) % 5 < 2
    X[bad] = 1e6 * np.random.default_rng(8).standard_normal((bad.sum(), 4))
    assert ProjectionPursuitLDA(index).fit(X, y).score(*test) > 0.9


def test_the_rule_is_the_published_formula_before_calibration():
    X, y = draw(9, (160, 40))
    model = ProjectionPursuitLDA(costs={0: 1, 1: 1.5}).fit(X, y)
    z = model.transform(X)[:, 0]
    medians = np.array([np.median(z[y == k]) for k in (0, 1)])
    s, gap = median_abs_deviation(z - medians[y], scale="normal"), medians[1] - medians[0]
    ratios = np.diff(model.rule_.log_likelihoods(X))[:, 0]
    np.testing.assert_allclose(ratios, (z - medians.mean()) * gap / s**2)
    np.testing.assert_allclose(model.decision_function(X), X @ model.coef_[0] + model.intercept_)


def test_fishers_median_cutoff_follows_the_formula_with_priors_and_costs():
    X, y = draw(9, (160, 40))
    model = ProjectionPursuitLDA("fisher", costs={0: 1, 1: 1.5}).fit(X, y)
    z = model.transform(X)[:, 0]
    medians = np.array([np.median(z[y == k]) for k in (0, 1)])
    s, gap = median_abs_deviation(z - medians[y], scale="normal"), medians[1] - medians[0]
    assert model.cutoffs_[0] == pytest.approx(medians.mean() + s**2 * np.log(0.8 / 0.3) / gap)


@pytest.mark.parametrize("index", ["huber", "chen"])
@pytest.mark.parametrize("cutoff", CUTOFFS)
def test_a_likelier_or_costlier_class_gets_more_rows(index, cutoff):
    X, y = draw(10, (400, 100), 2, gap=1.5)

    def fitted(**weights):
        return ProjectionPursuitLDA(index, cutoff, **weights).fit(X, y)

    shares = [fitted(priors=[1 - q, q]).predict(X).mean() for q in (0, 0.2, 0.5, 0.9, 1)]
    assert (shares[0], shares[-1]) == (0, 1)
    assert np.all(np.diff(shares) > 0)
    expected = fitted(priors=[1, 1]).predict(X)
    for costly in fitted(costs=[1, 4]), fitted(costs=[[2, 3], [5, 1]]):
        np.testing.assert_array_equal(costly.predict(X), expected)
        np.testing.assert_array_equal(costly.transform(X)[:, 0] > costly.cutoffs_, expected)
        chances = costly.predict_proba(X)
        if cutoff in ("median", "mean"):
            np.testing.assert_array_equal(4 * chances[:, 1] > chances[:, 0], expected)


@pytest.mark.parametrize("cutoff", ["adaptive", "rank"])
@pytest.mark.parametrize("sizes", [(180, 20), (100, 100), (140, 40, 20)])
@pytest.mark.parametrize("gap", [0, 1.5, 6])
def test_fitted_cutoffs_leave_the_posteriors_as_good_as_the_medians(cutoff, sizes, gap):
    (X, y), (new, truth) = draw(3, sizes, gap=gap), draw(4, 10 * np.array(sizes), gap=gap)
    loss, usual = (
        log_loss(truth, ProjectionPursuitLDA(cutoff=name).fit(X, y).predict_proba(new))
        for name in (cutoff, "median")
    )
    guess = log_loss(truth, np.tile(np.bincount(y) / len(y), (len(truth), 1)))
    assert loss < min(usual, guess) + 0.02


def test_validation_equations_and_saved_models_answer_at_a_fitted_cutoff(tmp_path):
    X, y = draw(5, (160, 40), gap=0.5)
    model = ProjectionPursuitLDA(cutoff="rank").fit(X, y)
    answers, rows = model.predict(X), np.arange(len(y))
    assert np.any(answers != model.predict_proba(X).argmax(axis=1))
    equation = published_equation(model, X, y)
    scores = X @ equation.coefficients[0] + equation.constants[0]
    np.testing.assert_array_equal(scores > equation.sectioning_point, answers)
    save(model, tmp_path / "model.json")
    np.testing.assert_array_equal(load(tmp_path / "model.json").predict(X), answers)
    train, test = rows[::2], rows[1::2]
    wrong = ProjectionPursuitLDA(cutoff="rank").fit(X[train], y[train]).predict(X[test]) != y[test]
    trial = cross_validate({"pp": model}, X, y, cv=[(train, test)])["pp"]
    assert trial.error == pytest.approx(wrong.mean())


def test_notes_say_that_gaps_were_filled():
    X, y = draw(0)
    X[::7, 1] = np.nan
    assert "Filled in the missing cells" in ProjectionPursuitLDA().fit(X, y).notes_[0]


@pytest.mark.parametrize("cutoff", ["median", "mean"])
def test_priors_count_in_full_and_costs_move_only_the_answers(cutoff):
    X, y = draw(10, (60, 40, 30))
    plain = ProjectionPursuitLDA(cutoff=cutoff, priors="equal").fit(X, y)
    leaning = ProjectionPursuitLDA(cutoff=cutoff, priors=[99, 1, 1]).fit(X, y)
    change = leaning.predict_log_proba(X) - plain.predict_log_proba(X)
    np.testing.assert_allclose(np.exp(change[:, :1] - change[:, 1:]), 99)
    costs = np.array([[0, 1, 9], [1, 0, 1], [2, 7, 0]])
    costly = ProjectionPursuitLDA(cutoff=cutoff, priors="equal", costs=costs).fit(X, y)
    np.testing.assert_array_equal(costly.predict_proba(X), plain.predict_proba(X))
    np.testing.assert_array_equal(costly.predict(X), (plain.predict_proba(X) @ costs).argmin(1))
    assert np.any(costly.predict(X) != plain.predict(X))


def test_the_adaptive_cutoff_has_the_least_training_cost():
    X, y = draw(10, (150, 50), gap=1.5)
    model = ProjectionPursuitLDA(cutoff="adaptive", costs=[1, 5]).fit(X, y)
    z, costs = model.transform(X)[:, 0], np.where(y, 5, 1)
    assert costs @ (model.predict(X) != y) == min(costs @ ((z > cut) != y) for cut in z)


def test_whole_weights_are_repeated_rows_and_fractions_are_refused():
    X, y = draw(24)
    weights = np.random.default_rng(0).integers(0, 4, len(y))
    weighted = ProjectionPursuitLDA().fit(X, y, sample_weight=weights)
    repeated = ProjectionPursuitLDA().fit(X.repeat(weights, axis=0), y.repeat(weights))
    np.testing.assert_allclose(weighted.predict_proba(X), repeated.predict_proba(X), atol=1e-9)
    with pytest.raises(InputError, match="must be whole numbers"):
        ProjectionPursuitLDA().fit(X, y, sample_weight=weights + 0.5)


def test_replicates_in_groups_do_not_pass_for_evidence():
    rng, losses = np.random.default_rng(25), []
    for _ in range(5):
        subjects = np.arange(30).repeat(10)
        X, y = rng.normal(size=(30, 10))[subjects] + rng.normal(0, 0.1, (300, 10)), subjects % 2
        new, labels = rng.normal(size=(1000, 10)), np.arange(1000) % 2
        models = [ProjectionPursuitLDA().fit(X, y, groups=x) for x in (subjects, None)]
        losses.append([log_loss(labels, model.predict_proba(new)) for model in models])
    grouped, naive = np.mean(losses, axis=0)
    assert grouped < np.log(2) + 0.08 < naive


@pytest.mark.parametrize(("levels", "factors"), [(4, 1), (8, 3), (20, 2)])
def test_one_hot_columns_are_classified_as_well_as_by_classical_lda(levels, factors):
    rng = np.random.default_rng(26)
    codes = rng.integers(0, levels, (factors, 4000))
    effects = np.linspace(-3, 3, levels)[codes].sum(axis=0) + rng.logistic(size=4000)
    X, y = np.hstack(np.eye(levels)[codes]), effects > np.quantile(effects, 0.65)
    ours, theirs = (
        model.fit(X[:1000], y[:1000]).score(X[1000:], y[1000:])
        for model in (ProjectionPursuitLDA(), LinearDiscriminantAnalysis())
    )
    assert ours > theirs - 0.02 > 0.7


@pytest.mark.parametrize(
    ("rows", "columns", "gap", "spoil"),
    [
        (100, 5, 0, np.asarray),
        (200, 20, 0, np.asarray),
        (30, 200, 0, np.asarray),
        (300, 5, 0.3, lambda X: np.exp(2 * X)),
        (300, 4, 0.3, np.round),
        (300, 6, 0.3, lambda X: 1.0 * (X > 1)),
    ],
    ids=["noise", "more noise", "wide", "skewed", "rounded", "yes/no"],
)
def test_posteriors_are_no_worse_than_a_guess(rows, columns, gap, spoil):
    rng, y, excess = np.random.default_rng(27), np.arange(rows + 1000) % 3 // 2, []
    for _ in range(6):
        X = spoil(rng.normal(size=(len(y), columns)) + gap * y[:, None])
        chances = ProjectionPursuitLDA().fit(X[:rows], y[:rows]).predict_proba(X[rows:])
        excess.append(log_loss(y[rows:], chances) - log_loss(y[rows:], np.full(1000, 1 / 3)))
    assert np.mean(excess) < 0.05


@pytest.mark.parametrize("kind", ["yes/no", "rounded"])
def test_row_order_does_not_matter_on_large_tied_data(kind):
    X, y = draw(28, (3000, 2500, 1500), 6, gap=1, df=4)
    X = 1.0 * (X > 1) if kind == "yes/no" else X.round()
    order = np.random.default_rng(29).permutation(len(y))
    first, second = (ProjectionPursuitLDA().fit(X[x], y[x]) for x in (order, slice(None)))
    np.testing.assert_allclose(first.predict_proba(X), second.predict_proba(X), atol=1e-9)


def test_rank_cutoff_balances_the_error_rates_under_equal_priors():
    X, y = draw(11, (300, 100))
    X[y == 1] *= 2
    wrong = ProjectionPursuitLDA(cutoff="rank", priors=[1, 1]).fit(X, y).predict(X) != y
    assert wrong[y == 0].mean() == pytest.approx(wrong[y == 1].mean(), abs=0.005)


def test_posteriors_of_three_normal_classes_are_near_the_true_ones():
    X, y = draw(12, (6000, 3000, 1000), 3)
    truth = LinearDiscriminantAnalysis().fit(X, y).predict_proba(X)
    assert abs(ProjectionPursuitLDA().fit(X, y).predict_proba(X) - truth).mean() < 0.02


def test_large_data_get_their_cutoff_and_index_from_every_row():
    X, y = draw(13, (30_000, 30_000), 5)
    model = ProjectionPursuitLDA().fit(X, y)
    z = X @ model.directions_[0]
    middle = (np.median(z[y == 0]) + np.median(z[y == 1])) / 2
    assert model.rule_.cutoffs[0] == pytest.approx(middle)
    assert model.index_values_ == pytest.approx(index_along(model.directions_, X, y, "huber"))


def awkward(kind, X, rng):
    if kind == "missing":
        return np.where(rng.random(X.shape) < 0.1, np.nan, X)
    if kind == "wild":
        return np.where(rng.random(X.shape) < 0.01, 1e308 * np.sign(X), X)
    if kind == "collinear":
        return np.c_[X, X.sum(axis=1), np.ones(len(X))]
    if kind == "wide":
        return np.repeat(X, 100, axis=1) + rng.standard_normal((len(X), 100 * X.shape[1]))
    return {"tied": (X / 2).round(), "dummy": X[:, :1] > 2, "one column": X[:, :1]}[kind] * 1.0


@pytest.mark.parametrize("index", ROBUST)
@pytest.mark.parametrize(
    "kind", ["missing", "wild", "collinear", "wide", "tied", "dummy", "one column"]
)
def test_awkward_data_give_a_useful_model(kind, index):
    X, y = draw(14, (200, 200), gap=4)
    X = awkward(kind, X, np.random.default_rng(15))
    model = ProjectionPursuitLDA(index).fit(X[::2], y[::2])
    assert np.isfinite(model.predict_proba(X)).all() and np.isfinite(model.transform(X)).all()
    # The "mad" index levels off for classes this far apart, so it fixes the direction loosely.
    assert model.score(X[1::2], y[1::2]) > (0.75 if index == "mad" else 0.85)


@pytest.mark.parametrize(("index", "cutoff"), list(product(INDICES, CUTOFFS)))
def test_identical_classes_and_single_rows_give_finite_posteriors(index, cutoff):
    X = draw(16, p=3)[0]
    labels = np.repeat([0, 1], len(X))
    for data in (np.r_[X, X], labels), (np.ones((240, 3)), labels), (X[:3], [0, 1, 2]):
        assert np.isfinite(ProjectionPursuitLDA(index, cutoff).fit(*data).predict_proba(X)).all()


def test_thirty_classes():
    X, y = draw(17, [40] * 30, 3, gap=5)
    model = ProjectionPursuitLDA().fit(X[::2], y[::2])
    assert model.transform(X).shape == (1200, 435)
    assert model.score(X[1::2], y[1::2]) > 0.93


def test_classes_that_are_not_paired_are_parted_by_the_linear_rule(monkeypatch):
    monkeypatch.setattr(fitting, "_PAIRINGS", 6)
    X, y = draw(17, [40] * 6, 3)
    X[::7, 1] = np.nan
    rule = ProjectionPursuitLDA().fit(X, y).rule_
    assert 3 <= len(rule.pairs) <= 5 and np.all(np.diff(rule.pairs) == 1)
    linear = rule.start.log_likelihoods(X)
    against = linear[:, :, None] - linear[:, None, :]
    for number, (j, k) in enumerate(rule.pairs):
        rows = X.copy()  # Gaps take their mean given the rest, about the pair's midpoint.
        middle, S = rule.centres[[j, k]].mean(axis=0), rule.scatter.matrix
        rows[::7, 1] = middle[1] + (X - middle)[::7, ::2] @ np.linalg.solve(S[::2, ::2], S[::2, 1])
        ratio = (rows @ rule.directions[number] - rule.cutoffs[number]) * rule.slopes[number]
        against[:, k, j], against[:, j, k] = ratio, -ratio
    np.testing.assert_allclose(rule.log_likelihoods(X), -logsumexp(against, axis=1), atol=1e-9)


def test_memory_does_not_grow_with_the_square_of_the_classes():
    rng, y = np.random.default_rng(30), np.arange(3000) % 300
    X = rng.normal(0, 2, (300, 20))[y] + rng.normal(size=(3000, 20))
    ProjectionPursuitLDA().fit(*draw(0, (9, 9, 9)))  # Compiling takes memory too.
    tracemalloc.start()
    score = ProjectionPursuitLDA().fit(X, y).score(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert score > 0.99 and peak < 100e6


def test_says_when_rows_are_too_few_to_search():
    assert "not searched" in ProjectionPursuitLDA().fit(*draw(18, (20, 20), 10)).notes_[-1]


@pytest.mark.parametrize("p", [2, 5])
@pytest.mark.parametrize("index", ["fisher", "huber", "chen"])
def test_profile_passes_through_the_index_reached(index, p):
    X, y = draw(19, p=p)
    model = ProjectionPursuitLDA(index).fit(X, y)
    angles, values = model.index_profile(X, y)
    assert values[angles == 0] == pytest.approx(model.index_values_)
    assert abs(angles[values.argmin() if index == "chen" else values.argmax()]) < 25
    assert values[0] == pytest.approx(values[-1]) != pytest.approx(values[90], rel=0.3)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"index": "hubert"}, "Unknown index 'hubert'"),
        ({"index": ("mad", "median")}, "Unknown location 'mad'"),
        ({"index": ("median", "iqr")}, "Unknown scale 'iqr'"),
        ({"cutoff": "middle"}, "Unknown cutoff 'middle'"),
        ({"costs": [1, -1]}, "costs needs"),
        ({"costs": [1, 0], "priors": [0, 1]}, "every class has a prior or a cost of 0"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(InputError, match=message):
        ProjectionPursuitLDA(**arguments).fit(*draw(20))


def test_copies_of_one_row_do_not_mislead_the_search():
    (X, y), test = draw(21, (500, 500), 6), draw(22, (2000, 2000), 6)
    X[:300], X[-300:] = np.median(X[y == 0], axis=0), np.median(X[y == 1], axis=0)
    assert ProjectionPursuitLDA().fit(X, y).score(*test) > 0.82  # The best possible is 0.84.


@pytest.mark.parametrize("index", ROBUST)
def test_a_weak_dummy_whose_medians_differ_does_not_take_over(index):
    X, y = draw(23, (2000, 2000), 3, gap=3)
    X = np.c_[X, np.random.default_rng(24).random(len(y)) < 0.35 + 0.3 * y]
    assert ProjectionPursuitLDA(index).fit(X[::10], y[::10]).score(X, y) > 0.9
