"""The open search of any mixture, against a simulation's truth."""

import numpy as np
from sklearn.metrics import adjusted_rand_score

from mixreg import Mixture


def test_a_class_that_owns_no_row_is_not_counted():
    # Counts from rates of 2 and 4. Even at the truth, the rarer class is nobody's most probable.
    r = np.random.default_rng(0)
    counts = r.poisson(np.where(r.random(200_000) < 0.03, 2, 4))[:, None]
    fit = Mixture([1, 2], families="poisson").fit(counts)
    assert fit.criteria_["BIC"].idxmin() == 2
    assert fit.n_components_ == 1
    assert "most probable class of no row" in str(fit.summary())


def test_the_search_rises_to_many_groups():
    groups = np.arange(16 * 30) % 16
    noise = np.random.default_rng(0).normal(size=(len(groups), 2))
    fit = Mixture(families="normal").fit(10 * np.column_stack(np.divmod(groups, 4)) + noise)
    assert adjusted_rand_score(groups, fit.labels_) == 1
