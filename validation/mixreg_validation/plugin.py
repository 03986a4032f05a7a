"""The validation commands, and the twins of the core's assessments."""

from mixreg import Command, Field, RTwin, hookimpl

_CLUSTERED = """
x <- if (options$standardize) scale(data) else as.matrix(data)
cut <- function(x, k) cutree(hclust(dist(x, options$metric), options$linkage), k)
clusters <- cut(x, options$n_clusters)
"""
_INDICES = """
within <- sum(resid(lm(x ~ factor(clusters)))^2)
between <- sum(scale(x, scale = FALSE)^2) - within
k <- options$n_clusters
list(silhouette = silhouette(clusters, dist(x, options$metric))[, "sil_width"],
     calinski_harabasz = between / (k - 1) / (within / (nrow(x) - k)))
"""
_AGREEMENT = """
list(adjusted_rand = adjustedRandIndex((3 * (seq_len(nrow(x)) - 1)) %/% nrow(x), clusters))
"""
_GAP = """
tables <- lapply(1:2, function(power) {
    set.seed(42)
    clusGap(x, function(x, k) list(cluster = cut(x, k)), 6, B = 10, d.power = power,
            verbose = FALSE)$Tab
})
list(table = tables[[1]], squared = tables[[2]],
     k = sapply(tables, function(table) maxSE(table[, "gap"], table[, "SE.sim"])))
"""


@hookimpl
def mixreg_commands() -> list[Command]:
    return [
        Command("validate", "mixreg_validation.commands:validate", "compare with real R"),
        Command("install-r", "mixreg_validation.commands:install_r", "fetch an R for validation"),
    ]


@hookimpl
def mixreg_r_twins() -> list[RTwin]:
    module = "mixreg_validation.assessment_twins"
    return [
        RTwin(
            "silhouette",
            "HClust",
            _CLUSTERED + _INDICES,
            (Field("silhouette", 1e-12, floor=1), Field("calinski_harabasz", 1e-12)),
            packages=("cluster",),
            cases=f"{module}:cases",
            extract=f"{module}:indices",
            description="cluster::silhouette, and Calinski-Harabasz from lm",
            for_user_data=False,
            vary=f"{module}:vary",
        ),
        RTwin(
            "adjusted-rand",
            "HClust",
            _CLUSTERED + _AGREEMENT,
            (Field("adjusted_rand", 1e-12, floor=1),),
            packages=("mclust",),
            cases=f"{module}:cases",
            extract=f"{module}:agreement",
            description="mclust::adjustedRandIndex",
            for_user_data=False,
            vary=f"{module}:vary",
        ),
        RTwin(
            "gap-statistic",
            "HClust",
            _CLUSTERED + _GAP,
            (Field("table", 1e-10), Field("squared", 1e-10), Field("k")),
            packages=("cluster",),
            cases=f"{module}:gap_cases",
            extract=f"{module}:gap",
            description="cluster::clusGap",
            for_user_data=False,
            vary=f"{module}:vary",
        ),
    ]
