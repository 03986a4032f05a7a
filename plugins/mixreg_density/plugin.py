"""What the density plugin registers."""

from mixreg import Field, Method, RTwin, hookimpl
from mixreg_gmm.r.twins import MCLUST_CALL

_DENSITY_IN_R = """
class(fit) <- c("densityMclust", "Mclust")
# R's fit of z-scores is in their units, and ours in the data's.
spread <- if (options$standardize) attr(x, "scaled:scale") else 1
centre <- if (options$standardize) attr(x, "scaled:center") else 0
density <- predict(fit) / prod(spread)
result <- list(density = density, levels = hdrlevels(density, c(0.5, 0.9)))
if (fit$d == 1) {
  cdf <- function(at) cdfMclust(fit, at)$y
  result$cdf <- cdf(sort(x[, 1]))
  result$quantiles <- centre + spread * sapply(c(0.1, 0.5, 0.9), function(p)
    uniroot(function(at) cdf(at) - p, range(x), extendInt = "upX", tol = 1e-13)$root)
}
result
"""


@hookimpl
def mixreg_methods() -> list[Method]:
    return [
        Method(
            "DensityMclust",
            "mixreg_density.density:DensityMclust",
            kind="density",
            k_parameter="n_components",
            description="a density estimate from the Gaussian mixture that BIC chooses",
        ),
        Method(
            "ModalClust",
            "mixreg_density.modal:ModalClust",
            description="clusters of any shape, as the hills of a fitted mixture",
        ),
        Method(
            "BayesianMixture",
            "mixreg_density.bayesian:BayesianMixture",
            description="a variational Gaussian mixture that finds its number of clusters",
            offers=("projection",),
            compared=False,
        ),
        Method(
            "DBSCAN",
            "mixreg_density.regions:DBSCAN",
            description="dense regions, and noise",
            compared=False,
        ),
        Method(
            "HDBSCAN",
            "mixreg_density.regions:HDBSCAN",
            description="regions of varying density, and noise",
        ),
        Method(
            "MeanShift",
            "mixreg_density.regions:MeanShift",
            description="the modes of a kernel density",
            compared=False,
        ),
    ]


@hookimpl
def mixreg_r_twins() -> list[RTwin]:
    return [
        RTwin(
            "DensityMclust",
            "DensityMclust",
            MCLUST_CALL + _DENSITY_IN_R,
            tuple(Field(name, 1e-8) for name in ("density", "levels", "cdf", "quantiles")),
            packages=("mclust",),
            cases="mixreg_density.twin_cases:cases",
            extract="mixreg_density.twin_cases:fields",
            r_options="mixreg_gmm.r.settings:r_options",
            differences="mixreg_gmm.r.settings:differences",
            vary="mixreg_gmm.r.settings:vary_search",
            description="mclust::densityMclust, hdrlevels and cdfMclust",
        )
    ]
