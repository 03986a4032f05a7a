"""The built-in metrics, whose code is in `mixreg.distances`."""

from typing import Any

from mixreg.descriptions.pairwise import Metric


def _metric(
    name: str, description: str, sweep: str = "", prepare: str = "", pair: str = "", **more: Any
) -> Metric:
    return Metric(
        name,
        f"mixreg.distances.metrics:{pair or name}",
        description=description,
        sweep=f"mixreg.distances.sweeps:{sweep}" if sweep else None,
        prepare=f"mixreg.distances.preparation:{prepare}" if prepare else None,
        **more,
    )


METRICS = [
    _metric("euclidean", "Euclidean distance", sweep="euclidean", ignores_constants=True),
    _metric(
        "sqeuclidean",
        "squared Euclidean distance",
        sweep="sqeuclidean",
        aliases=("squared euclidean", "squared-euclidean", "squared_euclidean"),
        squared=True,
        ignores_constants=True,
    ),
    _metric(
        "manhattan",
        "Manhattan distance",
        sweep="manhattan",
        aliases=("cityblock", "block"),
        ignores_constants=True,
    ),
    _metric(
        "maximum",
        "maximum (Chebyshev) distance",
        sweep="maximum",
        aliases=("chebyshev", "chebychev"),
        ignores_constants=True,
    ),
    _metric("minkowski", "Minkowski distance", prepare="with_power", ignores_constants=True),
    _metric("canberra", "Canberra distance", sweep="canberra"),
    _metric("binary", "binary (Jaccard) distance", sweep="binary", aliases=("jaccard",)),
    _metric(
        "correlation",
        "one minus Pearson's correlation",
        sweep="correlation",
        prepare="unit_rows",
        aliases=("pearson",),
    ),
    _metric(
        "spearman", "one minus Spearman's correlation", sweep="correlation", prepare="unit_ranks"
    ),
    _metric("cosine", "cosine distance", sweep="correlation", prepare="directions"),
    _metric(
        "hellinger",
        "Hellinger distance",
        sweep="euclidean",
        prepare="root_shares",
        pair="euclidean",
        amounts=True,
    ),
    _metric(
        "bray",
        "Bray-Curtis dissimilarity",
        sweep="bray",
        amounts=True,
        aliases=("braycurtis",),
    ),
    _metric(
        "ruzicka",
        "quantitative Jaccard (Ruzicka) dissimilarity",
        sweep="ruzicka",
        amounts=True,
        aliases=("quantitative-jaccard",),
    ),
    _metric(
        "gower",
        "Gower's dissimilarity",
        sweep="gower",
        prepare="gower_codes",
        learn="mixreg.distances.preparation:gower_scales",
        mixed=True,
    ),
]

R_DISTANCES = """
metric <- tolower(options$metric)
if (metric != "gower") x <- as.matrix(data)
if (options$standardize && metric != "gower") x <- scale(x)
if (isTRUE(options$variables)) x <- t(x)
by_pairs <- function(f) as.dist(apply(x, 1, function(a) apply(x, 1, function(b) {
    both <- !is.na(a + b)
    f(a[both], b[both])
})))
d <- switch(metric,
    precomputed = as.dist(x),
    sqeuclidean = dist(x)^2,
    correlation = as.dist(1 - cor(t(x), use = "pairwise.complete.obs")),
    spearman = as.dist(1 - cor(t(x), method = "spearman", use = "pairwise.complete.obs")),
    cosine = by_pairs(function(a, b) 1 - sum(a * b) / sqrt(sum(a^2) * sum(b^2))),
    hellinger = dist(sqrt(x / pmax(rowSums(x, na.rm = TRUE), 1e-300))),
    bray = by_pairs(function(a, b) sum(abs(a - b)) / sum(a + b)),
    ruzicka = by_pairs(function(a, b) 2 * (b <- sum(abs(a - b)) / sum(a + b)) / (1 + b)),
    gower = {
        data[] <- lapply(data, function(v) if (is.character(v)) factor(v) else v)
        suppressWarnings(cluster::daisy(data, "gower"))
    },
    dist(x, metric, p = options$p)
)
"""
"""The start of a twin's code. It leaves the numbers in ``x``, and their distances in ``d``."""
