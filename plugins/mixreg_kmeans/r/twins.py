"""The R calls that k-means must agree with."""

from mixreg import Field, RTwin

_R_KMEANS = """
x <- as.matrix(data)
if (!is.null(options$sample_weight))
    x <- x[rep(seq_len(nrow(x)), options$sample_weight), , drop = FALSE]
if (options$standardize) x <- scale(x[, apply(x, 2, function(v) any(v != v[1])), drop = FALSE])
call <- list(x, if (is.null(options$init)) options$n_clusters else options$init)
call$algorithm <- options$algorithm
call$nstart <- options$n_init
call$iter.max <- options$max_iter
if (!is.null(options$resume))
    call <- list(x, options$resume$cluster_centers, algorithm = call$algorithm)
fit <- suppressWarnings(do.call(kmeans, call))
first_copies <- if (is.null(options$sample_weight)) TRUE else
    cumsum(options$sample_weight) - options$sample_weight + 1
list(
    labels = fit$cluster[first_copies] - 1L, cluster_centers = fit$centers, n_iter = fit$iter,
    converged = is.null(fit$ifault) || fit$ifault == 0, withinss = fit$withinss,
    inertia = fit$tot.withinss, between_share = fit$betweenss / fit$totss, totss = fit$totss
)
"""
_FIELDS = (
    *map(Field, ("labels", "cluster_centers", "n_iter", "converged", "withinss")),
    Field("inertia", better="lower"),
    Field("between_share", 1e-10, floor=1),
    Field("totss", 1e-10),
)

TWINS = [
    RTwin(
        f"kmeans-{algorithm.lower()}",
        "KMeans",
        _R_KMEANS,
        _FIELDS,
        options={"algorithm": algorithm},
        cases="mixreg_kmeans.r.cases:cases",
        extract="mixreg_kmeans.r.cases:fields",
        r_options="mixreg_kmeans.r.cases:r_options",
        differences="mixreg_kmeans.r.cases:differences",
        vary="mixreg_kmeans.r.cases:vary",
        r_class="kmeans",
        to_r="mixreg_kmeans.r.objects:to_r",
        from_r="mixreg_kmeans.r.objects:from_r",
        description=f'stats::kmeans(algorithm = "{algorithm}")',
    )
    for algorithm in ("Hartigan-Wong", "Lloyd", "MacQueen")
]
