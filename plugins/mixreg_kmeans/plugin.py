"""What the k-means plugin offers."""

from mixreg import Command, Field, Method, RTwin, hookimpl

_R_KMEANS = """
x <- as.matrix(data)
if (!is.null(options$sample_weight)) x <- x[rep(seq_len(nrow(x)), options$sample_weight), ]
if (options$standardize) x <- scale(x)
call <- list(x, if (is.null(options$init)) options$n_clusters else options$init)
call$algorithm <- options$algorithm
call$nstart <- options$n_init
call$iter.max <- options$max_iter
fit <- suppressWarnings(do.call(kmeans, call))
first_copies <- if (is.null(options$sample_weight)) TRUE else
    cumsum(options$sample_weight) - options$sample_weight + 1
list(
    labels = fit$cluster[first_copies] - 1L, cluster_centers = fit$centers, n_iter = fit$iter,
    converged = is.null(fit$ifault) || fit$ifault == 0, withinss = fit$withinss,
    inertia = fit$tot.withinss, betweenss = fit$betweenss, totss = fit$totss
)
"""
_IDENTICAL = ("labels", "cluster_centers", "n_iter", "converged", "withinss", "inertia")


@hookimpl
def mixreg_methods() -> list[Method]:
    return [
        Method(
            "KMeans",
            "mixreg_kmeans.estimator:KMeans",
            k_parameter="n_clusters",
            description="k-means clustering",
        )
    ]


@hookimpl
def mixreg_commands() -> list[Command]:
    return [Command("quantize", "mixreg_kmeans.command:run", "reduce a picture to k colours")]


@hookimpl
def mixreg_r_twins() -> list[RTwin]:
    return [
        RTwin(
            f"kmeans-{algorithm.lower()}",
            "KMeans",
            _R_KMEANS,
            (*map(Field, _IDENTICAL), Field("betweenss", 1e-10), Field("totss", 1e-10)),
            options={"algorithm": algorithm},
            cases="mixreg_kmeans.cases:cases",
            description=f'stats::kmeans(algorithm = "{algorithm}")',
        )
        for algorithm in ("Hartigan-Wong", "Lloyd", "MacQueen")
    ]
