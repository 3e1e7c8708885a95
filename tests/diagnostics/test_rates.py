import numpy as np
import pytest
from scipy.special import ndtr
from sklearn.datasets import load_wine
from sklearn.metrics import recall_score, roc_auc_score, roc_curve

from robustda import RobustLDA
from robustda.diagnostics.cross_validation import cross_validate
from robustda.diagnostics.rates import calibration, chance_p_value, class_rates, roc


def trial_of(X, y, **options):
    return cross_validate({"": RobustLDA("classical")}, X, y, **options)[""]


def test_weighted_rates_match_scikit_learns():
    X, y = load_wine(return_X_y=True)
    weights = np.random.default_rng(0).uniform(0.5, 2, len(y))
    trial = trial_of(X[:, :1].round(), y, sample_weight=weights)
    rates, weights = class_rates(trial), {"sample_weight": weights[trial.rows]}
    for code in range(3):
        own, named = trial.codes == code, trial.predicted[0] == code
        expected = (
            recall_score(own, named, **weights),
            recall_score(~own, ~named, **weights),
            roc_auc_score(own, trial.probabilities[0, :, code], **weights),
        )
        found = [rates[name][code] for name in ("sensitivity", "specificity", "auc")]
        assert found == pytest.approx(expected)


@pytest.mark.parametrize("each", [1, 4], ids=["rows", "replicates"])
def test_intervals_cover_the_fitted_models_true_rates(each):
    rng, groups, covered = np.random.default_rng(0), np.arange(80 * each) // each, []
    y = (groups < 20).astype(int)
    for _ in range(80):
        X = 0.96 * rng.normal(size=(80, 2))[groups] + 0.28 * rng.normal(size=(len(y), 2))
        X += y[:, None]
        model, rates = RobustLDA("classical").fit(X, y), class_rates(trial_of(X, y, groups=groups))
        gap, cut = np.r_[model.coef_.sum(), -model.intercept_] / np.linalg.norm(model.coef_)
        truth = {"sensitivity": gap - cut, "specificity": cut, "auc": gap / 2**0.5}
        covered.append(
            [rates[f"{k}_low"][1] <= ndtr(z) <= rates[f"{k}_high"][1] for k, z in truth.items()]
        )
    assert np.mean(covered, axis=0).min() >= 0.9


def test_a_perfect_area_from_few_rows_is_not_certain():
    y = np.arange(20) % 2
    rates = class_rates(
        trial_of(np.random.default_rng(0).normal(size=(20, 2)) + 20 * y[:, None], y)
    )
    assert rates["auc"][0] == 1 and 0.6 < rates["auc_low"][0] < 0.9


def test_noise_seldom_beats_chance_and_a_rare_class_can():
    rng, y = np.random.default_rng(0), np.arange(200) < 20
    p_values = [chance_p_value(trial_of(rng.normal(size=(200, 4)), y)) for _ in range(80)]
    assert np.mean(np.array(p_values) <= 0.05) <= 0.05
    assert chance_p_value(trial_of(rng.normal(size=(200, 4)) + 0.7 * y[:, None], y)) < 0.01


def test_a_true_model_is_calibrated_and_one_with_false_priors_is_not():
    y = np.arange(3000) % 3 == 0
    X = np.random.default_rng(0).normal(size=(3000, 2)) + y[:, None]
    given, share, low, high = calibration(trial_of(X, y), 1, 10).T
    assert len(given) == 10 and np.mean((low < given) & (given < high)) >= 0.9
    tilted = cross_validate({"": RobustLDA("classical", [1, 5])}, X, y)[""]
    given, share, _, _ = calibration(tilted, 1, 10).T
    assert np.all(given > share)


def test_the_roc_curve_is_scikit_learns():
    rng, y = np.random.default_rng(0), np.arange(90) % 2
    X, weights = rng.integers(4, size=(90, 2)) + y[:, None], rng.uniform(0.5, 2, 90)
    trial = trial_of(X, y, sample_weight=weights)
    expected = roc_curve(
        trial.codes, trial.scores(1)[0], sample_weight=trial.weights, drop_intermediate=False
    )
    np.testing.assert_allclose(roc(trial, 1), expected[:2], atol=1e-12)
