"""The core goes by a method's description, and plugins import what the docs allow."""

import json
import re
import tomllib
from pathlib import Path
from types import SimpleNamespace

import pytest
from sklearn import cluster, mixture

import mixreg
from mixreg.abilities import describe

ROOT = Path(__file__).parents[2]


def registered(*methods):
    plugin = SimpleNamespace(mixreg_methods=mixreg.hookimpl(lambda: list(methods)))
    return mixreg.registry.registered(plugin, "stranger")


class Searcher(mixreg.Clusterer):
    """Takes the last of several k. Its ``cut`` and ``models`` mean something else."""

    def __init__(self, k=2, models=None):
        self.k, self.models = k, models

    def fit(self, X, y=None):
        self.k_ = self.k[-1] if isinstance(self.k, list) else self.k
        self.set_labels(mixreg.KMeans(self.k_).fit(self.read_training(X)).labels_)
        return self

    def cut(self):
        raise AssertionError


class Tree(mixreg.HClust):
    pass


@pytest.mark.parametrize(("several_k", "found"), [("search", 4), (None, 2)])
def test_a_range_of_k_goes_where_the_description_says(cli, several_k, found):
    with registered(mixreg.Method("Searcher", Searcher, k_parameter="k", several_k=several_k)):
        status, out, _ = cli("fit", "searcher", "faithful", "-k", "2-4", "--json")
    assert (status, len(json.loads(out)["sizes"])) == (0, found)


def test_compare_tries_what_is_described(iris):
    own = mixreg.Method("Searcher", Searcher, k_parameter="k")
    with registered(own, mixreg.Method("Tree", Tree, compared=False)):
        table = mixreg.compare(iris, 2, n_resamples=1).table
        result = mixreg.compare(iris, k=[2, 3], methods="searcher", n_resamples=2)
    names = {name.split()[0] for name in table.index.unique("method")}
    assert names == {"HDBSCAN", "ModalClust", "Genie", "HClust", "KMeans", "Mclust", "Searcher"}
    assert list(result.table.index) == [("Searcher", 2), ("Searcher", 3)]


def test_a_subclass_inherits_abilities():
    assert describe(Tree()).several_k == "cut"
    with registered(mixreg.Method("Tree", Tree, linkages=("single",))):
        method = describe(Tree())
    assert (method.name, method.several_k, method.linkages) == ("Tree", "cut", ("single",))


def test_a_namesake_is_not_taken_for_ours():
    assert describe(cluster.KMeans()).estimator is cluster.KMeans
    assert describe(cluster.SpectralClustering()).k_parameter == "n_clusters"
    assert describe(mixture.GaussianMixture()).k_parameter == "n_components"


def test_the_docs_list_the_imports_that_the_linter_allows():
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["tool"]["importlinter"]
    (contract,) = (each for each in settings["contracts"] if "docs/plugins.md" in each["name"])
    allowed = {re.sub(r".* mixreg\.|\.\*\*", "", line) for line in contract["ignored_imports"]}
    page = (ROOT / "docs" / "plugins.md").read_text("utf-8")
    table = page.partition("| Modules of `mixreg` |")[2].partition("\n\n")[0]
    assert set(re.findall(r"`(.*?)`", table)) == allowed
    assert set(contract["source_modules"]) == {path.name for path in ROOT.glob("plugins/mixreg_*")}
