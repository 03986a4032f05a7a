"""Compound symmetry: in each component, one variance and one correlation for all columns.

It suits repeated measures and test items, and costs two parameters a component.
"""

import mixreg

# mclust lacks this model, so the twin takes mclust's start and E-step, and finds the M-step
# from the eigenvalues: one along the vector of ones, and one across it.
EM_IN_R = """
x <- as.matrix(if (options$standardize) scale(data) else data)
n <- nrow(x); d <- ncol(x); along <- matrix(1 / d, d, d); across <- diag(d) - along
tree <- hc(x, "VVV", use = "SVD")
fit <- function(G) {
  z <- unmap(hclass(tree, G)); old <- -Inf
  repeat {
    parts <- lapply(1:G, function(k) cov.wt(x, z[, k], method = "ML"))
    sigma <- sapply(parts, function(p)
      sum(p$cov * along) * along + sum(p$cov * across) / (d - 1) * across, simplify = "array")
    joint <- sapply(1:G, function(k) mean(z[, k]) * dmvnorm(x, parts[[k]]$center, sigma[, , k]))
    z <- joint / rowSums(joint); loglik <- sum(log(rowSums(joint)))
    if (abs(loglik - old) <= options$tol * (1 + abs(loglik))) break
    old <- loglik
  }
  list(loglik = loglik, bic = 2 * loglik - (G * (d + 3) - 1) * log(n), labels = map(z) - 1L)
}
fits <- lapply(if (is.null(options$n_components)) 1:9 else options$n_components, fit)
fits[[which.max(sapply(fits, `[[`, "bic"))]]
"""


@mixreg.hookimpl
def mixreg_covariance_models():
    return [
        mixreg.CovarianceModel(
            "VCS",
            "mixreg_exchangeable.m_step:m_step",
            lambda g, d: 2 * g,
            description="varying compound symmetry",
        )
    ]


@mixreg.hookimpl
def mixreg_r_twins():
    fields = (mixreg.Field("loglik", 1e-8), mixreg.Field("bic", 1e-8), mixreg.Field("labels"))
    return [
        mixreg.RTwin(
            "VCS", "Mclust", EM_IN_R, fields, packages=("mclust",), options={"models": "VCS"}
        )
    ]
