"""Examples of latent class analysis."""

from mixreg import Example, Expected
from mixreg.words import counted
from mixreg_validation.examples.sources import POLCA_MANUAL, R_POLCA, help_page

TOPIC = "Latent classes"


def _logliks(printed: dict[int, str]) -> tuple[Expected, ...]:
    """The log-likelihood of each entry of ``fits``."""
    return tuple(
        Expected(f"Log-likelihood, {counted(k, 'class')}", f"fits[{k}].loglik_", loglik)
        for k, loglik in printed.items()
    )


VALUES = Example(
    "values",
    "Universalists and particularists in four dilemmas",
    """
    import mixreg

    answers = mixreg.datasets.load("values")
    fits = {k: mixreg.LatentClass(k).fit(answers) for k in (1, 2, 3)}
    """,
    published={
        help_page("values", "poLCA"): _logliks({1: "-543.6498", 2: "-504.4677", 3: "-503.3011"})
    },
    computed=(
        Expected("2 classes: shares", "fits[2].weights_", "0.7208, 0.2792"),
        Expected("2 classes: G²", 'fits[2].criteria_["G2"]', "2.7199"),
    ),
    computed_with=R_POLCA,
    data=("values",),
    figures={"profiles": 'fits[2].plot("profiles")'},
    notes=("Four binary items do not identify three classes: many estimates share that maximum.",),
    topic=TOPIC,
)

CARCINOMA = Example(
    "carcinoma",
    "Where seven pathologists agree and disagree",
    """
    import mixreg

    ratings = mixreg.datasets.load("carcinoma")
    fits = {k: mixreg.LatentClass(k, tol=1e-14).fit(ratings) for k in (2, 3, 4)}
    """,
    published={
        help_page("carcinoma", "poLCA"): _logliks({2: "-317.2568", 3: "-293.705", 4: "-289.2858"}),
        POLCA_MANUAL: (
            Expected(
                "3 classes: shares, largest first", "fits[3].weights_", "0.4447, 0.3736, 0.1817"
            ),
            Expected("3 classes: parameters", "fits[3].n_parameters_", "23"),
            Expected(
                "3 classes: AIC, BIC, G², X²",
                'fits[3].criteria_[["AIC", "BIC", "G2", "X2"]]',
                "633.41, 697.1357, 15.26171, 20.50336",
            ),
        ),
    },
    computed=(
        Expected("4 classes: AIC, BIC", 'fits[4].criteria_[["AIC", "BIC"]]', "640.57, 726.46"),
    ),
    computed_with=R_POLCA,
    data=("carcinoma",),
    figures={"profiles": 'fits[3].plot("profiles")'},
    notes=(
        "The manual's AIC and BIC for four classes, 641.6 and 727.5, are not those of the best "
        "fit, whose log-likelihood the help page gives.",
        "The last digit of X² needs the tighter tol.",
    ),
    topic=TOPIC,
)

SURVEYS = Example(
    "gss82",
    "Kinds of respondent in the 1982 General Social Survey",
    """
    import mixreg

    answers = mixreg.datasets.load("gss82")
    fits = {k: mixreg.LatentClass(k).fit(answers) for k in (2, 3, 4)}
    """,
    published={
        help_page("gss82", "poLCA"): _logliks({2: "-2783.268", 3: "-2754.545", 4: "-2746.621"})
    },
    data=("gss82",),
    figures={"profiles": 'fits[3].plot("profiles")'},
    topic=TOPIC,
)

CHEATING = Example(
    "cheating",
    "Students who cheat, with grades as a covariate",
    """
    import mixreg

    students = mixreg.datasets.load("cheating")
    plain = mixreg.LatentClass(2).fit(students.drop(columns="GPA"))
    graded = mixreg.LatentClass(2).fit(students, covariates="GPA")
    """,
    published={
        help_page("cheating", "poLCA"): (
            Expected("Log-likelihood", "plain.loglik_", "-440.0271"),
            Expected("Log-likelihood with GPA", "graded.loglik_", "-429.6384"),
        )
    },
    data=("cheating",),
    figures={"profiles": 'graded.plot("profiles")'},
    notes=("The fit with GPA uses the 315 students who have one.",),
    topic=TOPIC,
)

ELECTION = Example(
    "election",
    "Views of Gore and Bush, and how party predicts them",
    """
    import mixreg

    voters = mixreg.datasets.load("election")
    traits = voters.loc[:, "MORALG":"INTELB"]
    fits = {k: mixreg.LatentClass(k, gaps="drop").fit(traits) for k in (1, 2, 3)}
    party = mixreg.LatentClass(3, gaps="drop", tol=1e-14).fit(traits, covariates=voters["PARTY"])
    log_odds = party.coefficients_["estimate"].to_numpy()  # Against the largest class.
    """,
    published={
        help_page("election", "poLCA"): (
            *_logliks({1: "-18647.31", 2: "-17344.92", 3: "-16714.66"}),
            Expected("Log-likelihood with PARTY", "party.loglik_", "-16222.32"),
        ),
        POLCA_MANUAL: (
            Expected("Class 2: intercept, slope", "log_odds[:2]", "-3.81813, 0.79327"),
            Expected("Class 3: slope", "log_odds[3]", "-0.57436"),
        ),
    },
    computed=(Expected("Class 3: intercept", "log_odds[2]", "1.161544"),),
    computed_with=f"{R_POLCA}, run to convergence",
    data=("election",),
    figures={"profiles": 'party.plot("profiles")'},
    notes=(
        'gaps="drop" fits the 1,311 complete rows, as poLCA does, or the 1,300 of them that have '
        "PARTY. By default mixreg uses every answer.",
        "The manual prints class 3's intercept as 1.16155. Where poLCA's EM stops decides that "
        "last digit: it gives 1.16154 or 1.16155, depending on the start.",
    ),
    topic=TOPIC,
)

EXAMPLES = (VALUES, CARCINOMA, SURVEYS, CHEATING, ELECTION)
