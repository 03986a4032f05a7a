"""R's own functions, on the objects that mixreg makes."""

import numpy as np
import pandas as pd
import pytest

import mixreg
from mixreg import datasets
from mixreg_gmm.covariance.models import R_MODELS
from mixreg_validation.session import RSession

pytestmark = pytest.mark.r
ODD_NAMES = ['a"); stop("ran', "`b` + \\", "größe 🌸", "{x}\n"]
SPECIES = datasets.load("iris")["Species"]


@pytest.fixture(scope="module")
def r():
    with RSession(["mclust", "MASS", "cluster"], time_limit=120) as session:
        session.run("pdf(NULL)")
        yield session


def printed(r, code, **arguments):
    return "\n".join(r.run(f"capture.output({code})", **arguments))


MIXTURES = [
    *({"n_components": 3, "models": name} for name in R_MODELS if len(name) == 3),
    *({"n_components": 1, "models": name} for name in ("EII", "EEI", "EEE")),
    *({"n_components": g, "models": name} for g, name in ((1, "E"), (2, "E"), (3, "V"))),
    {"n_components": 2, "models": "VEV", "noise": True},
    {"n_components": 2, "prior": True},
]


@pytest.mark.parametrize("settings", MIXTURES, ids=str)
def test_r_predicts_from_a_mixture_as_we_do(r, iris, settings):
    table = iris[["Petal.Length"]] if settings.get("models") in ("E", "V") else iris
    fit = mixreg.Mclust(**settings).fit(table)
    new = table[::7] + 0.05
    found = r.run("predict(fit, new)", fit=fit.to_r(), new=new)
    assert found["z"] == pytest.approx(fit.predict_proba(new), abs=1e-9)
    assert found["classification"].tolist() == (fit.predict(new) + 1).tolist()
    density = "dens(fit$data, fit$modelName, fit$parameters, logarithm = TRUE)"
    assert r.run(f"sum({density})", fit=fit.to_r()) == pytest.approx(fit.loglik_, rel=1e-10)
    text = printed(r, "print(fit), print(summary(fit, parameters = TRUE))", fit=fit.to_r())
    assert fit.model_name_ in text
    plots = 'for (what in c("BIC", "classification", "uncertainty", "density")) plot(fit, what)'
    if settings["n_components"] != 3 or settings["models"] in ("V", "VVE"):
        r.run(plots, fit=fit.to_r())


def test_a_saved_search_reads_in_r_as_rs_own(r, iris, tmp_path):
    mixreg.Mclust(r_compat=True).fit(iris).to_r().save(tmp_path / "fit.rds")
    show = "print(summary(fit, parameters = TRUE)), print(summary(fit$BIC)), print(logLik(fit))"
    code = f"function(fit) capture.output({show})"
    ours = r.run(f"({code})(readRDS(path))", path=str(tmp_path / "fit.rds"))
    assert ours.tolist() == r.run(f"({code})(Mclust(x, verbose = FALSE))", x=iris).tolist()


def long_table(d):
    """More rows than R's start takes, with a group too small for its subset."""
    groups = np.repeat([0, 1, 2], [5000, 3000, 12])
    return (
        np.random.default_rng(0).normal(size=(len(groups), d)) + np.array([0, 4, 30])[groups, None]
    )


SEARCHES = {
    "iris": (datasets.load("iris").iloc[:, :4], {}),
    "wine": (datasets.load("wine").drop(columns="Class"), {"models": ["EEE", "VVI", "VEI"]}),
    "one column": (datasets.load("faithful")[["eruptions"]], {}),
    "noise": (datasets.load("faithful"), {"models": ["EEE", "VVV"], "noise": True}),
    "prior": (datasets.load("faithful"), {"prior": True, "init": "VARS"}),
    "subset": (long_table(3), {"models": ["EII", "VVV"], "random_state": 7}),
    "subset of one column": (long_table(1), {}),
}
REFIT = "Mclust(fit$data, G = g, x = fit$BIC, verbose = FALSE)[c('modelName', 'G', 'bic')]"


@pytest.mark.parametrize("name", SEARCHES)
def test_r_fits_any_row_of_rs_search_again_from_the_table(r, name):
    table, settings = SEARCHES[name]
    fit = mixreg.Mclust(range(1, 5), r_compat=True, **settings).fit(table)
    for g in (None, 2, 4):
        expected = fit.bic_ if g is None else fit.bic_table_.loc[g].max()
        assert r.run(REFIT, fit=fit.to_r(), g=g)["bic"] == pytest.approx(expected, rel=1e-8)


@pytest.mark.parametrize("name", SEARCHES)
def test_r_reaches_the_default_fit_again_from_the_table(r, name):
    table, settings = SEARCHES[name]
    fit = mixreg.Mclust(range(1, 6), **settings).fit(table)
    found = r.run(REFIT, fit=fit.to_r(), g=None)
    assert (found["modelName"][0], found["G"][0]) == (fit.model_name_, fit.n_components_)
    # R stops when a step gains a share of 1e-5, which is some steps short of the maximum.
    assert found["bic"] == pytest.approx(fit.bic_, rel=1e-3)
    if not fit.noise:  # R cannot add a row to a table with noise, even to its own.
        assert r.run(REFIT, fit=fit.to_r(), g=6)["G"] == 6


def test_a_mixture_with_gaps_keeps_its_complete_rows(r, iris, capsys):
    fit = mixreg.Mclust(2, "VVV").fit(iris.mask(np.eye(150, 4, dtype=bool)))
    found = r.run("list(rownames(fit$data), predict(fit)$classification)", fit=fit.to_r())
    assert found[0].tolist() == [str(row) for row in range(5, 151)]
    assert found[1].tolist() == fit.clusters_[4:].tolist()
    assert "146 rows without gaps" in capsys.readouterr().err


def test_a_standardised_fit_carries_its_scaling(r, iris, capsys):
    fit = mixreg.Mclust(3, "EEE", standardize=True).fit(iris)
    converted = fit.to_r()
    advice = capsys.readouterr().err.split("new rows as ")[1].strip(".\n")
    found = r.run(f"predict(fit, {advice})$z", fit=converted, new=iris)
    assert found == pytest.approx(fit.predict_proba(iris), abs=1e-9)


@pytest.mark.parametrize("estimator", [mixreg.HClust(linkage="average"), mixreg.Diana()])
def test_r_cuts_and_draws_a_tree(r, estimator):
    fit = estimator.fit(datasets.load("USArrests"))
    code = """
    plot(tree); rect.hclust(tree, 3); plot(as.dendrogram(tree)); summary(tree)
    list(k = cutree(tree, 4), h = cutree(tree, h = 40), names = names(cutree(tree, 2)),
         cophenetic = as.vector(cophenetic(tree)))
    """
    found = r.run(code, tree=fit.to_r())
    assert found["k"].tolist() == fit.cut(4).tolist()
    assert found["h"].tolist() == fit.cut(height=40).tolist()
    assert found["names"].tolist() == fit.clusters_.index.tolist()
    assert found["cophenetic"].tolist() == fit.cophenetic().tolist()
    assert "Number of objects: 50" in printed(r, "print(tree)", tree=fit.to_r())


@pytest.mark.parametrize(
    ("estimator", "r_class", "arguments"),
    [
        (mixreg.HClust(linkage="average"), "agnes", "x"),
        (mixreg.HClust(linkage="ward"), "agnes", "x, method = 'ward'"),
        (mixreg.HClust(linkage="mcquitty"), "agnes", "x, method = 'weighted'"),
        (mixreg.Diana(), "diana", "x"),
    ],
)
def test_a_tree_equals_that_of_the_cluster_package(r, estimator, r_class, arguments):
    table = datasets.load("USArrests")
    code = f"""
    rownames(x) <- names
    own <- {r_class}({arguments}, keep.diss = FALSE, keep.data = FALSE)
    plot(fit); capture.output(print(fit), summary(fit)); as.dendrogram(fit)
    fit$call <- own$call
    all.equal(fit, own)
    """
    fit = estimator.fit(table).to_r(r_class)
    assert r.run(code, fit=fit, x=table, names=table.index).tolist() == [True]


ARRESTS = datasets.load("USArrests")
APART = pd.DataFrame({"x": [0, 1.1, 2.5, 50, 51.5, 53.5, 57, 63.5, 64, 200]})


@pytest.mark.parametrize(
    ("table", "settings", "call"),
    [
        (ARRESTS, {"n_clusters": 3}, "pam(x, 3)"),
        (ARRESTS, {"n_clusters": 1}, "pam(x, 1)"),
        (ARRESTS, {"n_clusters": 4, "standardize": True}, "pam(scale(x), 4)"),
        (
            ARRESTS.mask(np.eye(50, 4) > 0),
            {"metric": "manhattan"},
            "pam(x, 2, metric = 'manhattan')",
        ),
        (
            ARRESTS.assign(kind=pd.Categorical(list("ab") * 25)),
            {"metric": "gower"},
            "pam(daisy(x), 2)",
        ),
        (APART, {"n_clusters": 4}, "pam(x, 4)"),
        (pd.DataFrame({"x": [0, 2.9, 6, 11.9, 12.5], "y": [0, 0.1, 0, 0.2, 0]}), {}, "pam(x, 2)"),
    ],
)
def test_pam_equals_that_of_the_cluster_package(r, table, settings, call):
    code = f"""
    if (is.character(names)) rownames(x) <- names
    own <- {call}
    capture.output(print(fit), summary(fit))
    if (NCOL(fit$data) > 1 && !anyNA(x) && length(fit$id.med) > 1) plot(fit)
    # Ours has the medoids in the original units, as after stand = TRUE.
    if (!is.null(attr(own$data, "scaled:scale"))) own$medoids <- as.matrix(x[own$id.med, ])
    # Equal widths may come in either order.
    tidy <- function(fit) {{
        widths <- fit$silinfo$widths
        if (!is.null(widths)) fit$silinfo$widths <- widths[order(rownames(widths)), ]
        fit[setdiff(names(fit), c("call", "diss"))]
    }}
    all.equal(tidy(fit), tidy(own))
    """
    fit = mixreg.PAM(**settings).fit(table).to_r()
    assert r.run(code, fit=fit, x=table, names=table.index).tolist() == [True]


def test_a_tree_and_kmeans_equal_rs_own(r, iris):
    tree = mixreg.HClust(r_compat=True).fit(iris).to_r()
    same = "d <- dist(as.matrix(x)); all.equal(fit[-6], hclust(d)[-6])"
    assert r.run(same, fit=tree, x=iris).tolist() == [True]
    means = mixreg.KMeans(3, r_compat=True).fit(iris).to_r()
    same = "summary(fit); fitted(fit); set.seed(1); all.equal(fit, kmeans(x, 3))"
    assert r.run(same, fit=means, x=iris).tolist() == [True]
    assert "K-means clustering with 3 clusters" in printed(r, "print(fit)", fit=means)


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"priors": [0.2, 0.3, 0.5]},
        {"standardize": True, "pca": 3},
        {"stepwise": True},
        {"n_coordinates": 1},
    ],
    ids=str,
)
def test_r_predicts_from_lda_as_we_do(r, iris, settings):
    fit = mixreg.LDA(**settings).fit(iris, SPECIES)
    code = "plot(fit); summary(fit); list(new = predict(fit, new), own = predict(fit))"
    found = r.run(code, fit=fit.to_r(), new=iris + 0.05)
    assert found["new"]["posterior"] == pytest.approx(fit.predict_proba(iris + 0.05), abs=1e-10)
    assert found["new"]["x"] == pytest.approx(fit.transform(iris + 0.05), abs=1e-10)
    assert found["own"]["class"].tolist() == fit.predict(iris).tolist()
    assert len(printed(r, "print(fit)", fit=fit.to_r()).splitlines()) < 30


@pytest.mark.parametrize("estimator", [mixreg.Mclust(2), mixreg.KMeans(2), mixreg.LDA()])
def test_users_text_stays_text(r, iris, estimator):
    labels = SPECIES.cat.rename_categories(ODD_NAMES[:3])
    fit = estimator.fit(iris.set_axis(ODD_NAMES, axis=1), labels)
    code = """
    capture.output(print(fit))
    if (inherits(fit, "lda")) predict(fit)
    colnames(switch(class(fit), Mclust = fit$data, kmeans = fit$centers, lda = fit$means))
    """
    assert r.run(code, fit=fit.to_r()).tolist() == ODD_NAMES
