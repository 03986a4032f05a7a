"""The R calls that trees and distances must agree with."""

from typing import Any

from mixreg import Field, RTwin
from mixreg.descriptions.metrics import R_DISTANCES
from mixreg_hclust.linkages import LINKAGES

_HCLUST = "tree <- hclust(d, options$linkage)"
_DIANA = """
from_table <- metric %in% c("euclidean", "manhattan")
fit <- if (from_table) cluster::diana(x, diss = FALSE, metric = metric) else cluster::diana(d)
tree <- as.hclust(fit)
more <- list(banner = fit$height, coefficient = fit$dc)
"""
_TREE = """
c(more, list(
    merge = tree$merge, height = tree$height, order = tree$order - 1L,
    cuts = cutree(tree, k = seq_len(min(10, length(tree$order)))),
    cophenetic_correlation = cor(d, cophenetic(tree))
))
"""
_VEGAN = """
x <- as.matrix(data)
d <- switch(options$metric,
    bray = vegdist(x, "bray", na.rm = TRUE),
    ruzicka = vegdist(x, "jaccard", na.rm = TRUE),
    hellinger = dist(decostand(x, "hellinger", na.rm = TRUE)),
    cosine = vegdist(x, "chord")^2 / 2
)
list(distances = as.vector(d))
"""
_PVCLUST = """
x <- if (options$standardize) scale(data) else as.matrix(data)
metric <- if (options$metric == "cosine") "uncentered" else options$metric
fit <- suppressWarnings(
    pvclust(if (options$variables) x else t(x), options$linkage, metric, nboot = 20, quiet = TRUE))
columns <- c("au", "bp", "si", "se.au", "se.bp", "v", "c", "pchi")
list(counts = as.matrix(head(fit$count, -1)), table = as.matrix(head(fit$edges[columns], -1)))
"""
_ECOLOGY = ("pvclust", "vegan")  # Both twins name both, so that they share one installation of R.
_TREE_FIELDS = (
    *map(Field, ("merge", "height", "order", "cuts")),
    Field("cophenetic_correlation", 1e-10, floor=1),
)
_OF_TREES: dict[str, Any] = {
    "cases": "mixreg_hclust.r.cases:tree_cases",
    "extract": "mixreg_hclust.r.cases:tree_fields",
    "r_options": "mixreg_hclust.r.cases:r_options",
    "vary": "mixreg.distances.cases:vary_metric",
    "r_class": "hclust",
    "to_r": "mixreg_hclust.r.objects:to_r",
    "from_r": "mixreg_hclust.r.objects:from_r",
}

TWINS = [
    *(
        RTwin(
            f"hclust-{linkage.name}",
            "HClust",
            f"{R_DISTANCES}{_HCLUST}\nmore <- list(){_TREE}",
            _TREE_FIELDS,
            options={"linkage": linkage.name},
            other_classes={"agnes": "mixreg_hclust.r.objects:to_agnes"},
            differences="mixreg_hclust.r.cases:differences",
            **_OF_TREES,
            description=f'stats::hclust(method = "{linkage.name}")',
        )
        for linkage in LINKAGES
    ),
    RTwin(
        "diana",
        "Diana",
        R_DISTANCES + _DIANA + _TREE,
        (*_TREE_FIELDS, Field("banner"), Field("coefficient", 1e-12, floor=1)),
        packages=("cluster",),
        other_classes={"diana": "mixreg_hclust.r.objects:to_diana"},
        **_OF_TREES,
        description="cluster::diana",
    ),
    *(
        RTwin(
            name,
            "HClust",
            R_DISTANCES + "list(distances = as.vector(d))",
            (Field("distances", tolerance, floor=1),),
            packages=packages,
            cases=f"mixreg_hclust.r.cases:{name.replace('-', '_')}_cases",
            extract="mixreg_hclust.r.cases:distance_fields",
            description=description,
            for_user_data=False,
            vary=f"mixreg_hclust.r.cases:vary_{name.replace('-', '_')}",
        )
        for name, tolerance, packages, description in (
            ("dist", 0.0, (), "stats::dist"),
            ("dist-correlation", 1e-13, (), "1 - stats::cor, and the cosine"),
            ("dist-gower", 0.0, ("cluster",), 'cluster::daisy(metric = "gower")'),
        )
    ),
    RTwin(
        "dist-vegan",
        "HClust",
        _VEGAN,
        (Field("distances", 1e-13, floor=1),),
        packages=_ECOLOGY,
        cases="mixreg_hclust.r.cases:dist_vegan_cases",
        extract="mixreg_hclust.r.cases:distance_fields",
        description="vegan::vegdist",
        for_user_data=False,
        vary="mixreg_hclust.r.cases:vary_dist_vegan",
    ),
    RTwin(
        "pvclust",
        "HClust",
        _PVCLUST,
        (Field("counts"), Field("table", 1e-9, floor=1)),
        packages=_ECOLOGY,
        cases="mixreg_hclust.r.cases:support_cases",
        extract="mixreg_hclust.r.cases:support_fields",
        description="pvclust::pvclust",
        for_user_data=False,
        vary="mixreg_hclust.r.cases:vary_support",
    ),
]
