"""The calls to R's mclust that the mixtures must agree with."""

from mixreg import Field, RTwin

MCLUST_CALL = """
x <- as.matrix(data)
if (options$standardize) x <- scale(x[, apply(x, 2, sd, na.rm = TRUE) > 0, drop = FALSE])
start <- list()
if (!is.null(options$noise) && !isFALSE(options$noise)) start$noise <- which(options$noise)
mclust.options(hcUse = toupper(options$init))
on.exit(mclust.options(hcUse = "SVD"))
fit <- Mclust(x, G = options$n_components, modelNames = options$models,
              prior = if (options$prior) priorControl(), initialization = start,
              control = emControl(tol = c(options$tol, sqrt(.Machine$double.eps)),
                                  itmax = c(options$max_iter, .Machine$integer.max),
                                  equalPro = options$equal_proportions), verbose = FALSE)
if (is.null(fit)) stop("no model has a fit")
"""
"""R code that sets ``fit`` from an estimator's parameters."""

_FIELDS_IN_R = """
G <- fit$G
variance <- fit$parameters$variance
spread <- apply(fit$data, 2, sd)
sigma <- if (fit$d == 1) rep_len(variance$sigmasq, G) else variance$sigma
list(bic_table = matrix(fit$BIC, nrow(fit$BIC)), model_name = fit$modelName, n_components = G,
     loglik = fit$loglik, n_parameters = fit$df, bic = fit$bic, icl = fit$icl,
     clusters = fit$classification, uncertainty = fit$uncertainty,
     weights = if (!options$equal_proportions) fit$parameters$pro[seq_len(G)],
     means = t((matrix(fit$parameters$mean, ncol = G) - colMeans(fit$data)) / spread),
     covariances = aperm(array(sigma / c(outer(spread, spread)), c(fit$d, fit$d, G))))
"""
_FIELDS = (
    *(Field(name) for name in ("model_name", "n_components", "n_parameters", "clusters")),
    *(Field(name, 1e-8) for name in ("bic_table", "loglik", "bic", "icl")),
    *(Field(name, 1e-8, floor=1) for name in ("uncertainty", "weights", "means", "covariances")),
)


def _twin(name: str, cases: str, vary: str, description: str) -> RTwin:
    return RTwin(
        name,
        "Mclust",
        MCLUST_CALL + _FIELDS_IN_R,
        _FIELDS,
        packages=("mclust",),
        cases=f"mixreg_gmm.r.cases:{cases}",
        extract="mixreg_gmm.r.cases:fields",
        description=description,
        for_user_data=name == "Mclust",
        r_options="mixreg_gmm.r.settings:r_options",
        differences="mixreg_gmm.r.settings:differences",
        vary=f"mixreg_gmm.r.settings:{vary}",
        r_class="Mclust",
        to_r="mixreg_gmm.r.objects:to_r",
        from_r="mixreg_gmm.r.objects:from_r",
    )


_ANALYSES_IN_R = """
combined <- clustCombi(fit)
reduced <- MclustDR(fit, lambda = 0.5)
errors <- function(type) {
  se <- summary(MclustBootstrap(fit, nboot = 99, type = type, verbose = FALSE))
  c(se$pro, se$mean)
}
list(entropies = sapply(combined$combiz, function(z) -sum(z * log(z), na.rm = TRUE)),
     merged = do.call(cbind, combined$classification),
     bend = clustCombiOptim(combined)$numClusters.combi,
     eigenvalues = reduced$evalues[seq_len(reduced$numdir)], scores = abs(reduced$dir),
     bootstrap = errors("bs"), jackknife = errors("jk"),
     statistic = mclustBootstrapLRT(x, fit$modelName, nboot = 1, maxG = 1, verbose = FALSE)$obs)
"""
_MEASURED = ("entropies", "eigenvalues", "scores", "bootstrap", "jackknife", "statistic")

TWINS = [
    _twin("Mclust", "search_cases", "vary_search", "mclust::Mclust, all 16 covariance models"),
    _twin(
        "Mclust-options",
        "option_cases",
        "vary_options",
        "mclust::Mclust with a prior, noise or equal shares",
    ),
    RTwin(
        "Mclust-analyses",
        "Mclust",
        MCLUST_CALL + _ANALYSES_IN_R,
        (Field("merged"), Field("bend"), *(Field(name, 1e-8) for name in _MEASURED)),
        packages=("mclust",),
        cases="mixreg_gmm.r.cases:analysis_cases",
        extract="mixreg_gmm.r.cases:analysis_fields",
        description="mclust::clustCombi, MclustDR, MclustBootstrap and mclustBootstrapLRT",
        for_user_data=False,
        r_options="mixreg_gmm.r.settings:r_options",
        differences="mixreg_gmm.r.settings:analysis_differences",
        vary="mixreg_gmm.r.settings:vary_analyses",
    ),
]
