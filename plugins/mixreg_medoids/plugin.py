"""What the medoids plugin offers, and the R calls that it must agree with."""

from mixreg import Field, Method, RTwin, hookimpl
from mixreg.descriptions.metrics import R_DISTANCES

_PAM = """
k <- options$n_clusters
fit <- if (metric %in% c("euclidean", "manhattan"))
    suppressWarnings(pam(x, k, diss = FALSE, metric = metric)) else pam(d, k)
list(labels = fit$clustering - 1L, medoid_indices = fit$id.med - 1L,
     inertia = fit$objective[["swap"]] * length(fit$clustering),
     cluster_info = fit$clusinfo[, c("max_diss", "av_diss"), drop = FALSE])
"""
_CLARA = """
x <- if (options$standardize) scale(data) else as.matrix(data)
k <- options$n_clusters
size <- min(nrow(x), if (is.null(options$sample_size)) 40 + 2 * k else options$sample_size)
fit <- suppressWarnings(clara(x, k, options$metric, samples = options$n_samples, sampsize = size,
                              rngR = options$r_rng, pamLike = options$pam_like, correct.d = TRUE))
list(labels = fit$clustering - 1L, medoid_indices = fit$i.med - 1L,
     inertia = fit$objective * nrow(x))
"""
_FIELDS = (Field("labels"), Field("medoid_indices"), Field("inertia", 1e-12))
_CASES = "mixreg_medoids.twin_cases"


@hookimpl
def mixreg_methods() -> list[Method]:
    return [
        Method(
            name,
            f"mixreg_medoids.estimators:{name}",
            k_parameter="n_clusters",
            description=description,
            offers=("dissimilarities",),
            compared="distances" if name == "PAM" else False,
        )
        for name, description in (
            ("PAM", "partitioning around medoids, by any metric"),
            ("CLARA", "medoids for long tables, from samples of the rows"),
        )
    ]


@hookimpl
def mixreg_r_twins() -> list[RTwin]:
    return [
        RTwin(
            "pam",
            "PAM",
            R_DISTANCES + _PAM,
            (*_FIELDS, Field("cluster_info", 1e-12)),
            packages=("cluster",),
            cases=f"{_CASES}:pam_cases",
            r_options="mixreg.distances.cases:r_metric",
            differences=f"{_CASES}:differences",
            vary=f"{_CASES}:vary_pam",
            description="cluster::pam",
            r_class="pam",
            to_r="mixreg_medoids.r_objects:to_r",
            from_r="mixreg_medoids.r_objects:from_r",
        ),
        RTwin(
            "clara",
            "CLARA",
            _CLARA,
            _FIELDS,
            packages=("cluster",),
            cases=f"{_CASES}:clara_cases",
            r_options=f"{_CASES}:clara_options",
            differences=f"{_CASES}:differences",
            vary=f"{_CASES}:vary_clara",
            description="cluster::clara",
        ),
    ]
