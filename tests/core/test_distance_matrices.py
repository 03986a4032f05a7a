"""A matrix of distances is known for one, whatever rounding did to it."""

import numpy as np
import pandas as pd
import pytest
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import pdist, squareform

import mixreg
from mixreg import InputError
from mixreg.assessment.estimators import input_tag
from mixreg.kit.trials import trial_for

SQUARE = squareform(pdist(np.random.default_rng(0).normal(size=(30, 2))))
GROUPS = np.arange(30) % 2


@pytest.mark.parametrize(
    ("square", "heights"),
    [
        ([[0, -3e-16, 2], [-3e-16, 0, 2], [2, 2, 0]], [0, 2]),
        ([[2.4e-7, 0.25, 1], [0.25, 0, 0.75], [1, 0.75, -1.2e-7]], [0.25, 1]),
    ],
)
def test_rounding_is_accepted(square, heights):
    for given in (np.array(square), squareform(square, checks=False)):
        tree = mixreg.HClust(2, metric="precomputed", linkage="complete").fit(given)
        assert tree.height_.tolist() == heights


@pytest.mark.parametrize("spread", [1, 0.05])
def test_cosine_distances_in_float32(spread):
    vectors = 1 + spread * np.random.default_rng(1).normal(size=(40, 768))
    vectors[7] = vectors[3]
    unit = (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype(np.float32)
    tree = mixreg.HClust(2, metric="precomputed", linkage="single").fit(given := 1 - unit @ unit.T)
    exact = linkage(pdist(vectors, "cosine"), "single")[:, 2]
    np.testing.assert_allclose(tree.height_, exact, atol=2e-6)
    assert len(mixreg.silhouette(given, np.arange(40) % 2, metric="precomputed")) == 40
    with pytest.raises(InputError, match="matrix of distances"):
        mixreg.KMeans(2).fit(given)


def test_a_distance_well_below_zero_is_refused():
    with pytest.raises(InputError, match="not negative"):
        mixreg.HClust(2, metric="precomputed").fit(np.array([-0.01, 1, 1]))


@pytest.mark.parametrize("method", list(mixreg.registry.methods), ids=lambda method: method.name)
def test_every_method_for_measurements_refuses_distances(method):
    estimator = trial_for(method).fitted()
    if not input_tag(estimator, "categorical"):
        with pytest.raises(InputError, match="matrix of distances"):
            estimator.fit(SQUARE, *[GROUPS][: method.kind == "classifier"])


@pytest.mark.parametrize(
    "measure",
    [
        mixreg.compare,
        lambda X: mixreg.silhouette(X, GROUPS),
        lambda X: mixreg.calinski_harabasz(X, GROUPS),
        lambda X: mixreg.elbow(mixreg.KMeans(2), X),
        lambda X: mixreg.gap_statistic(mixreg.KMeans(2), X),
    ],
)
def test_so_does_every_index(measure):
    for square in (SQUARE, np.where(np.tri(30, dtype=bool), SQUARE, np.nan)):
        with pytest.raises(InputError, match="matrix of distances"):
            measure(square)


@pytest.mark.parametrize("command", ["fit kmeans -k 2", "fit mclust", "compare"])
def test_so_do_the_commands(command, cli, tmp_path):
    towns = list("ABCDEF")
    along_a_road = np.abs(np.subtract.outer(range(6), range(6)))
    pd.DataFrame(along_a_road, pd.Index(towns, name="town"), towns).to_csv(tmp_path / "a.csv")
    status, _, errors = cli(*command.split(), tmp_path / "a.csv")
    assert status == 2
    assert "--metric precomputed" in errors
    assert cli("fit", "hclust", tmp_path / "a.csv", "--metric", "precomputed", "-k", 2)[0] == 0
