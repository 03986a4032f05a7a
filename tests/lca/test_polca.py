"""poLCA's numbers under r_compat, and the published maxima by default."""

import json
from pathlib import Path

import numpy as np
import pytest

import mixreg
from mixreg import LatentClass
from mixreg.datasets import load
from mixreg_lca.twin_cases import extract
from mixreg_validation.fixed_cases import cases_of
from mixreg_validation.session import RSession
from mixreg_validation.verdicts import judge

EXPECTED = json.loads(Path(__file__).with_name("polca_expected.json").read_text())


@pytest.mark.parametrize("r", EXPECTED, ids=lambda r: f"{r['data']}-{r['n_classes']}")
def test_r_compat_repeats_polca(r):
    table, stream = load(r["data"]), mixreg.RRandom(1)
    fit = LatentClass(r["n_classes"], r_compat=True, random_state=stream)
    fit.fit(table.iloc[:, : r["items"]], covariates=table.get(r["covariate"]))
    ours = extract(fit)
    assert ours["loglik"] == pytest.approx(r["loglik"][0], abs=1e-8, rel=0)
    assert "".join(map(str, ours["classes"])) == r["classes"]
    assert stream.runif(1) == pytest.approx(r["next_uniform"])
    for name in ours.keys() & r.keys() - {"classes"}:
        assert np.ravel(ours[name]).tolist() == pytest.approx(r[name], rel=1e-5, abs=1e-5), name
    assert len(fit.clusters_) == len(table)


def test_r_compat_prints_polcas_p_values(cheating):
    fit = LatentClass(2, r_compat=True).fit(cheating, covariates="GPA")
    assert fit.coefficients_["p"].round(3).tolist() == [0.833, 0.030]
    assert "Student's t on 5 degrees" in fit.summary().methods


def test_polcas_p_values_miss_their_level(survey):
    """Its degrees of freedom count patterns, not rows: 5 with four items, -1 with three."""
    items, generator = survey(1000)[0].iloc[:, :4], np.random.default_rng(0)
    model, ratios, ours = LatentClass(2, n_init=2), [], []
    for noise in generator.normal(size=(200, 1000)):
        slope = model.fit(items, covariates=noise).coefficients_.iloc[1]
        ratios.append(abs(slope["estimate"] / slope["se"]))
        ours.append(slope["p"])
    assert 0.025 <= np.mean(np.less(ours, 0.05)) <= 0.08
    assert np.mean(np.greater(ratios, 2.571)) < 0.025  # The 5% point of t on 5.
    fit = LatentClass(2, r_compat=True).fit(items.iloc[:, :3], covariates=noise)
    assert fit.coefficients_["p"].isna().all()


def test_unused_codes_change_polcas_bic_and_not_the_default(values):
    for r_compat, n_parameters in ((True, 17), (False, 9)):
        plain, spaced = (
            LatentClass(2, r_compat=r_compat).fit(table) for table in (values, 2 * values - 1)
        )
        assert spaced.loglik_ == pytest.approx(plain.loglik_)
        assert (plain.n_parameters_, spaced.n_parameters_) == (9, n_parameters)


@pytest.mark.r
def test_polca_itself_moves_when_the_rows_are_reversed():
    """Rounding decides its last iteration, which is what limits agreement with it."""
    code = """
    run <- function(rows) {
        set.seed(1)
        capture.output(fit <- poLCA(cbind(PURPOSE, ACCURACY, UNDERSTA, COOPERAT) ~ 1,
                                    data[rows, ], 3, verbose = FALSE))
        fit$posterior[order(rows), ]
    }
    max(abs(run(1:nrow(data)) - run(nrow(data):1)))
    """
    with RSession(["poLCA"]) as r:
        assert 1e-6 < np.ravel(r.run(code, data=load("gss82")))[0] < 1e-5


@pytest.mark.r
def test_live_polca():
    twin = mixreg.registry.r_twins["poLCA"]
    with RSession(twin.packages) as r:
        for case in cases_of(twin):
            found = judge(twin, case, r, strict=True)
            ours, theirs = found.trials["r_compat"].values, found.r.trial.values
            assert abs(ours["loglik"] - theirs["loglik"]) < 1e-8, case.name
            assert np.abs(ours["posteriors"] - theirs["posteriors"]).max() < 1e-5, case.name


# The log-likelihoods in poLCA's help pages, on the rows that they use.
@pytest.mark.parametrize(
    ("name", "n_items", "covariate", "n_classes", "published"),
    [
        ("values", 4, None, 2, "-504.4677"),
        ("values", 4, None, 3, "-503.3011"),
        ("carcinoma", 7, None, 2, "-317.2568"),
        ("carcinoma", 7, None, 3, "-293.705"),
        ("carcinoma", 7, None, 4, "-289.2858"),
        ("gss82", 4, None, 2, "-2783.268"),
        ("gss82", 4, None, 3, "-2754.545"),
        ("gss82", 4, None, 4, "-2746.621"),
        ("cheating", 4, None, 2, "-440.0271"),
        ("cheating", 4, "GPA", 2, "-429.6384"),
        ("election", 12, None, 2, "-17344.92"),
        ("election", 12, None, 3, "-16714.66"),
        ("election", 12, "PARTY", 3, "-16222.32"),
    ],
)
def test_fifty_seeds_reach_the_published_maximum(name, n_items, covariate, n_classes, published):
    table = load(name)
    table = table[[*table.columns[:n_items], *filter(None, [covariate])]].dropna()
    for seed in range(1, 51):
        fit = LatentClass(n_classes, random_state=seed).fit(table, covariates=covariate)
        assert f"{fit.loglik_:.7g}" == published, seed
        assert fit.n_recurred_ > 1
        assert (np.diff(fit.weights_) <= 0).all()


def test_default_coefficients_are_the_manuals_with_polcas_errors():
    table = load("election")
    fit = LatentClass(3, gaps="drop").fit(table.iloc[:, :12], covariates=table["PARTY"])
    published = [-3.81813, 0.79327, 1.16155, -0.57436]
    assert fit.coefficients_["estimate"].tolist() == pytest.approx(published, abs=1e-5)
    r = EXPECTED[-1]
    order = np.argsort(r["weights"])[::-1]
    assert fit.weight_errors_ == pytest.approx(np.array(r["weight_errors"])[order], rel=1e-4)
    errors = np.reshape(r["item_errors"], (3, -1))[order]
    assert np.hstack(list(fit.item_errors_.values())) == pytest.approx(errors, abs=1e-5)
