"""Every built-in family and joint block, against SciPy's densities and a known truth."""

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, special, stats

import mixreg
from mixreg import InputError, Mixture
from mixreg.mixture.model import Model
from mixreg.mixture.product import Product


class WithZeros:
    def __init__(self, share, law):
        self.share, self.law = share, law

    def rvs(self, n, generator):
        return self.law.rvs(n, generator) * (generator.random(n) > self.share)

    def pdf(self, y):
        rest = np.where(hasattr(self.law, "pmf") | (y != 0), density(self.law, y), 0)
        return self.share * (y == 0) + (1 - self.share) * rest


def ordinal(p):
    logits = np.cumsum([0, *(p["location"] + np.array([0, p["step after 1"], p["step after 2"]]))])
    return stats.rv_discrete(values=(range(4), special.softmax(logits)))()


STEPS = {"step after 1": -0.5, "step after 2": -1.5}
# For each family: its law from the named parameters, and those of two classes.
LAWS = {
    "normal": (
        lambda p: stats.norm(p["mean"], p["variance"] ** 0.5),
        {"mean": (1, 3), "variance": (1, 2)},
    ),
    "t": (
        lambda p: stats.t(p["df"], p["location"], p["squared scale"] ** 0.5),
        {"location": (0, 3), "squared scale": (1, 2), "df": (3, 4)},
    ),
    "lognormal": (
        lambda p: stats.lognorm(p["variance of log"] ** 0.5, scale=np.exp(p["mean of log"])),
        {"mean of log": (1, 2), "variance of log": (0.5, 0.2)},
    ),
    "gamma": (
        lambda p: stats.gamma(p["shape"], scale=p["mean"] / p["shape"]),
        {"mean": (20, 70), "shape": (0.8, 4)},
    ),
    "poisson": (lambda p: stats.poisson(p["rate"]), {"rate": (2, 5)}),
    "negative-binomial": (
        lambda p: stats.nbinom(1 / p["dispersion"], 1 / (1 + p["mean"] * p["dispersion"])),
        {"mean": (5, 12), "dispersion": (0.5, 0.3)},
    ),
    "binomial": (lambda p: stats.binom(8, p["P(success)"]), {"P(success)": (0.4, 0.7)}),
    "ordinal": (ordinal, {"location": (-0.2, 1.5), **{k: (v, v) for k, v in STEPS.items()}}),
}
for name in LAWS.keys() - {"t", "ordinal"}:
    law, truth = LAWS[name]
    zero = "P(zero)" if name in ("normal", "lognormal", "gamma") else "P(extra zero)"
    LAWS[f"zero-inflated-{name}"] = (
        lambda p, law=law, zero=zero: WithZeros(p[zero], law(p)),
        {**truth, zero: (0.4, 0.2)},
    )
FAMILIES = sorted(LAWS)


def density(law, y):
    return law.pmf(y) if hasattr(law, "pmf") else law.pdf(y)


def simulated(family, n, seed=0, gaps=0.1):
    """Two columns of the family, a normal one, and a covariate with log-odds −0.5 + age."""
    generator, (law, truth) = np.random.default_rng(seed), LAWS[family]
    age = generator.normal(size=n)
    second = generator.logistic(size=n) < age - 0.5
    laws = [law({name: pair[k] for name, pair in truth.items()}) for k in (0, 1)]
    table = pd.DataFrame(
        {c: np.where(second, laws[1].rvs(n, generator), laws[0].rvs(n, generator)) for c in "ab"}
    ).assign(x=generator.normal(3 * second))
    table = table.mask(generator.random(table.shape) < gaps).assign(age=age)
    return table.dropna(subset=["a", "b", "x"], how="all")


def mixture(family, **settings):
    families = {("a", "b"): family, "x": "normal"}
    return Mixture(2, families=families, trials=8, n_init=3, **settings)


def parameters(fit, k, variable, part="estimate"):
    table = fit.estimates_
    own = table[(table["class"] == k) & (table["variable"] == variable)]
    return dict(zip(own["parameter"], own[part], strict=True))


def assert_is_a_maximum_with_its_information(fit):
    model, point = fit._refittable()[0][:2]
    outputs = model.evaluate(point)[2]
    louis, numerical = model.information(point, outputs), Model.information(model, point, outputs)
    sizes = np.sqrt(louis.diagonal())
    assert (louis - numerical) / np.outer(sizes, sizes) == pytest.approx(0, abs=1e-4)
    assert model.gradient(point) / sizes == pytest.approx(0, abs=1e-3)
    away = model.layout.moved(point, 0.3 / sizes)
    for slope, step in zip(model.gradient(away) / sizes, np.diag(1e-3 / sizes), strict=True):
        up, down = (model.evaluate(model.layout.moved(away, s))[0] for s in (step, -step))
        assert slope == pytest.approx((up - down) / 2e-3, abs=1e-5)
    plain = Product(model.rows, model.n_classes, model.blocks)
    (ours, our_stats), (theirs, their_stats) = model.e_step(away), plain.e_step(away)
    assert ours == pytest.approx(theirs, rel=1e-12)
    assert model.m_step(our_stats, away) == pytest.approx(plain.m_step(their_stats, away))


def test_every_built_in_family_is_here():
    assert {family.name for family in mixreg.registry.families} >= {*LAWS, "categorical"}
    assert len(LAWS) == 14


@pytest.mark.parametrize("family", FAMILIES)
def test_the_likelihood_is_scipys_and_samples_follow_it(family):
    table = simulated(family, 1500).drop(columns="age")
    fit, joint = mixture(family).fit(table), []
    for k, share in enumerate(fit.weights_, 1):
        laws = {c: LAWS["normal" if c == "x" else family][0](parameters(fit, k, c)) for c in table}
        each = [np.where(y.isna(), 1, density(laws[c], y.fillna(1))) for c, y in table.items()]
        joint.append(share * np.prod(each, axis=0))
    assert fit.score_samples(table) == pytest.approx(np.log(sum(joint)), abs=1e-5)
    assert fit.loglik_ == pytest.approx(np.log(sum(joint)).sum(), abs=1e-6)
    drawn, classes = fit.sample(4000)
    true = LAWS[family][0](parameters(fit, 2, "a")).rvs(4000, np.random.default_rng(0))
    assert stats.ks_2samp(drawn["a"][classes == 1].astype(float), true).pvalue > 1e-3


@pytest.mark.parametrize("family", FAMILIES)
def test_the_truth_is_recovered_with_gaps_weights_and_a_covariate(family):
    table = simulated(family, 5000)
    weights = np.random.default_rng(1).uniform(0.5, 2, len(table))
    fit = mixture(family).fit(table, sample_weight=weights, covariates="age")
    truth = {(k, "b", p): pair[k - 1] for p, pair in LAWS[family][1].items() for k in (1, 2)}
    for (k, variable, name), value in (truth | {(2, "age", "log-odds"): 1}).items():
        found, error = (parameters(fit, k, variable, part)[name] for part in ("estimate", "se"))
        assert abs(found - value) < 3.5 * error < max(1, abs(value))
    assert_is_a_maximum_with_its_information(fit)


@pytest.mark.parametrize("family", FAMILIES)
def test_counted_rows_are_copies(family):
    table = simulated(family, 500).drop(columns="age")
    counts = np.arange(len(table)) % 3
    weighted = mixture(family).fit(table, sample_weight=counts)
    copied = mixture(family).fit(table.loc[table.index.repeat(counts)])
    assert weighted.bic_ == pytest.approx(copied.bic_, abs=1e-4)
    model, point = weighted._refittable()[0][:2]
    plain, outputs = Product(model.rows, 2, model.blocks), model.evaluate(point)[2]
    assert model.information(point, outputs) == pytest.approx(
        plain.information(point, outputs), abs=1e-8
    )


@pytest.mark.parametrize(
    ("family", "value"),
    [
        *((name, 0) for name in ("lognormal", "gamma")),
        *((f"zero-inflated-{name}", -1) for name in ("lognormal", "gamma", "poisson")),
        *((f"{kind}negative-binomial", 2.5) for kind in ("", "zero-inflated-")),
        *((f"{kind}binomial", 9) for kind in ("", "zero-inflated-")),
        ("poisson", -1),
    ],
)
def test_a_value_out_of_range_is_named(family, value):
    table = simulated(family, 200, gaps=0).drop(columns="age").astype(float)
    fit = mixture(family).fit(table)
    table.loc[41, "b"] = value
    for refused in (fit.predict, fit.fit):
        with pytest.raises(InputError, match=f"'b' holds {value}.* in row 42.*the .*{family} fam"):
            refused(table)


def clouds(n, df=np.inf, gaps=0.15):
    generator = np.random.default_rng(0)
    second = generator.random(n) < 0.4
    shape = np.array([[1, 0.6, 0.2], [0.6, 1, -0.3], [0.2, -0.3, 2]])
    y = stats.multivariate_t(shape=shape, df=df).rvs(n, generator) + np.outer(second, [3, -2, 1])
    table = pd.DataFrame(y, columns=[*"abc"])
    return table.mask(generator.random(y.shape) < gaps).dropna(how="all")


@pytest.mark.parametrize(
    ("family", "n_parameters"),
    [("VVV", 19), ("EEE", 13), ("EEI", 10), ("t-VVV", 21), ("t-EEE", 15), ("t-VVI", 15)],
)
def test_a_joint_block_with_gaps(family, n_parameters):
    heavy = family.startswith("t")
    table = clouds(600, 4 if heavy else np.inf)
    fit, total = Mixture(2, families=family, n_init=3).fit(table), np.zeros(len(table))
    words = (
        ("location", "squared scale", "co-scale") if heavy else ("mean", "variance", "covariance")
    )
    for k, share in enumerate(fit.weights_, 1):
        own = [parameters(fit, k, name) for name in "abc"]
        means = np.array([each[words[0]] for each in own])
        upper = np.array([[each.get(f"{words[2]} with {c}", 0) for c in "abc"] for each in own])
        shape = upper + upper.T + np.diag([each[words[1]] for each in own])
        for seen in np.unique(table.notna(), axis=0):
            rows = (table.notna() == seen).all(axis=1).to_numpy()
            law = stats.multivariate_t(means[seen], shape[seen][:, seen], own[0].get("df", np.inf))
            total[rows] += share * law.pdf(table.to_numpy()[rows][:, seen])
    assert fit.loglik_ == pytest.approx(np.log(total).sum(), abs=1e-6)
    assert fit.n_parameters_ == n_parameters
    assert_is_a_maximum_with_its_information(fit)
    refit = Mixture(2, families=family, n_init=3).fit(fit.sample(5000)[0])
    assert (abs(refit.parameters_ - fit.parameters_) < 4 * refit.parameter_errors_).all()


def test_a_joint_block_on_logarithms_is_the_gaussian_one_with_a_jacobian():
    table = clouds(400)
    raised = table.assign(a=np.exp(table["a"]), c=np.exp(table["c"]))
    plain = Mixture(2, families=["a+b+c=VVV"], n_init=3).fit(table)
    logs = Mixture(2, families={("a", "b", "c"): "lognormal-VVV", "b": "normal"}, n_init=3)
    assert logs.fit(raised).loglik_ == pytest.approx(plain.loglik_ - table[["a", "c"]].sum().sum())
    assert logs.parameters_ == pytest.approx(plain.parameters_, abs=1e-4)
    assert "covariance of log with log c" in parameters(logs, 1, "a")


@pytest.mark.parametrize(("df", "loglik"), [(4, -190.98975122), (None, -178.985617)])
def test_t_mixtures_of_iris_reach_teigens_maxima(df, loglik):
    """teigen 2.2.2, model UUUU from the species, unscaled."""
    iris = mixreg.datasets.load("iris")
    fit = Mixture(families="t-VVV", df=df, init=iris.pop("Species")).fit(iris)
    assert fit.loglik_ == pytest.approx(loglik, abs=1e-6)
    if df is None:
        found = [parameters(fit, k, "Sepal.Length")["df"] for k in (1, 2, 3)]
        assert found == pytest.approx([10.757, np.nan, 69], rel=0.01, nan_ok=True)
        assert "Class 2 has no estimate of df" in str(fit.summary())


def test_one_class_of_counts_has_the_maximum_that_a_general_optimiser_finds():
    y = simulated(family := "zero-inflated-negative-binomial", 800, gaps=0)[["a"]]

    def loss(free):
        values = *np.exp(free[:2]), special.expit(free[2])
        return -np.log(LAWS[family][0](dict(zip(LAWS[family][1], values))).pdf(y)).sum()  # noqa: B905

    best = optimize.minimize(loss, [1, 0, 0])
    assert Mixture(1, families=family).fit(y).loglik_ == pytest.approx(-best.fun, abs=1e-6)


@pytest.mark.parametrize(
    ("family", "values", "lost", "reason"),
    [
        ("ordinal", [0], "location", "separate the classes"),
        ("zero-inflated-gamma", [0], "shape", "no values but zeros"),
        ("negative-binomial", [0], "dispersion", "all zero"),
        ("negative-binomial", [3, 4], "dispersion", "no more than a Poisson"),
    ],
)
def test_a_class_at_a_limit_has_no_estimate_and_the_summary_says_why(family, values, lost, reason):
    generator = np.random.default_rng(0)
    y = np.append(generator.negative_binomial(2, 0.4, 200).clip(max=9), np.resize(values, 100))
    table = pd.DataFrame({"y": y, "x": generator.normal(np.repeat([0, 12], [200, 100]))})
    fit = Mixture(2, families={"y": family, "x": "normal"}, n_init=5).fit(table)
    assert np.isnan([parameters(fit, 2, "y", part)[lost] for part in ("estimate", "se")]).all()
    assert parameters(fit, 1, "y", "se")[lost] > 0
    assert parameters(fit, 2, "x", "se")["mean"] == pytest.approx(0.1, rel=0.15)
    assert any("Class 2 has no" in note and reason in note for note in fit.summary().notes)
    resampled = fit.resample(n_replicates=3).table()
    assert resampled.loc[2, "y", lost].isna().all()
    assert resampled["estimate"].isna().tolist() == fit.estimates_["estimate"].isna().tolist()
    by_group = fit.fit(table, group=np.arange(300) % 2).group_estimates_.set_index("parameter")
    assert by_group[by_group["class"] == 2].loc[lost, "estimate"].isna().all()


def test_ordinal_steps_that_run_off_together_are_no_estimates():
    """Both answers of each step occur in some class, and yet no finite steps are the best."""
    y = np.concatenate(
        [np.resize([0, 1], 60), np.resize([1, 2, 3], 90), np.resize([1, 2, 3, 3], 80)]
    )
    classes = np.repeat([0, 1, 2], [60, 90, 80])
    table = pd.DataFrame({"y": y, "x": np.random.default_rng(0).normal(12 * classes)})
    fit = Mixture(families={"y": "ordinal", "x": "normal"}, init=classes).fit(table)
    assert parameters(fit, 1, "y")["location"] == pytest.approx(0, abs=1e-3)
    assert np.isnan([*parameters(fit, 2, "y").values()]).all()
    assert "Classes 2 and 3 have no estimate of location" in str(fit.summary())


def test_a_tiny_class_and_a_probability_of_zero_are_noted():
    x = np.append(np.random.default_rng(0).normal(size=97), [30, 31, 33])
    table = pd.DataFrame({"x": x, "plan": ["a", "b"] * 48 + ["a"] * 4})
    summary = Mixture(families={"x": "normal"}, init=x > 9).fit(table).summary()
    assert "Class 2 has under 5 rows" in str(summary)
    assert "probabilities of plan are 0 or 1" in str(summary)
    assert summary.tables["Standard errors"].loc["plan"].isna().sum().tolist() == [0, 2]


@pytest.mark.parametrize("family", ["t", "lognormal", "gamma", "VVV", "zero-inflated-gamma"])
def test_a_class_on_one_value_is_a_failure(family):
    table = pd.DataFrame({"x": np.append(np.ones(60), np.linspace(5, 6, 40))})
    with pytest.raises(InputError, match="a class collapsed in 'x'"):
        Mixture(families=family, init=table["x"] > 1).fit(table)


@pytest.mark.parametrize(
    ("families", "message"),
    [
        ({("spend", "wait"): "VEV"}, "one of VVV, EEE, VVI, EEI, not VEV"),
        ({("spend", "wait"): "VVV", "wait": "t"}, "each normal or lognormal, or all of them t"),
        ({("spend", "wait"): "VVV", ("wait", "age"): "EEE"}, "'wait' in two joint blocks"),
        ({("spend", "plan"): "VVV"}, "'plan' holds text"),
        ({"size": "ordinal"}, "'size' holds text.*no order"),
        ({"plan": "zero-inflated-gamma"}, "'plan' holds text"),
    ],
)
def test_bad_families(customers, families, message):
    table = customers(90)[0].assign(size=["low", "mid", "high"] * 30)
    with pytest.raises(InputError, match=message):
        Mixture(2, families=families).fit(table)


def test_a_class_on_a_line_is_a_failure():
    """A fifth of the people give two equal answers. With gaps, the approach to the line is slow."""
    for seed in range(5):
        generator = np.random.default_rng(seed)
        y = generator.multivariate_normal(np.zeros(3), 0.4 * np.eye(3) + 0.6, 700)
        y[:140, 2] = y[:140, 1]
        y[generator.random(700) < 0.03, 2] = np.nan
        with pytest.raises(InputError, match="a class collapsed in"):
            Mixture(families="VVV", init=np.arange(700) < 145).fit(y)
