"""Tables that are awkward in the ways that real ones are."""

import numpy as np
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import adjusted_rand_score

from mixreg import InputError, Mclust
from mixreg_gmm.starts import noise

GROUPS = np.arange(300) % 3
FEW_MODELS = ["EII", "EEI", "EEE"]


@pytest.fixture
def table():
    return np.random.default_rng(0).normal(size=(300, 3)) + 6 * np.eye(3)[GROUPS]


def test_values_too_small_to_square_are_refused(table):
    with pytest.raises(InputError, match="to square"):
        Mclust(2, "EII").fit(table * 1e-200)


def test_noise_treats_weights_as_copies(table):
    weights = np.random.default_rng(1).integers(1, 9, len(table))
    copies = table.repeat(weights, axis=0)
    assert_allclose(noise.box_volume(table, weights), noise.box_volume(copies))
    once, often = (noise.starting_rows(True, rows, None, slice(None)) for rows in (table, copies))
    assert_array_equal(once.repeat(weights), often)


def test_identical_rows_do_not_turn_everything_into_noise(table):
    table = np.vstack([table, np.tile(table[0], (300, 1))])
    with pytest.raises(InputError, match="identical"):
        Mclust(range(4), "VVV", noise=True).fit(table)


def test_noise_alone_is_not_resampled(table):
    with pytest.raises(InputError, match="noise alone"):
        Mclust(0, noise=True).fit(table).resample()


def test_two_valued_items_keep_their_clusters_beside_an_unrelated_column():
    rng = np.random.default_rng(0)
    profiles = np.array([[0] * 8, [1] * 8, [0] * 4 + [1] * 4])
    items = rng.random((300, 8)) < np.where(profiles, 0.92, 0.08)[GROUPS]
    table = np.column_stack([items, rng.normal(size=300)])
    fit = Mclust(models="EEI", init="kmeans", standardize=True).fit(table)
    assert adjusted_rand_score(GROUPS, fit.labels_) > 0.8


def test_dummies_of_an_unrelated_variable_add_no_clusters(table):
    dummies = np.eye(4)[np.random.default_rng(1).integers(4, size=300)]
    assert Mclust(models=FEW_MODELS).fit(np.hstack([table, dummies])).n_components_ == 3


def test_a_total_is_named_as_the_reason_for_missing_fits(table):
    fit = Mclust([1, 2], FEW_MODELS, n_init=1).fit(np.column_stack([table, table.sum(axis=1)]))
    assert any("'V4' is a combination" in note for note in fit.summary().notes)


def test_histograms_follow_the_weights(table):
    column = table[:, :1]
    weights = np.where(column[:, 0] > 3, 9, 1)
    fit = Mclust(2).fit(column, sample_weight=weights)
    bars = fit.plot("density", figure=Figure()).axes[0].patches
    expected, _ = np.histogram(column.repeat(weights), len(bars), density=True)
    assert_allclose([bar.get_height() for bar in bars], expected)
