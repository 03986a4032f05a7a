import ast
import datetime
import inspect
import json
import pickle
import zipfile
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from numpy.testing import assert_array_equal
from sklearn.base import BaseEstimator

import mixreg
from mixreg import InputError
from mixreg.kit import estimator_checks
from mixreg.kit.trials import trial_for
from mixreg.storage.state import schema_of

METHODS = pytest.mark.parametrize("method", list(mixreg.registry.methods), ids=lambda m: m.name)


class Box(BaseEstimator):
    def fit(self, X, y=None):
        self.value_ = X
        return self


class Hoarder(mixreg.Clusterer):
    """Declares nothing, and keeps copies of its rows."""

    def fit(self, X, y=None):
        values = self.read_training(X)
        self.copy_, self.names_, self.first_ = values.copy(), list(X.index), values[:2].copy()
        self.odd_ones_ = list(X.index[:3])
        self.inner_ = {"model": mixreg.KMeans(2).fit(X)}
        self.set_labels(self.inner_["model"].labels_)
        return self

    def predict(self, X):
        return self.inner_["model"].predict(X)


class Declared(mixreg.Clusterer):
    schema = mixreg.Schema(results="centre_", rows="distances_")

    def fit(self, X, y=None):
        values = self.read_training(X)
        self.centre_, self.scratch_ = values.mean(axis=0), object()
        self.distances_ = np.linalg.norm(values - self.centre_, axis=1)
        self.set_labels((self.distances_ > 2).astype(int))
        return self


class Plugin:
    @mixreg.hookimpl
    def mixreg_methods(self):
        return [mixreg.Method(each.__name__, each) for each in (Box, Hoarder, Declared)]


@pytest.fixture(scope="module")
def round_trip(tmp_path_factory):
    path = tmp_path_factory.mktemp("box") / "box.mixreg"

    def run(value):
        with mixreg.registry.registered(Plugin(), "boxes"):
            mixreg.save(Box().fit(value), path, rows=True)
            return mixreg.load(path).value_

    return run


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.mixreg"


def contents(path):
    with zipfile.ZipFile(path) as archive:
        return b"".join(map(archive.read, archive.namelist()))


def holds_value(path, value):
    return np.float64(value).tobytes() in contents(path) or str(value).encode() in contents(path)


@METHODS
def test_every_method_survives_and_leaks_nothing(method, path):
    trial = trial_for(method)
    estimator_checks.survives_saving(trial)
    estimator_checks.keeps_rows_private(trial)
    fit = trial.fitted()
    fit.save(path)
    header = json.loads(zipfile.ZipFile(path).read("header.json"))
    needs_rows = method.name in ("KNN", "PAM", "CLARA")
    assert header["training_rows"] == ("needed" if needs_rows else "none")
    if trial.X.dtypes.iloc[0].kind == "f":
        assert any(holds_value(path, v) for v in trial.X.iloc[:, 0]) == needs_rows
    assert mixreg.load(path).summary().headline == fit.summary().headline
    fit.save(path, rows=True)
    whole = mixreg.load(path)
    assert str(whole.summary()) == str(fit.summary())
    pd.testing.assert_frame_equal(whole.row_results(), fit.row_results())


def test_saving_leaves_the_fit_alone_and_repeats_its_bytes(iris, path):
    stream = mixreg.RRandom(3)
    fit = mixreg.KNN(2, r_compat=True, random_state=stream).fit(iris, np.arange(150) % 3)
    state = pickle.dumps(fit)
    fit.save(path)
    first = path.read_bytes()
    fit.save(path)
    assert path.read_bytes() == first
    assert pickle.dumps(fit) == state


def test_nearest_neighbours_say_that_they_keep_values(iris, path, capsys):
    mixreg.KNN().fit(iris, np.arange(150) // 50).save(path)
    assert "holds values of training rows" in capsys.readouterr().err
    mixreg.LDA().fit(iris, np.arange(150) // 50).save(path)
    assert "training rows" not in capsys.readouterr().err


@METHODS
def test_a_class_declares_every_attribute_that_it_sets(method):
    """Also those of settings and inputs that the trial does not reach."""
    fit = trial_for(method).fitted()
    assigned = {
        node.attr
        for base in type(fit).__mro__
        if base.__module__.startswith("mixreg")
        for node in ast.walk(ast.parse(inspect.getsource(base)))
        if isinstance(node, ast.Attribute)
        and isinstance(node.ctx, ast.Store)
        and ast.unparse(node.value) == "self"
    }
    settings = {
        name for base in type(fit).__mro__ for name in inspect.signature(base.__init__).parameters
    }
    assert assigned <= schema_of(fit).names | settings


@pytest.mark.parametrize(
    ("model", "kept"),
    [
        (mixreg.KMeans(4), True),
        (mixreg.Mclust(4, "EII"), True),
        (mixreg.DensityMclust(4, "EII"), True),
        (mixreg.ModalClust(4, "EII"), True),
        (mixreg.MeanShift(4.0), True),
        (mixreg.LDA(), True),
        (mixreg.MclustDA(model_type="EDDA", models="EII", priors="equal"), True),
        (mixreg.HClust(4), False),
        (mixreg.Diana(4), False),
        (mixreg.DBSCAN(2.0, min_samples=1), False),
    ],
    ids=repr,
)
def test_a_group_of_one_row_is_declared(model, kept, three_groups, path, capsys):
    X, groups = three_groups
    X[0], groups[0] = (61.234375, -47.765625), 3
    model.fit(X, groups).save(path)
    header = json.loads(zipfile.ZipFile(path).read("header.json"))
    assert header["training_rows"] == ("needed" if kept else "none")
    assert ("a group of one row" in capsys.readouterr().err) == kept
    assert (b"61.2343" in contents(path)) == kept


def test_a_component_of_one_row_within_a_class_is_declared(three_groups, path, capsys):
    X, groups = three_groups
    X[0] = 60
    mixreg.MclustDA(2, "EII").fit(X, groups).save(path)
    assert "a group of one row" in capsys.readouterr().err


def test_a_tree_keeps_its_merges_but_not_the_names(path):
    fit = mixreg.HClust(3).fit(mixreg.datasets.load("USArrests"))
    fit.save(path)
    loaded = mixreg.load(path)
    assert b"Alabama" not in contents(path)
    assert loaded.cut(k=5).tolist() == fit.cut(k=5).tolist()
    assert list(loaded.clusters_.index[:2]) == ["#1", "#2"]
    loaded.plot("dendrogram")
    with pytest.raises(InputError, match="saved without them"):
        loaded.plot("heatmap")


def test_names_of_given_distances_and_of_people_stay_out(path):
    names = [f"secret{i}" for i in range(40)]
    x = np.arange(40.0) ** 1.5
    distances = pd.DataFrame(abs(x[:, None] - x), names, names)
    mixreg.HClust(metric="precomputed").fit(distances).save(path)
    assert b"secret" not in contents(path)
    answers = np.random.default_rng(0).integers(2, size=(80, 3))
    long = pd.DataFrame(answers, columns=list("abc")).assign(id=names * 2, wave=[1] * 40 + [2] * 40)
    fit = mixreg.LatentTransition(2, n_init=2).fit(long, id="id", wave="wave")
    fit.save(path)
    assert b"secret" not in contents(path)
    assert_array_equal(mixreg.load(path).predict(long), fit.predict(long))


def test_settings_that_hold_rows_stay_out(path):
    X = trial_for(mixreg.registry.methods["KMeans"]).X
    for model in (mixreg.Mclust(2, "VVV", noise=list(X.index[:5])), mixreg.KMeans(3, init=X[:3])):
        model.fit(X).save(path)
        assert b"person-" not in contents(path)
        assert_array_equal(mixreg.load(path).predict(X), model.predict(X))


def test_a_file_takes_a_few_bits_a_row(path):
    X = np.random.default_rng(0).normal(size=(50_000, 4))
    mixreg.KMeans(3, n_init=1).fit(X).save(path)
    assert path.stat().st_size < 30_000


def test_a_loaded_model_explains_what_it_lacks_and_can_be_refitted(iris, path):
    mixreg.Mclust(2, "VVV").fit(iris).save(path)
    loaded = mixreg.load(path)
    for use in (
        loaded.projection,
        loaded.row_results,
        lambda: loaded.criteria_,
        lambda: loaded.uncertainty_ > 0.1,
    ):
        with pytest.raises(InputError, match="rows=True"):
            use()
    loaded.save(path)
    assert mixreg.load(path).summary().facts["Rows"] == 150
    assert loaded.fit(iris[:100]).summary().facts["Rows"] == 100


def test_a_strangers_undeclared_rows_are_found(path):
    X = trial_for(mixreg.registry.methods["KMeans"]).X
    with mixreg.registry.registered(Plugin(), "boxes"):
        fit = Hoarder().fit(X)
        fit.save(path)
        assert_array_equal(mixreg.load(path).predict(X), fit.labels_)
    assert b"person-" not in contents(path)
    assert not any(holds_value(path, value) for value in X.iloc[:, 0])
    with pytest.raises(InputError, match=r"needs the method 'Hoarder' of 'boxes'.*Install"):
        mixreg.load(path)


def test_a_schema_decides_what_a_file_holds(iris, path):
    with mixreg.registry.registered(Plugin(), "boxes"):
        Declared().fit(iris).save(path)
        loaded = mixreg.load(path)
    np.testing.assert_allclose(loaded.centre_, iris.mean())
    assert not hasattr(loaded, "scratch_")
    with pytest.raises(InputError, match="rows=True"):
        loaded.distances_.max()


def test_what_cannot_be_saved_is_named_and_costs_no_file(round_trip, path):
    with pytest.raises(InputError, match=r"attribute value_ holds a builtins\.function"):
        round_trip([lambda: 1])
    path.write_text("earlier")
    with pytest.raises(InputError, match="not fitted"):
        mixreg.KMeans().save(path)
    with pytest.raises(InputError, match="not a registered method"):
        mixreg.save(Box().fit(1), path)
    assert path.read_text() == "earlier"


ATOMS = (
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats()
    | st.text()
    | st.binary()
    | st.dates()
    | st.datetimes().map(lambda time: time.replace(fold=0))
)


@given(
    st.recursive(
        ATOMS,
        lambda inner: (
            st.lists(inner)
            | st.tuples(inner, inner)
            | st.dictionaries(st.text() | st.tuples(st.integers(), st.text()), inner)
        ),
        max_leaves=12,
    )
)
def test_python_values_return_as_they_were(round_trip, value):
    assert repr(round_trip(value)) == repr(value)


@given(
    arrays.arrays(
        arrays.scalar_dtypes().map(lambda dtype: dtype.newbyteorder("=")),
        arrays.array_shapes(min_dims=0, max_dims=2, min_side=0, max_side=20),
    )
)
def test_arrays_return_as_they_were(round_trip, array):
    assert_array_equal(round_trip(array), array, strict=True)


@given(st.integers(-3, 2), st.integers(0, 130), st.integers(64, 90))
def test_cluster_numbers_return_as_they_were(round_trip, low, span, n):
    labels = np.linspace(low, low + span, n).astype(np.int64)
    assert_array_equal(round_trip(labels), labels, strict=True)


@pytest.mark.parametrize("repeats", [1, 40])
def test_pandas_objects_return_as_they_were(round_trip, repeats):
    columns = {
        "text": ["é", None, "c"],
        "counts": pd.array([1, None, 2**60 + 1], "Int64"),
        "flags": pd.array([True, None, False]),
        "ordered": pd.Categorical(["b", None, "a"], ["b", "a"], ordered=True),
        "bands": pd.cut([1, 5, 9], [0, 3, 10]),
        "when": pd.to_datetime(["2020-01-01", None, "2021-05-06"]),
        "mixed": [Decimal("1.5"), datetime.date(2020, 1, 2), pd.NA],
        7: np.array([1, 2, 3], np.uint8),
    }
    index = pd.MultiIndex.from_arrays([["a", "a", "b"], [1, 1, 2]], names=["id", None])
    frame = pd.concat([pd.DataFrame(columns, index)] * repeats)
    pd.testing.assert_frame_equal(round_trip(frame), frame)
    empty = frame[["text"]][:0]
    empty.index = empty.index.remove_unused_levels()  # A file holds only the names in use.
    pd.testing.assert_frame_equal(round_trip(empty), empty)
    pd.testing.assert_series_equal(round_trip(frame["ordered"]), frame["ordered"])


def test_a_stream_goes_on_where_it_was(round_trip):
    stream = mixreg.RRandom(5)
    stream.runif(3)
    assert_array_equal(round_trip(stream).runif(4), stream.runif(4))
