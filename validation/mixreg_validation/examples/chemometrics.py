"""Examples of SIMCA, and of spectra with more columns than rows."""

from mixreg import Example, Expected
from mixreg_validation.examples.sources import R_MASS, R, help_page

TOPIC = "SIMCA and spectra"

IRIS_SIMCA = Example(
    "iris-simca",
    "A SIMCA model for each iris species, tested on the even rows",
    """
    import mixreg

    iris = mixreg.datasets.load("iris")
    species = iris.pop("Species")
    fit = mixreg.SIMCA([1, 1, 2], alpha=[0.01, 0.05, 0.05], calibration="training")
    fit.fit(iris[::2], species[::2])
    accepted = fit.class_distances(iris) <= fit.limits_
    training = accepted[::2].groupby(species, observed=True).sum()  # Species by model.
    test = mixreg.validate_on_test(fit, iris[1::2], species[1::2]).acceptance
    """,
    published={
        "Kucheryavskiy, the mdatools tutorial, "
        "mdatools.com/docs/simca-multiclass-classification.html": (
            Expected("Training: true positives", "training.values.diagonal()", "25, 25, 22"),
            Expected(
                "Training: false positives",
                "training.sum() - training.values.diagonal()",
                "0, 3, 3",
            ),
            Expected(
                "Test setosa: as setosa, as none",
                'test.loc["setosa", ["setosa", "(none)"]]',
                "23, 2",
            ),
            Expected(
                "Test versicolor: as versicolor, as virginica",
                'test.loc["versicolor", ["versicolor", "virginica"]]',
                "25, 1",
            ),
            Expected(
                "Test virginica: as virginica, as versicolor, as none",
                'test.loc["virginica", ["virginica", "versicolor", "(none)"]]',
                "21, 4, 4",
            ),
        )
    },
    data=("iris",),
    figures={"coomans": 'fit.plot("coomans")', "acceptance": 'fit.plot("acceptance")'},
    topic=TOPIC,
)

MAYONNAISE = Example(
    "mayonnaise",
    "Six oils from 351 wavelengths, with replicates held out together",
    """
    import mixreg

    spectra = mixreg.datasets.load("mayonnaise")
    X, oil, sample = spectra.filter(like="NIR"), spectra["oil.type"], spectra["sample"]


    def errors(classifier, groups=sample):
        return mixreg.cross_validate(classifier, X, oil, groups=groups, folds="loo").n_errors


    lda = {n: errors(mixreg.LDA(pca=n)) for n in (5, 7, 8, 9, 10, 15, 20)}
    qda = {n: errors(mixreg.QDA(pca=n)) for n in (5, 7, 8, 9, 10, 15)}
    leaking = errors(mixreg.LDA(pca=8), groups=None)
    """,
    published={
        "Indahl, Sahni, Kirkhus and Næs (1999), Chemometrics and Intelligent Laboratory Systems "
        "49, 19-31, abstract": (
            Expected(
                "QDA beats LDA at 7 to 9 components",
                "all(qda[n] < lda[n] for n in (7, 8, 9))",
                "yes",
            ),
        )
    },
    computed=(
        Expected(
            "LDA: errors at 5, 7, 8, 9, 10, 15, 20 components",
            "list(lda.values())",
            "47, 34, 35, 38, 36, 5, 1",
        ),
        Expected("QDA: errors at 5 to 15", "list(qda.values())", "42, 10, 15, 13, 12, 7"),
        Expected("LDA at 8, leaving out single spectra", "leaking", "25"),
    ),
    computed_with=R_MASS,
    data=("mayonnaise",),
    figures={"coordinates": 'mixreg.LDA(pca=20).fit(X, oil).plot("coordinates")'},
    notes=(
        "The abstract also says that LDA misclassifies one sample. It gives neither the folds nor "
        "the number of components, so the count at 20 components is labelled as computed.",
        "The components are found again in each fold. Leaving out single spectra flatters the "
        "classifier, because their replicates stay among the training rows.",
    ),
    topic=TOPIC,
)

OCTANE = Example(
    "octane",
    "One-class SIMCA finds the petrols with added alcohol",
    """
    import mixreg

    spectra = mixreg.datasets.load("octane").drop(columns="y")
    spectra.index += 1
    pure = spectra.drop(index=[25, 26, 36, 37, 38, 39])
    fits = {n: mixreg.SIMCA(n, calibration="training").fit(pure) for n in (2, 3)}
    rejected = {n: spectra.index[fit.verdicts(spectra) == "outlier"] for n, fit in fits.items()}
    """,
    computed=(
        Expected("Rows rejected, 2 components", "rejected[2]", "25, 26, 36, 37, 38, 39"),
        Expected("Rows rejected, 3 components", "rejected[3]", "3, 25, 26, 34, 36, 37, 38, 39"),
    ),
    computed_with=R,
    data=("octane",),
    figures={"acceptance": 'fits[2].plot("acceptance", X=spectra.drop(index=pure.index))'},
    notes=(
        f"{help_page('octane', 'rrcov')} says that rows 25, 26 and 36 to 39 contain added "
        "alcohol. It has no SIMCA analysis.",
    ),
    topic=TOPIC,
)

EXAMPLES = (IRIS_SIMCA, MAYONNAISE, OCTANE)
