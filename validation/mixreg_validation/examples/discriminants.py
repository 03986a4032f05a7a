"""Examples of discriminant analysis."""

from mixreg import Example, Expected
from mixreg_validation.examples.sources import (
    MCLUST_BOOK,
    MCLUST_PAPER,
    MCLUST_TOUR,
    R_MASS,
    R_MCLUST,
)

TOPIC = "Discriminant analysis"
_SIGNS = "The sign of a discriminant coordinate is arbitrary, so it is matched to the source's."


def _first_coordinate(fit: str) -> str:
    """The expression for a fit's first coefficients, signed so that the first is negative."""
    return f"{fit}.scaling_[:, 0] * (-1 if {fit}.scaling_[0, 0] > 0 else 1)"


def _wrong_rows(label: str, predicted: str, printed: str) -> Expected:
    return Expected(
        f"{label}: rows misclassified", f"iris.index[{predicted} != species] + 1", printed
    )


def _mixtures(fit: str, printed: str) -> Expected:
    expression = f'[f"{{m}} {{g}}" for m, g in zip({fit}.model_names_, {fit}.n_components_)]'
    return Expected(f"{fit}: each class's mixture", expression, printed)


def _loglik(fit: str, printed: str) -> Expected:
    return Expected(f"{fit}: log-likelihood", f"{fit}.loglik_", printed)


def _errors(fit: str, rows: str, printed: str) -> Expected:
    wrong = f"({fit}.predict(X) != y)"
    expression = f"{wrong}[{rows}].sum(), {wrong}.drop({rows}).sum()"
    return Expected(f"{fit}: training and test errors", expression, printed)


IRIS = Example(
    "iris",
    "Fisher's irises by LDA, QDA and Mahalanobis distance",
    """
    import mixreg

    iris = mixreg.datasets.load("iris")
    species = iris.pop("Species")
    lda = mixreg.LDA().fit(iris, species)
    qda = mixreg.QDA().fit(iris, species)
    nearest = mixreg.Mahalanobis().fit(iris, species)
    function = lda.discriminant_function("versicolor", "virginica")
    """,
    published={
        "A transcript of an S-PLUS session, docslib.org/doc/13699513": (
            Expected(
                "LDA: first coordinate",
                _first_coordinate("lda"),
                "-0.8293776, -1.5344731, 2.2012117, 2.8104603",
            ),
            Expected("LDA: shares of the trace", "lda.trace_shares_", "0.9912, 0.0088"),
            _wrong_rows("LDA", "lda.predict(iris)", "71, 84, 134"),
        )
    },
    computed=(
        _wrong_rows("QDA", "qda.predict(iris)", "71, 84, 134"),
        _wrong_rows("LDA, leaving one out", 'lda.leave_one_out()["predicted"]', "71, 84, 134"),
        _wrong_rows("QDA, leaving one out", 'qda.leave_one_out()["predicted"]', "69, 71, 84, 134"),
        _wrong_rows("Mahalanobis", "nearest.predict(iris)", "71, 73, 84"),
        Expected(
            "Versicolor against virginica: weights",
            "function.weights",
            "3.252360, 3.387230, -7.555094, -14.644884",
        ),
    ),
    computed_with=R_MASS,
    data=("iris",),
    figures={
        "coordinates": 'lda.plot("coordinates")',
        "function": 'lda.plot("function")',
        "distances": 'nearest.plot("distances")',
    },
    notes=(
        f"Rows count from 1. {_SIGNS}",
        "The two-class function is that of Brereton's slides \"Pattern Recognition: Clustering and "
        'Classification", with the covariance pooled over all three species.',
    ),
    topic=TOPIC,
)

CRABS = Example(
    "crabs",
    "The sex and colour of crabs from their log measurements",
    """
    import numpy as np

    import mixreg

    crabs = mixreg.datasets.load("crabs")
    logs = np.log(crabs[["FL", "RW", "CL", "CW"]])
    sex = mixreg.LDA().fit(logs, crabs["sex"])
    group = crabs["sp"].str.cat(crabs["sex"])
    four = mixreg.LDA().fit(logs, group)
    iris = mixreg.datasets.load("iris")
    log_iris = mixreg.LDA().fit(np.log(iris.drop(columns="Species")), iris["Species"])
    """,
    computed=(
        Expected(
            "Sex: coefficients",
            _first_coordinate("sex"),
            "-2.889616, -25.517644, 36.316854, -11.827981",
        ),
        Expected(
            "Sex: errors in each",
            'crabs["sex"][sex.predict(logs) != crabs["sex"]].value_counts()',
            "3, 3",
        ),
        Expected(
            "Four groups: shares of the trace", "four.trace_shares_", "0.6422, 0.3491, 0.0087"
        ),
        Expected("Four groups: errors", "(four.predict(logs) != group).sum()", "8"),
        Expected("Log iris: shares of the trace", "log_iris.trace_shares_", "0.9965, 0.0035"),
    ),
    computed_with=R_MASS,
    data=("crabs", "iris"),
    figures={"coordinates": 'four.plot("coordinates")', "sex": 'sex.plot("function")'},
    notes=(
        "The analysis follows the script for chapter 12 of Venables and Ripley's \"Modern Applied "
        'Statistics with S", which ships with MASS and holds no results.',
        _SIGNS,
    ),
    topic=TOPIC,
)

MIXTURE_CLASSIFIERS = Example(
    "mixture-classifiers",
    "EDDA on irises, and a mixture for each class of banknote",
    """
    import mixreg

    iris = mixreg.datasets.load("iris")
    species = iris.pop("Species")
    edda = mixreg.MclustDA(model_type="EDDA", r_compat=True).fit(iris, species)
    notes = mixreg.datasets.load("banknote")
    status = notes.pop("Status")
    mixtures = mixreg.MclustDA(r_compat=True).fit(notes, status)
    """,
    published={
        MCLUST_TOUR: (
            Expected("edda: model", "edda.model_names_[0]", "VEV"),
            _loglik("edda", "-187.7097"),
            Expected("edda: parameters, BIC", "edda.n_parameters_, edda.bic_", "38, -565.8236"),
            Expected("edda: errors", "(edda.predict(iris) != species).sum()", "3"),
            Expected("mixtures: components", "mixtures.n_components_", "2, 1"),
            Expected("mixtures: model of the counterfeits", "mixtures.model_names_[0]", "EVE"),
            _loglik("mixtures", "-646.0801"),
            Expected(
                "mixtures: parameters, BIC",
                "mixtures.n_parameters_, mixtures.bic_",
                "67, -1647.147",
            ),
            Expected("mixtures: errors", "(mixtures.predict(notes) != status).sum()", "0"),
        )
    },
    data=("iris", "banknote"),
    figures={
        "banknotes": 'mixtures.plot("classes", columns=["Bottom", "Top", "Diagonal"])',
        "irises": 'edda.plot("classes")',
    },
    notes=("mclust 5.2 counted 36 and 66 parameters, so compare older sources by log-likelihood.",),
    topic=TOPIC,
)

BREAST_CANCER = Example(
    "breast-cancer",
    "Mixture classifiers on held-out breast masses",
    """
    import mixreg
    from mixreg_validation.examples.splits import WDBC_TRAINING_ROWS

    masses = mixreg.datasets.load("wdbc")
    X, y = masses[["Texture_mean", "Area_extreme", "Smoothness_extreme"]], masses["Diagnosis"]
    new, old = WDBC_TRAINING_ROWS[2023], WDBC_TRAINING_ROWS[2016]
    edda = mixreg.MclustDA(model_type="EDDA", r_compat=True).fit(X.loc[new], y[new])
    mixtures = mixreg.MclustDA(r_compat=True).fit(X.loc[new], y[new])
    old_edda = mixreg.MclustDA(model_type="EDDA", r_compat=True).fit(X.loc[old], y[old])
    old_mixtures = mixreg.MclustDA(init="VARS", r_compat=True).fit(X.loc[old], y[old])
    """,
    published={
        MCLUST_BOOK: (
            Expected("Benign and malignant training rows", "y[new].value_counts()", "251, 128"),
            Expected("edda: model", "edda.model_names_[0]", "VVI"),
            _loglik("edda", "-2934.1"),
            _errors("edda", "new", "19, 8"),
            _mixtures("mixtures", "EEI 3, EVI 2"),
            _loglik("mixtures", "-2893.6"),
            _errors("mixtures", "new", "11, 8"),
        ),
        MCLUST_PAPER: (
            Expected("Benign and malignant training rows", "y[old].value_counts()", "238, 141"),
            Expected("old_edda: model", "old_edda.model_names_[0]", "VVI"),
            _loglik("old_edda", "-2989.967"),
            _errors("old_edda", "old", "20, 8"),
            _mixtures("old_mixtures", "EEV 2, VVI 2"),
            _errors("old_mixtures", "old", "9, 7"),
        ),
    },
    computed=(_loglik("old_mixtures", "-2937.569"),),
    computed_with=R_MCLUST,
    data=("wdbc",),
    figures={"classes": 'mixtures.plot("classes")', "bic": 'mixtures.plot("bic")'},
    notes=(
        "Both sources draw 379 training rows after set.seed(123). R's sampler changed between "
        "them, so the rows are stored.",
        "The 2016 article prints a log-likelihood of -2937.586 for old_mixtures. Today's mclust "
        "does not reproduce it, and neither does mixreg.",
    ),
    topic=TOPIC,
)

EXAMPLES = (IRIS, CRABS, MIXTURE_CLASSIFIERS, BREAST_CANCER)
