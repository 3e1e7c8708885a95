import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import log_softmax

from robustda.discriminant.logistic import Prior, fit_logistic


@pytest.mark.parametrize("seed", range(12))
def test_newton_finds_the_bounded_optimum_of_a_general_solver(seed):
    rng, m, shifted = np.random.default_rng(seed), seed % 4 + 1, seed % 3 > 0
    truth, offsets, weights = 2 * rng.normal(size=(3, 200)), rng.normal(size=3), rng.random(200)
    ratios = rng.normal(0.3, 0.6, (m, 1, 1)) * truth + 0.3 * rng.normal(size=(m, 3, 200))
    codes = (truth + rng.gumbel(size=truth.shape)).argmax(axis=0)

    def objective(point):
        scores = np.tensordot(point[:m], ratios, 1) + (point[m:] + offsets)[:, None]
        loss = -weights @ log_softmax(scores, axis=0)[codes, np.arange(200)]
        return loss + np.sum((point[:m] - 0.5) ** 2) / 2 + point[m:] @ point[m:]

    bounds = [(0, 1)] * m + [(-9 * shifted, 9 * shifted)] * 3
    best = minimize(objective, np.zeros(m + 3), bounds=bounds, tol=1e-12)
    prior = Prior(np.full(m, 0.5), np.eye(m), 0, 1, 2)
    fit = fit_logistic(ratios, offsets, codes, weights, prior, prior.mean, shifted)
    assert np.r_[fit.slopes, fit.constants] == pytest.approx(best.x, abs=2e-3)
    assert fit.loss + fit.penalty == pytest.approx(best.fun, abs=1e-4)
    assert np.array_equal(fit.slopes == 0, best.x[:m] == 0)
