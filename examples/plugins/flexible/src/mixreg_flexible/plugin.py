"""Lance and Williams's flexible linkage, with β = −0.25 and so α = (1 − β) / 2 = 0.625."""

from mixreg import Field, Linkage, RTwin, hookimpl

AGNES = """
d <- dist(if (options$standardize) scale(data) else data, options$metric)
tree <- as.hclust(cluster::agnes(d, method = "flexible", par.method = 0.625))
list(height = tree$height, labels = cutree(tree, min(options$n_clusters)) - 1L)
"""


def update(d_ik, d_jk, d_ij, n_i, n_j, n_k):
    return 0.625 * d_ik + 0.625 * d_jk - 0.25 * d_ij


@hookimpl
def mixreg_linkages():
    return [Linkage("flexible", update, description="flexible-beta linkage")]


@hookimpl
def mixreg_r_twins():
    fields, options = (Field("height", 1e-12), Field("labels")), {"linkage": "flexible"}
    return [RTwin("flexible", "HClust", AGNES, fields, packages=("cluster",), options=options)]
