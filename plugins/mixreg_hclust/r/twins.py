"""The R calls that trees and distances must agree with."""

from typing import Any

from mixreg import Field, RTwin
from mixreg_hclust.linkages import LINKAGES

_DISTANCES = """
metric <- tolower(options$metric)
if (metric != "gower") x <- as.matrix(data)
if (options$standardize && metric != "gower") x <- scale(x)
if (options$variables) x <- t(x)
d <- switch(metric,
    precomputed = as.dist(x),
    sqeuclidean = dist(x)^2,
    correlation = as.dist(1 - cor(t(x), use = "pairwise.complete.obs")),
    gower = {
        data[] <- lapply(data, function(v) if (is.character(v)) factor(v) else v)
        suppressWarnings(cluster::daisy(data, "gower"))
    },
    dist(x, metric, p = options$p)
)
"""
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
_TREE_FIELDS = (
    *map(Field, ("merge", "height", "order", "cuts")),
    Field("cophenetic_correlation", 1e-10, floor=1),
)
_OF_TREES: dict[str, Any] = {
    "cases": "mixreg_hclust.r.cases:tree_cases",
    "extract": "mixreg_hclust.r.cases:tree_fields",
    "r_options": "mixreg_hclust.r.cases:r_options",
    "vary": "mixreg_hclust.r.cases:vary_tree",
    "r_class": "hclust",
    "to_r": "mixreg_hclust.r.objects:to_r",
    "from_r": "mixreg_hclust.r.objects:from_r",
}

TWINS = [
    *(
        RTwin(
            f"hclust-{linkage.name}",
            "HClust",
            f"{_DISTANCES}{_HCLUST}\nmore <- list(){_TREE}",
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
        _DISTANCES + _DIANA + _TREE,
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
            _DISTANCES + "list(distances = as.vector(d))",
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
            ("dist-correlation", 1e-13, (), "1 - stats::cor"),
            ("dist-gower", 0.0, ("cluster",), 'cluster::daisy(metric = "gower")'),
        )
    ),
]
