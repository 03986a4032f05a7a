"""Examples of hierarchical clustering."""

from mixreg import Example, Expected
from mixreg_validation.examples.sources import HANDBOOK_CLUSTERS, R

TOPIC = "Hierarchical clustering"

AIR_POLLUTION = Example(
    "air-pollution",
    "Three linkages on air pollution in 41 US cities",
    """
    import mixreg

    cities = mixreg.datasets.load("USairpollution")
    cities = cities.loc[["Phoenix", *cities.index.drop("Phoenix")]]
    nearest = mixreg.HClust(2, linkage="single", standardize=True).fit(cities)
    furthest = mixreg.HClust(3, linkage="complete", standardize=True).fit(cities)
    average = mixreg.HClust(linkage="average", standardize=True).fit(cities)
    cut = furthest.clusters_
    """,
    published={
        'The flashcards "W8: Cluster Analysis"': (
            Expected(
                "Nearest neighbour: the city set apart",
                "cities.index[nearest.clusters_ == 2]",
                "Chicago",
            ),
            Expected(
                "Furthest neighbour: the city on its own", "cities.index[cut == 3]", "Chicago"
            ),
            Expected("Clusters of Wichita and St. Louis", 'cut[["Wichita", "St. Louis"]]', "1, 2"),
            Expected(
                "Third analysis: the city that Chicago joins",
                "[cities.index[-min(pair) - 1] for pair in average.merge_"
                ' if -cities.index.get_loc("Chicago") - 1 == max(pair)]',
                "Philadelphia",
            ),
        )
    },
    computed=(
        Expected("Nearest neighbour: last height", "nearest.height_[-1]", "4.3079"),
        Expected("Furthest neighbour: sizes", "sorted(cut.value_counts())", "1, 8, 32"),
        Expected("Its last heights", "furthest.height_[-3:]", "5.7419, 7.7887, 10.2490"),
        Expected(
            "Its cluster of eight",
            "sorted(cities.index[cut == 1])",
            "Albuquerque, Denver, Des Moines, Omaha, Phoenix, Salt Lake City, San Francisco, "
            "Wichita",
        ),
    ),
    computed_with=R,
    data=("USairpollution",),
    figures={
        "complete": 'furthest.plot("dendrogram")',
        "single": 'nearest.plot("dendrogram")',
        "average": 'average.plot("dendrogram")',
    },
    notes=(
        "The scaling, the row order and the third linkage are inferred. Of raw, range-scaled and "
        "standardised columns, with and without SO2, only z-scores of all seven fit every "
        "statement. Clusters are numbered by their first row, and match with Phoenix first.",
    ),
    topic=TOPIC,
)

POTTERY = Example(
    "pottery",
    "Average linkage finds the regions that made Romano-British pots",
    """
    import mixreg

    pots = mixreg.datasets.load("pottery")
    fit = mixreg.HClust(linkage="average", height=4).fit(pots.drop(columns="kiln"))
    kilns = pots.groupby(fit.clusters_, observed=True)["kiln"].value_counts(sort=False)
    """,
    published={
        HANDBOOK_CLUSTERS: (
            Expected("Sizes", "fit.clusters_.value_counts(sort=False)", "21, 14, 10"),
            Expected("Cluster 1, by kiln", "kilns[1]", "21, 0, 0, 0, 0"),
            Expected("Cluster 2, by kiln", "kilns[2]", "0, 12, 2, 0, 0"),
            Expected("Cluster 3, by kiln", "kilns[3]", "0, 0, 0, 5, 5"),
        )
    },
    computed=(Expected("Last heights", "fit.height_[-3:]", "3.385664, 6.015181, 7.442692"),),
    computed_with=R,
    data=("pottery",),
    figures={"dendrogram": 'fit.plot("dendrogram")', "heatmap": 'fit.plot("heatmap")'},
    topic=TOPIC,
)

ARRESTS = Example(
    "arrests",
    "Standardising changes the tree of arrests in the US states",
    """
    import mixreg

    arrests = mixreg.datasets.load("USArrests")
    raw = mixreg.HClust(3, linkage="complete").fit(arrests)
    scaled = mixreg.HClust(3, linkage="complete", standardize=True).fit(arrests)
    """,
    published={
        'A solution to an exercise of "An Introduction to Statistical Learning", RPubs 1305395': (
            Expected("Raw: sizes", "raw.clusters_.value_counts(sort=False)", "16, 14, 20"),
            Expected(
                "z-scores: the two smaller sizes",
                "sorted(scaled.clusters_.value_counts())[:2]",
                "8, 11",
            ),
        )
    },
    computed=(
        Expected("Raw: last height", "raw.height_[-1]", "293.62275"),
        Expected("z-scores: last height", "scaled.height_[-1]", "6.076642"),
    ),
    computed_with=R,
    data=("USArrests",),
    figures={"scaled": 'scaled.plot("dendrogram")', "raw": 'raw.plot("dendrogram")'},
    topic=TOPIC,
)

AGRICULTURE = Example(
    "agriculture",
    "Kaufman and Rousseeuw's divisive analysis of 12 European countries",
    """
    import mixreg

    countries = mixreg.datasets.load("agriculture")
    diana = mixreg.Diana().fit(countries)
    agnes = mixreg.HClust(linkage="average").fit(countries)
    """,
    published={
        'Saved output of the tests "diana-ex" and "agnes-ex" in the R package cluster 2.1.8.2': (
            Expected("Divisive coefficient", "diana.coefficient_", "0.871106"),
            Expected(
                "Order", "countries.index[diana.order_]", "B, NL, D, UK, F, I, DK, L, GR, P, E, IRL"
            ),
            Expected(
                "Heights",
                "diana.banner_",
                "1.64924, 2.43516, 4.85077, 6.72309, 2.77308, 8.05295, 2.22036, 24.03539, "
                "5.16236, 12.56742, 3.14006",
            ),
            Expected("Average linkage: coefficient", "agnes.coefficient_", "0.781893"),
            Expected("Average linkage: last height", "agnes.height_[-1]", "14.77963"),
        )
    },
    data=("agriculture",),
    figures={"divisive": 'diana.plot("dendrogram")', "average": 'agnes.plot("dendrogram")'},
    topic=TOPIC,
)

EXAMPLES = (AIR_POLLUTION, POTTERY, ARRESTS, AGRICULTURE)
