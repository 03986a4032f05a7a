import numpy as np
import pytest
from scipy.spatial.distance import pdist, squareform

import mixreg


# genieclust 1.3.0: Genie(4, gini_threshold=g).fit_predict(USArrests)
@pytest.mark.parametrize(
    ("threshold", "labels"),
    [
        (0.1, "00010120013202322030103012203100032112103112311331"),
        (0.3, "00121230123303333031203023303210133223203223322332"),
    ],
)
def test_it_gives_its_authors_clusters(threshold, labels):
    X = mixreg.datasets.load("USArrests")
    fit = mixreg.Genie(4, gini_threshold=threshold).fit(X)
    assert mixreg.adjusted_rand(fit.labels_, list(labels)) == 1
    assert "Gagolewski" in fit.summary().methods


def by_definition(distances, threshold):
    """The labels after each merge."""
    n = len(labels := np.arange(len(distances)))
    for k in range(n, 2, -1):
        sizes = np.bincount(labels)
        allowed = labels[:, None] != labels
        if pdist(sizes[sizes > 0, None]).sum() > threshold * (k - 1) * n:
            allowed &= sizes[labels, None] == sizes[labels].min()
        i, j = divmod(np.where(allowed, distances, np.inf).argmin(), n)
        yield k - 1, (labels := np.where(labels == labels[j], labels[i], labels))


@pytest.mark.parametrize("threshold", [0, 0.15, 0.3, 0.6, 1])
def test_every_merge_follows_the_definition(threshold):
    distances = squareform(pdist(np.random.default_rng(1).normal(size=(80, 2)) ** 3, "cityblock"))
    fit = mixreg.Genie(gini_threshold=threshold, metric="precomputed").fit(distances)
    for k, labels in by_definition(distances, threshold):
        assert mixreg.adjusted_rand(fit.cut(k=k), labels) == 1


@pytest.mark.parametrize("threshold", [-0.1, 2, np.nan, "low"])
def test_the_threshold_is_checked(threshold):
    with pytest.raises(mixreg.InputError, match="gini_threshold must be from 0 to 1"):
        mixreg.Genie(gini_threshold=threshold).fit([[0], [1], [5]])
