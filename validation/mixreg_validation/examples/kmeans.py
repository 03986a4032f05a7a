"""Examples of k-means."""

from mixreg import Example, Expected
from mixreg_validation.examples.sources import HANDBOOK_CLUSTERS, R

TOPIC = "k-means"

SIMULATED = Example(
    "kmeans-lab",
    "One start against twenty, on R's own random numbers",
    """
    import mixreg

    x = mixreg.RRandom(2).rnorm(100).reshape(2, 50).T  # set.seed(2); matrix(rnorm(100), 50)
    x[:25] += [3, -4]
    twenty = mixreg.KMeans(3, n_init=20, random_state=4, r_compat=True).fit(x)
    one = mixreg.KMeans(3, n_init=1, random_state=4, r_compat=True).fit(x)
    """,
    published={
        'The k-means lab of "An Introduction to Statistical Learning", in the course copy at '
        "dodona.be, activity 1089057505": (
            Expected("Sizes", "twenty.cluster_weights_", "17, 23, 10"),
            Expected("Within sums of squares", "twenty.withinss_", "25.74089, 52.67700, 19.56137"),
        )
    },
    computed=(
        Expected("First row", "x[0]", "2.1030855, -4.8382871"),
        Expected("Total, twenty starts", "twenty.inertia_", "97.979267"),
        Expected("Total, one start", "one.inertia_", "104.33192"),
    ),
    computed_with=R,
    figures={"clusters": 'twenty.plot("clusters")', "steps": 'twenty.plot("steps")'},
    topic=TOPIC,
)

REAL_TABLES = Example(
    "kmeans-tables",
    "Exoplanets scaled by range, and US states by z-scores",
    """
    import mixreg

    planets = mixreg.datasets.load("planets")
    orbits = mixreg.KMeans(3).fit(planets / (planets.max() - planets.min()))
    masses = planets["mass"].groupby(orbits.labels_).mean()
    states = mixreg.KMeans(4, standardize=True).fit(mixreg.datasets.load("USArrests"))
    """,
    published={
        HANDBOOK_CLUSTERS: (
            Expected("Planets: sizes, largest first", "orbits.cluster_weights_", "53, 34, 14"),
            Expected("Their mean masses", "masses", "1.671, 2.928, 10.568"),
        ),
        "Course notes at alperyilmaz.github.io/fef3001": (
            Expected(
                "States: sums of squares, least first",
                "sorted(states.withinss_)",
                "8.316061, 11.952463, 16.212213, 19.922437",
            ),
            Expected(
                "Their sizes",
                "states.cluster_weights_[states.withinss_.argsort()]",
                "8, 13, 16, 13",
            ),
        ),
    },
    computed=(Expected("Planets: total sum of squares", "orbits.inertia_", "5.26184"),),
    computed_with=R,
    data=("planets", "USArrests"),
    figures={"planets": 'orbits.plot("clusters")', "states": 'states.plot("profiles")'},
    topic=TOPIC,
)

_DECODER_SLACK = 0.001
_LOCAL_OPTIMUM_SLACK = 0.03
_COLOUR_ERRORS = {2: "3854.8", 3: "1979.9", 10: "534.0", 20: "281.3", 100: "82.1"}

COLOURS = Example(
    "colours",
    "A photograph in 1 to 100 colours",
    """
    from sklearn.datasets import load_sample_image

    import mixreg

    photo = load_sample_image("china.jpg")
    pixels = photo.reshape(-1, 3)
    fits = {k: mixreg.KMeans(k, n_init=1).fit(pixels) for k in (1, 2, 3, 10, 20, 100)}
    error = {k: fit.inertia_ / len(pixels) for k, fit in fits.items()}
    """,
    computed=(
        Expected(
            "The colour for k = 1",
            "fits[1].cluster_centers_",
            "144.7, 145.5, 140.9",
            slack=_DECODER_SLACK,
        ),
        Expected("Mean squared error, k = 1", "error[1]", "22352.1", slack=_DECODER_SLACK),
        *(
            Expected(
                f"Mean squared error, k = {k}", f"error[{k}]", mean, slack=_LOCAL_OPTIMUM_SLACK
            )
            for k, mean in _COLOUR_ERRORS.items()
        ),
    ),
    computed_with="scikit-learn, from one start",
    figures={
        "sheet": """
        import matplotlib.pyplot as plt

        _, panels = plt.subplots(2, 3, figsize=(9, 4.6), layout="constrained")
        for panel, (k, fit) in zip(panels.flat, fits.items()):
            panel.imshow(fit.cluster_centers_[fit.labels_].reshape(photo.shape) / 255)
            panel.set(title=f"k = {k}", xticks=[], yticks=[])
        """
    },
    notes=(
        'After the post "STOR-i Masterclass: Professor Brendan Murphy" (Lancaster University, '
        "2020), which prints no numbers and uses another photograph. This one is by "
        "danielbuechele on Flickr (CC BY 2.0), and comes with scikit-learn.",
        "There is slack because JPEG decoders differ, and one start finds a local optimum.",
    ),
    topic=TOPIC,
)

EXAMPLES = (SIMULATED, REAL_TABLES, COLOURS)
