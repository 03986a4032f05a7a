"""Every estimator takes the forms of settings that scikit-learn's users and R's give."""

import numpy as np
import pandas as pd
import pytest
from sklearn import config_context
from sklearn.base import clone
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks

import mixreg

WHOLE = {
    **dict.fromkeys(["n_clusters", "n_components", "n_classes", "n_neighbors", "waves"], 3),
    **dict.fromkeys(["pca", "n_coordinates", "n_init", "random_state", "n_jobs"], 2),
    **dict.fromkeys(["min_samples", "min_cluster_size"], 6),
    "max_iter": 500,
}


def fitted(trial, **settings):
    """The fit, with those of the settings that the method has."""
    estimator, table = trial.estimator(), trial.table()
    estimator.set_params(**{k: v for k, v in settings.items() if k in estimator.get_params()})
    return estimator.fit(table, *[np.arange(len(table)) % 3] * trial.is_classifier)


def test_whole_numbers_may_be_floats(trial):
    whole = WHOLE | {"n_components": 2} if trial.is_classifier else WHOLE
    fits = fitted(trial, **whole), fitted(trial, **{k: float(v) for k, v in whole.items()})
    assert fits[0].row_results().equals(fits[1].row_results())
    assert str(fits[0].summary()) == str(fits[1].summary())
    assert fits[0].summary().methods == fits[1].summary().methods


@pytest.mark.parametrize("value", [2.5, np.nan, np.inf, True, "3"])
def test_other_values_are_no_whole_numbers(iris, value):
    for setting in ("n_clusters", "random_state", "n_jobs"):
        with pytest.raises(mixreg.InputError, match="whole number"):
            mixreg.KMeans(**{"n_clusters": 3, setting: value}).fit(iris)


def test_numpy_s_random_state_is_a_seed(trial, tmp_path):
    fits = [fitted(trial, random_state=np.random.RandomState(4)) for _ in range(2)]
    assert fits[0].row_results().equals(fits[1].row_results())
    fits[0].save(tmp_path / "model")
    assert mixreg.load(tmp_path / "model").summary().title == fits[1].summary().title


def test_a_random_state_moves_on_from_fit_to_fit(iris):
    model = mixreg.KMeans(8, n_init=1, random_state=np.random.RandomState(0))
    assert len({model.fit(iris).inertia_ for _ in range(4)}) > 1


def test_transformers_name_their_columns(trial, tmp_path):
    if not hasattr(estimator := trial.estimator(), "transform"):
        assert not hasattr(estimator, "set_output")
        return
    estimator_checks.check_set_output_transform_pandas(trial.name, clone(estimator))
    estimator_checks.check_transformer_get_feature_names_out_pandas(trial.name, clone(estimator))
    fit = fitted(trial).set_output(transform="polars")
    fit.save(tmp_path / "model")
    assert fit.transform(trial.table()).columns == list(fit.get_feature_names_out())


def test_lda_gives_a_table_in_a_pipeline(iris):
    species = mixreg.datasets.load("iris")["Species"]
    pipeline = make_pipeline(mixreg.LDA()).set_output(transform="pandas")
    scores = pipeline.fit_transform(iris[::2], species[::2])
    plain = mixreg.LDA().fit(iris[::2], species[::2]).transform(iris[::2])
    pd.testing.assert_frame_equal(scores, pd.DataFrame(plain, iris.index[::2], ["LD1", "LD2"]))
    with config_context(transform_output="pandas"):
        assert pipeline[0].plot("coordinates").axes
