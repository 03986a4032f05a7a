"""Examples of mixtures of regressions."""

from mixreg import Example, Expected
from mixreg_validation.examples.sources import R

TOPIC = "Mixtures of regressions"
_VIGNETTE = "a vignette of flexmix 2.3-20"
_INTRODUCTION = (
    'Leisch, "FlexMix: A General Framework for Finite Mixture Models and Latent Class Regression '
    f'in R", {_VIGNETTE}'
)
_APPLICATIONS = (
    f'Grün and Leisch, "Applications of finite mixtures of regression models", {_VIGNETTE}'
)
_MIXTOOLS = (
    'Benaglia, Chauveau, Hunter and Young, "mixtools: An R Package for Analyzing Finite Mixture '
    'Models", the vignette of mixtools 2.0.0.1'
)

NPREG = Example(
    "npreg",
    "A line and a parabola, in flexmix's first example",
    """
    import mixreg

    table = mixreg.datasets.load("NPreg")
    curves = "yn ~ x + I(x^2)"
    exact = mixreg.RegressionMixture(formula=curves).fit(table)
    as_in_r = mixreg.RegressionMixture(2, formula=curves, r_compat=True).fit(table)
    people = mixreg.RegressionMixture(2, formula=curves, r_compat=True).fit(table, id="id2")
    counts = mixreg.RegressionMixture(2, formula="yp ~ x", family="poisson").fit(table)
    """,
    published={
        _INTRODUCTION: (
            Expected("Parameters", "as_in_r.n_parameters_", "9"),
            Expected("AIC, BIC", "as_in_r.aic_, as_in_r.bic_", "1303.09, 1332.775"),
            Expected("By person: log-likelihood", "people.loglik_", "-561.5651"),
            Expected("By person: AIC, BIC", "people.aic_, people.bic_", "1141.13, 1170.815"),
        )
    },
    computed=(
        Expected("Maximum likelihood (mixtools)", "exact.loglik_", "-642.53201"),
        Expected("Poisson, run to convergence (flexmix)", "counts.loglik_", "-440.64029"),
    ),
    computed_with=f"{R}, flexmix 2.3-20 and mixtools 2.0.0.1",
    data=("NPreg",),
    figures={"lines": 'exact.plot("lines")'},
    notes=(
        "flexmix enlarges the variances and stops early, so its published log-likelihoods, "
        "-642.5451 and for the counts -440.6424, are below the maxima.",
    ),
    topic=TOPIC,
)

BETABLOCKER = Example(
    "betablocker",
    "Three kinds of hospital, and one effect of beta-blockers",
    """
    import mixreg

    trial = mixreg.datasets.load("betablocker")
    model = {"formula": "cbind(Deaths, Total - Deaths) ~ Treatment", "family": "binomial"}
    common = mixreg.RegressionMixture(3, shared="Treatment", **model).fit(trial, id="Center")
    separate = mixreg.RegressionMixture(3, r_compat=True, **model).fit(trial, id="Center")
    """,
    published={
        _APPLICATIONS: (
            Expected("One effect: log-likelihood", "common.loglik_", "-159.3605"),
            Expected("One effect: AIC", "common.aic_", "330.7210"),
            Expected("The effect", "common.coef_.iloc[0, 1]", "-0.2582"),
            Expected("Its standard error", "common.coef_errors_.iloc[0, 1]", "0.049901"),
            Expected("Intercepts", 'common.coef_["Intercept"]', "-2.2502, -1.6097, -2.8337"),
            Expected("An effect in each class: log-likelihood", "separate.loglik_", "-158.3095"),
            Expected("An effect in each class: BIC", "separate.bic_", "346.8925"),
        )
    },
    data=("betablocker",),
    figures={"lines": 'common.plot("lines")'},
    notes=("The published coefficients are rounded here to the digits at which they converged.",),
    topic=TOPIC,
)

PATENT = Example(
    "patent",
    "Patents against research spending, with a covariate of membership",
    """
    import mixreg

    firms = mixreg.datasets.load("patent")
    model = mixreg.RegressionMixture(3, formula="Patents ~ lgRD", family="poisson")
    fit = model.fit(firms, covariates="RDS")
    """,
    published={
        _APPLICATIONS: (
            Expected("Parameters", "fit.n_parameters_", "10"),
            Expected("Log-likelihood", "fit.loglik_", "-197.675"),
            Expected("AIC, BIC", "fit.aic_, fit.bic_", "415.35, 437.835"),
        )
    },
    data=("patent",),
    figures={"lines": 'fit.plot("lines")'},
    notes=(
        "The vignette prints -197.6753, 415.3505 and 437.8355. flexmix stopped 0.0003 short of the "
        "maximum, so fewer digits are compared.",
    ),
    topic=TOPIC,
)

CO2 = Example(
    "co2",
    "Two paths from national income to carbon dioxide",
    """
    import mixreg

    countries = mixreg.datasets.load("CO2data")
    fit = mixreg.RegressionMixture(formula="CO2 ~ GNP").fit(countries)
    """,
    published={
        _MIXTOOLS: (
            Expected("Log-likelihood", "fit.loglik_", "-66.93977"),
            Expected("Shares", "fit.weights_", "0.75492, 0.24508"),
            Expected("Slopes", 'fit.coef_["GNP"]', "-0.02334, 0.67660"),
            Expected("Standard deviations", "fit.dispersion_ ** 0.5", "2.0493, 0.8094"),
        )
    },
    data=("CO2data",),
    figures={"lines": 'fit.plot("lines")'},
    notes=("The published estimates are rounded here to the digits at which they converged.",),
    topic=TOPIC,
)

EXAMPLES = (NPREG, BETABLOCKER, PATENT, CO2)
