"""Objects that R wrote (make_objects.R), read without R."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure

import mixreg
from mixreg import InputError
from mixreg.r_objects import RObject, named, parse

HERE = Path(__file__).parent
OBJECTS = parse((HERE / "objects.rds").read_bytes())
NEW = pd.DataFrame(OBJECTS["new"], columns=OBJECTS.part("new").names(1))


def changed(source, **entries):
    return replace(source, value=source.value | entries)


@pytest.mark.parametrize("name", OBJECTS["mixtures"])
def test_a_mixture_predicts_as_in_r(name):
    case = OBJECTS.part("mixtures").part(name)
    fit, expected = mixreg.from_r(case.part("fit")), case.part("expected")
    new = NEW[["Petal.Length"]] if name in ("E", "V") else NEW.iloc[:, ::-1]
    assert fit.predict_proba(new) == pytest.approx(expected["z"], abs=1e-10)
    assert (fit.predict(new) + 1).tolist() == expected["classification"].tolist()
    assert fit.clusters_.tolist() == case.part("fit")["classification"].tolist()
    assert fit.model_name_ in str(fit.summary())


def test_a_tree_is_cut_as_in_r():
    case = OBJECTS.part("hclust")
    fit = mixreg.from_r(case.part("fit"))
    assert fit.cut(range(2, 7)).to_numpy(int).tolist() == case["cuts"].tolist()
    assert fit.cut(height=30).to_dict() == dict(
        zip(case.part("low").names(), case["low"], strict=True)
    )
    assert fit.cophenetic().tolist() == case["cophenetic"].tolist()
    assert (fit.order_ + 1).tolist() == case.part("fit")["order"].tolist()
    assert "Average linkage" in fit.summary().headline


@pytest.mark.parametrize(("name", "coefficient"), [("agnes", "ac"), ("diana", "dc")])
def test_a_tree_of_the_cluster_package_is_read_and_sent_back(name, coefficient):
    case = OBJECTS.part(name)
    source, tree = case.part("fit"), case.part("tree")
    fit = mixreg.from_r(source)
    assert fit.cut(range(2, 7)).to_numpy(int).tolist() == case["cuts"].tolist()
    assert fit.height_.tolist() == tree["height"].tolist()
    assert fit.clusters_.index.tolist() == tree["labels"].tolist()
    assert fit.coefficient_ == pytest.approx(source[coefficient].item(), rel=1e-12)
    assert {"agnes": "mcquitty", "diana": "divisive"}[name] in str(fit.summary()).lower()
    back = fit.to_r(name)
    for entry in ("order", "height", "merge", "order.lab"):
        assert back[entry].tolist() == source[entry].tolist()


def test_a_class_that_cannot_hold_the_tree_is_refused(iris):
    fit = mixreg.HClust(linkage="centroid").fit(iris)
    with pytest.raises(InputError, match="heights that rise"):
        fit.to_r("agnes")
    with pytest.raises(InputError, match="hclust, agnes"):
        fit.to_r("diana")


def test_pam_is_read_with_the_metric_that_r_used(tmp_path):
    case = OBJECTS.part("pam")
    source = case.part("fit")
    mixreg.from_r(source).save(tmp_path / "pam.mixreg")
    fit = mixreg.load(tmp_path / "pam.mixreg")
    assert fit.metric_ == "manhattan"
    assert (fit.predict(NEW) + 1).tolist() == case["nearest"].tolist()
    back = mixreg.from_r(source).to_r()
    for entry in ("id.med", "clustering", "objective", "clusinfo", "medoids"):
        assert back[entry] == pytest.approx(source[entry])


def test_pam_of_distances_is_read_without_them(tmp_path):
    source = OBJECTS.part("pam_of_distances").part("fit")
    mixreg.from_r(source).save(tmp_path / "pam.mixreg", rows=True)
    fit = mixreg.load(tmp_path / "pam.mixreg")
    assert fit.clusters_.tolist() == source["clustering"].tolist()
    assert fit.summary().tables["Clusters"]["medoid"].tolist() == source["medoids"].tolist()
    assert fit.to_r()["clusinfo"][:, :3] == pytest.approx(source["clusinfo"][:, :3])
    assert all(fit.plot(kind, figure=Figure()).axes for kind in fit.plot_kinds())


def test_kmeans_gives_the_nearest_of_rs_centres():
    case = OBJECTS.part("kmeans")
    fit = mixreg.from_r(case.part("fit"))
    assert (fit.predict(NEW) + 1).tolist() == case["nearest"].tolist()
    assert fit.summary().tables["Clusters"]["rows"].tolist() == case.part("fit")["size"].tolist()


@pytest.mark.parametrize("formula", [False, True])
def test_lda_predicts_as_in_r(formula):
    source, expected = OBJECTS.part("lda").part("fit"), OBJECTS.part("lda").part("expected")
    if formula:
        source = HERE / "lda_formula.rds"
        expected = parse((HERE / "lda_formula_expected.rds").read_bytes())
    fit, classes = mixreg.from_r(source), expected.part("class")
    assert fit.classes_.tolist() == ["virginica", "setosa", "versicolor"]
    assert fit.predict_proba(NEW) == pytest.approx(expected["posterior"], abs=1e-12)
    assert fit.transform(NEW) == pytest.approx(expected["x"], abs=1e-12)
    assert fit.predict(NEW).tolist() == classes.attribute("levels")[classes.value - 1].tolist()
    assert fit.summary().facts["Rows"] == 50
    with pytest.raises(InputError, match="training rows"):
        fit.plot(figure=Figure())


@pytest.mark.parametrize("name", ["search", "hclust", "kmeans", "lda"])
def test_a_fit_from_r_can_be_saved_and_sent_back(name, tmp_path):
    case = OBJECTS.part("mixtures").part(name) if name == "search" else OBJECTS.part(name)
    fit = mixreg.from_r(case.part("fit"))
    fit.save(tmp_path / "fit.mixreg")
    for copy in (mixreg.load(tmp_path / "fit.mixreg"), mixreg.from_r(fit.to_r())):
        if name == "hclust":
            assert copy.cut(5).tolist() == fit.cut(5).tolist()
        else:
            assert copy.predict(NEW).tolist() == fit.predict(NEW).tolist()
    if name in ("search", "hclust"):
        assert all(fit.plot(kind, figure=Figure()).axes for kind in fit.plot_kinds())


def test_a_mixture_from_r_can_be_analysed(iris):
    fit = mixreg.Mclust([2, 3], "EEE", r_compat=True).fit(iris)
    copy = mixreg.from_r(fit.to_r())
    assert [name for name in vars(fit) if not hasattr(copy, name)] == []
    assert copy.icl_table_["EEE"].dropna().to_dict() == pytest.approx({3: fit.icl_})
    assert copy.criteria_.loc[3, "BIC"] == pytest.approx(fit.bic_)
    errors = [each.resample(n_replicates=20).table()["se"].to_numpy() for each in (fit, copy)]
    assert errors[1] == pytest.approx(errors[0], rel=0.01)
    with pytest.raises(InputError, match="start of EM"):
        copy.plot("iterations", start="own", figure=Figure())


@pytest.mark.parametrize(
    "estimator", [mixreg.Mclust(3, "VEV"), mixreg.KMeans(3), mixreg.LDA(pca=2), mixreg.PAM(3)]
)
def test_z_scores_survive_the_round_trip(estimator, iris, tmp_path):
    fit = estimator.set_params(standardize=True).fit(iris, np.repeat(list("abc"), 50))
    fit.to_r().save(tmp_path / "fit.rds")
    assert mixreg.from_r(tmp_path / "fit.rds").predict(iris).tolist() == fit.predict(iris).tolist()


@given(st.lists(st.tuples(st.text(st.characters(codec="utf-8")), st.floats()), min_size=1))
def test_names_and_numbers_are_written_as_they_are(pairs):
    names, values = zip(*pairs, strict=True)
    found = parse(bytes(RObject({"x": named(values, names)}, {"class": "thing"})))
    assert found.classes == ["thing"]
    assert found.part("x").names() == list(names)
    np.testing.assert_array_equal(found["x"], values)


def test_files_that_cannot_be_used_get_a_reason(tmp_path):
    (tmp_path / "short.rds").write_bytes((HERE / "lda_formula.rds").read_bytes()[:200])
    (tmp_path / "text.rds").write_text("a,b\n1,2\n")
    for path, words in {
        tmp_path / "absent.rds": "Cannot read",
        tmp_path / "short.rds": "damaged",
        tmp_path / "text.rds": "no .rds file",
        HERE / "objects.rds": "These can be read.*Mclust",
    }.items():
        with pytest.raises(InputError, match=words):
            mixreg.from_r(path)


def test_objects_with_wrong_parts_are_refused():
    tree = OBJECTS.part("hclust").part("fit")
    far, early = tree["merge"].copy(), tree["merge"][::-1]
    far[3, 0] = -(10**8)
    for source in (
        changed(tree, merge=far),
        changed(tree, merge=early),
        changed(OBJECTS.part("pam").part("fit"), **{"id.med": np.array([1, 1, 10**8])}),
        changed(OBJECTS.part("kmeans").part("fit"), withinss=np.ones(2)),
        changed(OBJECTS.part("lda").part("fit"), scaling=np.ones((3, 2))),
        changed(OBJECTS.part("mixtures").part("VVV").part("fit"), G=4),
    ):
        with pytest.raises(InputError, match="not a complete"):
            mixreg.from_r(source)


def test_a_method_without_an_r_object_says_which_have_one(iris):
    with pytest.raises(InputError, match=r"QDA has no R object.*KMeans"):
        mixreg.QDA().fit(iris, np.repeat(list("abc"), 50)).to_r()
