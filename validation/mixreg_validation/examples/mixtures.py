"""Examples of Gaussian mixtures."""

from mixreg import Example, Expected
from mixreg_validation.examples.sources import (
    HANDBOOK_DENSITIES,
    MCLUST_BOOK,
    MCLUST_PAPER,
    MCLUST_TOUR,
    R_MCLUST,
)

TOPIC = "Gaussian mixtures"
_TWO_STARTS = (
    'Before version 5.4, mclust built its start from the raw variables (init="VARS"). It now '
    "uses their scaled singular value decomposition, and so does mixreg."
)


def _chosen(fit: str, model: str, loglik: str, df: str, bic: str) -> tuple[Expected, ...]:
    """The heading of mclust's summary, for the variable named ``fit``."""
    return (
        Expected(f"{fit}: model, components", f"{fit}.model_name_, {fit}.n_components_", model),
        Expected(f"{fit}: log-likelihood", f"{fit}.loglik_", loglik),
        Expected(f"{fit}: parameters", f"{fit}.n_parameters_", df),
        Expected(f"{fit}: BIC", f"{fit}.bic_", bic),
    )


def _sizes(fit: str, printed: str) -> Expected:
    return Expected(f"{fit}: sizes", f"{fit}.clusters_.value_counts(sort=False)", printed)


def _rand(fit: str, truth: str, printed: str) -> Expected:
    expression = f"mixreg.adjusted_rand({fit}.labels_, {truth})"
    return Expected(f"{fit}: adjusted Rand index", expression, printed)


DIABETES = Example(
    "diabetes",
    "Three kinds of diabetes, in four versions of one analysis",
    """
    import mixreg

    blood = mixreg.datasets.load("diabetes").drop(columns="class")
    older = mixreg.Mclust(init="VARS", r_compat=True).fit(blood)
    shipped = mixreg.Mclust().fit(blood)
    mended = blood.copy()
    mended.loc[103, "insulin"] = 455
    corrected = mixreg.Mclust().fit(mended)
    full = mixreg.datasets.load("diabetes5")
    five = mixreg.Mclust(3, "VVV").fit(full.drop(columns="group"))
    """,
    published={
        MCLUST_PAPER: (
            *_chosen("older", "VVV, 3", "-2307.883", "29", "-4760.091"),
            _sizes("older", "82, 33, 30"),
            Expected("older: BIC of VVE, 3", 'older.bic_table_.loc[3, "VVE"]', "-4775.537"),
            Expected("older: BIC of EVE, 4", 'older.bic_table_.loc[4, "EVE"]', "-4793.261"),
        ),
        MCLUST_TOUR: (
            *_chosen("corrected", "VVV, 3", "-2295.118", "29", "-4734.561"),
            _sizes("corrected", "82, 35, 28"),
        ),
        MCLUST_BOOK: (
            *_chosen("five", "VVV, 3", "-2936.8", "62", "-6182.2"),
            _sizes("five", "78, 40, 27"),
            _rand("five", 'full["group"]', "0.65015"),
        ),
    },
    computed=(
        *_chosen("shipped", "VVV, 3", "-2303.496", "29", "-4751.316"),
        _sizes("shipped", "81, 36, 28"),
    ),
    computed_with=R_MCLUST,
    data=("diabetes", "diabetes5"),
    figures={"classification": 'corrected.plot("classification")', "bic": 'older.plot("bic")'},
    notes=(
        _TWO_STARTS,
        "mclust's copy of the data has 45 for 455 in row 104, which its vignette corrects.",
    ),
    topic=TOPIC,
)

WINE = Example(
    "wine",
    "Three cultivars from 13 measurements: the start decides the model",
    """
    import mixreg

    wines = mixreg.datasets.load("wine")
    cultivar = wines.pop("Class")
    older = mixreg.Mclust(init="VARS", r_compat=True).fit(wines)
    current = mixreg.Mclust(r_compat=True).fit(wines)
    """,
    published={
        MCLUST_PAPER: (
            *_chosen("older", "EVE, 3", "-3032.45", "156", "-6873.257"),
            _sizes("older", "63, 51, 64"),
            _rand("older", "cultivar", "0.8803998"),
        ),
        MCLUST_BOOK: (
            *_chosen("current", "VVE, 3", "-3015.3", "158", "-6849.4"),
            _sizes("current", "59, 69, 50"),
            _rand("current", "cultivar", "0.96674"),
        ),
    },
    computed=(Expected("current: BIC", "current.bic_", "-6849.3915"),),
    computed_with=R_MCLUST,
    data=("wine",),
    figures={
        "classification": 'current.plot("classification", columns=["Alcohol", "OD280"])',
        "bic": 'current.plot("bic")',
    },
    notes=(
        _TWO_STARTS,
        "r_compat=True stops VVE where R does. By default mixreg climbs on to the maximum.",
    ),
    topic=TOPIC,
)

FAITHFUL = Example(
    "faithful",
    "BIC chooses three components for Old Faithful",
    """
    import mixreg

    geyser = mixreg.datasets.load("faithful")
    older = mixreg.Mclust(init="VARS").fit(geyser)
    current = mixreg.Mclust().fit(geyser)
    converged = mixreg.Mclust(3, "EEE", tol=1e-12).fit(geyser)
    """,
    published={
        MCLUST_PAPER: (
            *_chosen("older", "EEE, 3", "-1126.361", "11", "-2314.386"),
            _sizes("older", "130, 97, 45"),
        ),
        MCLUST_TOUR: _chosen("current", "EEE, 3", "-1126.326", "11", "-2314.316"),
    },
    computed=(
        _sizes("current", "40, 97, 135"),
        Expected("converged: log-likelihood", "converged.loglik_", "-1126.3159"),
        _sizes("converged", "41, 97, 134"),
    ),
    computed_with=R_MCLUST,
    data=("faithful",),
    figures={"density": 'current.plot("density")', "bic": 'current.plot("bic")'},
    notes=(_TWO_STARTS, "The published fits stop a little short of the maximum."),
    topic=TOPIC,
)

THYROID = Example(
    "thyroid",
    "Five laboratory tests recover three thyroid diagnoses",
    """
    import mixreg

    tests = mixreg.datasets.load("thyroid")
    diagnosis = tests.pop("Diagnosis")
    fit = mixreg.Mclust().fit(tests)
    """,
    published={
        MCLUST_BOOK: (
            *_chosen("fit", "VVI, 3", "-2303", "32", "-4777.9"),
            _sizes("fit", "35, 152, 28"),
            _rand("fit", "diagnosis", "0.87715"),
        )
    },
    data=("thyroid",),
    figures={"classification": 'fit.plot("classification")', "bic": 'fit.plot("bic")'},
    topic=TOPIC,
)

ACIDITY = Example(
    "acidity",
    "A mixture in one dimension: the acidity of 155 lakes",
    """
    import mixreg

    fit = mixreg.Mclust().fit(mixreg.datasets.load("acidity"))
    """,
    published={
        MCLUST_TOUR: (
            *_chosen("fit", "E, 2", "-185.9493", "4", "-392.0723"),
            _sizes("fit", "98, 57"),
        )
    },
    data=("acidity",),
    figures={"density": 'fit.plot("density")', "bic": 'fit.plot("bic")'},
    topic=TOPIC,
)

HEMOPHILIA = Example(
    "hemophilia",
    "Two overlapping groups, where EM's stopping rule shows",
    """
    import mixreg

    blood = mixreg.datasets.load("hemophilia").drop(columns="gr")
    fit = mixreg.Mclust(2, "VVV", r_compat=True).fit(blood)
    converged = mixreg.Mclust(2, "VVV", tol=1e-12).fit(blood)
    """,
    published={
        MCLUST_PAPER: (
            *_chosen("fit", "VVV, 2", "77.02852", "11", "106.5647"),
            _sizes("fit", "39, 36"),
        ),
        MCLUST_BOOK: (Expected("fit: first proportion", "fit.weights_[0]", "0.51015"),),
    },
    computed=(
        Expected("converged: log-likelihood", "converged.loglik_", "77.030464"),
        Expected("converged: first proportion", "converged.weights_[0]", "0.505517"),
    ),
    computed_with=R_MCLUST,
    data=("hemophilia",),
    figures={
        "classification": 'fit.plot("classification")',
        "uncertainty": 'fit.plot("uncertainty")',
    },
    notes=(
        "The 2016 article prints a first proportion of 0.5108084. Today's mclust gives the book's.",
    ),
    topic=TOPIC,
)

FAITHFUL_TWO = Example(
    "faithful-two",
    "Two clusters of eruptions: ICL, a likelihood ratio, and EM step by step",
    """
    import mixreg

    geyser = mixreg.datasets.load("faithful")
    one = mixreg.Mclust(1, "VVV").fit(geyser)
    two = mixreg.Mclust(2, "VVV", r_compat=True).fit(geyser)
    by_icl = mixreg.Mclust(criterion="ICL", r_compat=True).fit(geyser)
    waiting = mixreg.Mclust(r_compat=True).fit(geyser[["waiting"]])
    """,
    published={
        MCLUST_BOOK: (
            Expected("two: BIC, ICL", "two.bic_, two.icl_", "-2322.2, -2322.7"),
            Expected("Likelihood ratio", "2 * (two.loglik_ - one.loglik_)", "319.0654"),
            Expected(
                "by_icl: model, components, ICL",
                "by_icl.model_name_, by_icl.n_components_, by_icl.icl_",
                "VVE, 2, -2320.8",
            ),
        ),
        HANDBOOK_DENSITIES: (
            Expected(
                "waiting: model, components", "waiting.model_name_, waiting.n_components_", "E, 2"
            ),
            Expected("waiting: means", "waiting.means_", "54.6, 80.1"),
            Expected("waiting: standard deviation", "waiting.covariances_[0] ** 0.5", "5.87"),
            Expected("waiting: first proportion", "waiting.weights_[0]", "0.36"),
        ),
    },
    computed=(
        Expected("two: log-likelihood", "two.loglik_", "-1130.2641"),
        _sizes("two", "175, 97"),
        Expected("two: means", "two.means_", "4.28978, 79.96955, 2.03652, 54.47989"),
        Expected("waiting: log-likelihood", "waiting.loglik_", "-1034.002"),
    ),
    computed_with=R_MCLUST,
    data=("faithful",),
    figures={
        "classification": 'two.plot("classification")',
        "iterations": 'two.plot("iterations")',
        "waiting": 'waiting.plot("density")',
    },
    topic=TOPIC,
)

EXAMPLES = (DIABETES, WINE, FAITHFUL, THYROID, ACIDITY, HEMOPHILIA, FAITHFUL_TWO)
