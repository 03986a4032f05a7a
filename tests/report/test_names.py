"""Names for classes reach every table and plot, and stay text."""

import json
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from matplotlib.text import Text
from sklearn.mixture import GaussianMixture

import mixreg
from mixreg.class_names import AXES
from mixreg.kit.trials import trial_for

AWKWARD = ["=1+1", r"_$\frac$", "</svg><b>東京"]
CLUSTERERS = [each for each in mixreg.registry.methods if each.kind == "clusterer"]
NOT_OF_CLASSES = {"bic", "icl", "criteria", "heights", "density", "reachability"}


def texts(figure):
    figure.draw_without_rendering()
    return " ".join(text.get_text() for text in figure.findobj(Text))


@pytest.mark.parametrize("method", CLUSTERERS, ids=lambda each: each.name)
def test_every_method_shows_names(method, tmp_path):
    trial = trial_for(method)
    fit = trial.fitted()
    before, count = fit.summary(), int(fit.clusters_.cat.categories.max())
    fit.save(tmp_path / "plain.mixreg")
    names = [f"Oak{number}" for number in range(1, count + 1)]
    after = fit.name_classes(names).summary()

    axes = [axis for table in after.tables.values() for axis in table.axes]
    levels = [axis.unique(name) for axis in axes for name in axis.names if name in AXES]
    assert levels
    assert all(str(entry).startswith(("Oak", "noise")) for level in levels for entry in level)
    for old, new in zip(before.tables.values(), after.tables.values(), strict=True):
        assert pd.DataFrame(old.to_numpy()).equals(pd.DataFrame(new.to_numpy()))
    for kind in set(fit.plot_kinds()) - NOT_OF_CLASSES:
        assert "Oak1" in texts(fit.plot(kind, figure=Figure())), kind

    fit.save(tmp_path / "named.mixreg")
    assert mixreg.load(tmp_path / "named.mixreg").class_names_ == dict(enumerate(names, 1))
    assert "Oak" not in str(mixreg.load(tmp_path / "named.mixreg").name_classes(None).summary())
    late = mixreg.load(tmp_path / "plain.mixreg").name_classes(names).summary()
    assert late.facts["Names"] == after.facts["Names"]


def test_a_new_fit_drops_the_names(iris):
    fit = mixreg.KMeans(2).fit(iris).name_classes(["a", "b"])
    assert fit.fit(iris[::-1]).class_names_ is None


def test_an_assessment_has_the_names_but_its_known_labels_keep_theirs(iris):
    table = iris.assign(long=(iris["Sepal.Length"] > 6).astype(int))
    fit = mixreg.KMeans(2).fit(table).name_classes({2: "Oak"})
    result = mixreg.assess(fit, labels=pd.Series(np.arange(150) % 2 + 1, name="class"))
    counts = result.summary().tables["Known labels against clusters"]
    assert (counts.index.tolist(), counts.columns.tolist()) == ([1, 2], ["1", "Oak"])
    assert len(result.plot_kinds()) == 5
    for kind in result.plot_kinds():
        assert "Oak" in texts(result.plot(kind, figure=Figure())), kind


def test_another_cut_of_a_tree_is_not_given_the_names(iris):
    fit = mixreg.HClust(2).fit(iris).name_classes(["Oak", "Elm"])
    for kind in ("dendrogram", "heatmap"):
        assert "Oak" not in texts(fit.plot(kind, k=4, figure=Figure()))


def test_covariates_name_the_reference_class():
    table = mixreg.datasets.load("cheating").dropna()
    fit = mixreg.LatentClass(2, n_init=5).fit(table, covariates="GPA")
    fit.name_classes(["Honest", "Cheats"])
    ratios = fit.summary().tables["Covariates: odds ratios against class 1 “Honest”"]
    assert ratios.index.tolist() == [("Cheats", "GPA")]
    assert set(fit.with_names(fit.estimates_)["class"]) == {"Honest", "Cheats"}
    assert set(fit.estimates_["class"]) == {1, 2}


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["a"], "has 2 classes"),
        ("ab", "has 2 classes"),
        ({0: "a"}, "no class 0"),
        ({3: "a"}, "no class 3"),
        (["a", " "], "name of class 2"),
        (["a", None], "name of class 2"),
        (["a", "a"], "Two classes would be called 'a'"),
        ({1: "2"}, "Two classes would be called '2'"),
    ],
)
def test_bad_names_are_refused(iris, names, message):
    with pytest.raises(mixreg.InputError, match=message):
        mixreg.KMeans(2).fit(iris).name_classes(names)


def test_a_strangers_estimator_can_be_named(iris, tmp_path):
    fit = mixreg.name_classes(GaussianMixture(2, random_state=0).fit(iris), ["Oak", "Elm"])
    mixreg.write_report(fit, tmp_path / "report.html", iris)
    assert ">Oak</text>" in (tmp_path / "report.html").read_text("utf-8")


def test_the_command_line_keeps_names_as_text_and_replays_them(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    words = "fit", "mclust", "iris", "-k", 3, "--models", "VVV", "--columns", "Petal.Length"
    status, out, _ = cli(*words, "Petal.Width", "--class-names", *AWKWARD, "--out", "o", "--json")
    assert (status, json.loads(out)["class_names"]) == (0, AWKWARD)
    safe = ["'=1+1", *AWKWARD[1:]]
    assert pd.read_csv("o/tables/clusters.csv")["cluster"].tolist() == safe
    assert pd.read_csv("o/tables/means.csv").columns[1:].tolist() == safe
    rows = pd.read_csv("o/clusters.csv")
    assert rows["cluster_name"].tolist() == [safe[number - 1] for number in rows["cluster"]]
    shares = rows[[f"probability_{name}" for name in AWKWARD]].to_numpy()
    assert (shares.argmax(axis=1) + 1).tolist() == rows["cluster"].tolist()
    for name in ("classification", "box-plots"):
        drawn = ElementTree.parse(f"o/figures/{name}.svg").getroot().itertext()
        assert set(AWKWARD) <= {text.strip() for text in drawn}
    assert "<b>" not in Path("o/report.html").read_text("utf-8")

    assert cli("replay", "o")[:2] == (0, "The result is the same.\n")
    assert cli("predict", "o", "iris", "--out", "new.csv")[0] == 0
    pd.testing.assert_frame_equal(pd.read_csv("new.csv"), rows)


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        (["low,high"], ["low", "high"]),
        (["2=high, stable"], ["1", "high, stable"]),
        (["2=b,1=-a"], ["-a", "b"]),
        (["a", "2=b"], None),
        (["1=a", "1=b"], None),
        (["a", "b", "c"], None),
    ],
)
def test_the_forms_of_the_option(cli, words, expected):
    status, out, _ = cli("fit", "kmeans", "acidity", "--json", "--class-names", *words)
    assert (json.loads(out)["class_names"] if status == 0 else None) == expected
    assert status in (0, 2)
