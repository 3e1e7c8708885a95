"""The compiled ladders against the formulas that they stand for."""

import numpy as np
import pytest

from robustda.covariance import evidence

PRIORS = np.array([0.5, 0.3, 0.2])


def labelled(n, temperature, flip_rate):
    rng = np.random.default_rng(0)
    deviances = rng.normal(0, 8 * temperature, (3, n))
    chances = evidence.posteriors(deviances, temperature, PRIORS)
    codes = (rng.random(n) > chances.cumsum(axis=0)).sum(axis=0)
    return deviances, (codes + (rng.random(n) < flip_rate) * rng.integers(1, 3, n)) % 3


@pytest.mark.parametrize("temperature", [0.7, 1.12, 3.0])
@pytest.mark.parametrize("flip_rate", [0.0, 0.1])
def test_calibration_recovers_the_temperature_and_the_flip_rate(temperature, flip_rate):
    trusting, forgiving, rate = evidence.calibrate(
        *labelled(50_000, temperature, flip_rate), PRIORS
    )
    assert forgiving == pytest.approx(temperature, rel=0.04)
    assert rate == pytest.approx(flip_rate, abs=0.01)
    assert (trusting == pytest.approx(temperature, rel=0.04)) == (flip_rate == 0)


def test_losses_differ_as_brier_scores_do():
    deviances, codes = labelled(200, 1.2, 0.1)
    fits = np.array([deviances, deviances[::-1], 2 * deviances])

    def brier(fit, temperature):
        chances = evidence.posteriors(fit, temperature, PRIORS)
        return np.sum((0.9 * chances + 0.05 * (1 - chances) - np.eye(3)[codes].T) ** 2)

    expected = [min(brier(fit, t) for t in (0.6, 1.2, 2.4)) for fit in fits]
    found = evidence.losses(fits, codes, PRIORS, np.ones(200), 0.1).sum(axis=1)
    np.testing.assert_allclose(np.diff(found), np.diff(expected))
