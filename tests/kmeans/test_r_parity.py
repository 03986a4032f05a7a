"""r_compat against values that expected.R took from R, and the twins against R itself."""

import json
import warnings
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from mixreg import KMeans, RRandom
from mixreg_kmeans import runs

RUNS = json.loads(Path(__file__).with_name("expected.json").read_text())
ALGORITHMS = ["Hartigan-Wong", "Lloyd", "MacQueen"]
pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def table(name, iris):
    likert = RRandom(1).sample(5, 1000, replace=True).reshape(5, 200).T
    noise = RRandom(1).rnorm(12_000)
    return {
        "iris": iris,
        "likert": likert,
        "pairs": likert[:, :2],
        "noise": noise.reshape(6, 2000).T[:300],
        "line": noise[:, None],
    }[name]


def exact(texts):
    return [float.fromhex(text) for text in texts]


@pytest.mark.parametrize("steps_per_call", [runs.STEPS_PER_CALL, 5000])
@pytest.mark.parametrize(
    "run", RUNS, ids=lambda run: f"{run['table']}-{run['options']['algorithm']}"
)
def test_every_bit_is_as_in_r(run, steps_per_call, iris, monkeypatch):
    monkeypatch.setattr(runs, "STEPS_PER_CALL", steps_per_call)
    stream = RRandom(run["seed"])
    with warnings.catch_warnings(record=True) as warned:
        warnings.simplefilter("always")
        fit = KMeans(**run["options"], r_compat=True, random_state=stream)
        fit.fit(table(run["table"], iris))
    assert "".join(chr(ord("a") + label) for label in fit.labels_) == run["labels"]
    assert_array_equal(fit.cluster_centers_.ravel(), exact(run["centers"]))
    assert_array_equal(fit.withinss_, exact(run["withinss"]))
    assert [fit.inertia_] == exact(run["inertia"])
    assert fit.totss_ == pytest.approx(run["totss"], rel=1e-12)
    assert (fit.n_iter_, fit.converged_) == (run["iter"], run["fault"] == 0)
    assert stream.runif(1).tolist() == exact(run["next_uniform"])
    assert len(warned) == (run["fault"] != 0) + ("NaN" in run["centers"])
    assert [str(warning.message) for warning in warned] == fit.summary().notes


def test_the_stored_runs_end_in_every_way():
    assert {run["fault"] for run in RUNS} == {0, 2, 4}
    assert any("NaN" in run["centers"] for run in RUNS)


def test_defaults_are_those_of_r(iris):
    fit = KMeans(3, r_compat=True).fit(iris)
    assert np.bincount(fit.labels_).tolist() == [62, 38, 50]
    assert (fit.inertia_, fit.n_iter_) == (pytest.approx(78.8514414261, abs=1e-10), 2)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_weights_repeat_rows(algorithm, iris):
    weights = np.arange(150) % 3
    model = KMeans(4, algorithm=algorithm, r_compat=True, standardize=True, max_iter=100)
    copies = model.fit(iris.loc[iris.index.repeat(weights)])
    centres, labels = copies.cluster_centers_, copies.predict(iris)
    fit = model.fit(iris, sample_weight=weights)
    assert_array_equal(fit.cluster_centers_, centres)
    assert_array_equal(fit.labels_, labels)
