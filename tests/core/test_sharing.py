import gc
import weakref

import numpy as np
from sklearn.datasets import load_wine

from robustda import RobustFDA, RobustLDA, RobustQDA
from robustda.core.rows import ArrayRows


def test_models_that_share_rows_equal_those_fitted_alone_and_let_the_rows_go():
    X, y = load_wine(return_X_y=True)
    X[::11, 3] *= 50
    rows = ArrayRows(X, y)
    for make in RobustFDA, RobustLDA, RobustQDA, RobustLDA:
        shared, alone = make().fit_rows(rows, np.arange(3)), make().fit(X, y)
        np.testing.assert_array_equal(shared.predict_proba(X), alone.predict_proba(X))
        assert shared.notes_ == alone.notes_
    alive = weakref.ref(rows), weakref.ref(rows.sample)
    del rows
    gc.collect()
    assert not any(reference() for reference in alive)
