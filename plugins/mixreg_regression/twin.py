"""The call to flexmix that a `RegressionMixture` must agree with, from a common start."""

from mixreg import Field, RTwin

# R gets the matrix of terms. Given the user's formula, it would run it as code.
_FLEXMIX = """
table <- data.frame(person = factor(options$person))
table$y <- if (options$family == "binomial") options$y else options$y[, 1]
table$own <- options$x[, !options$common, drop = FALSE]
table$common <- options$x[, options$common, drop = FALSE]
model <- if (options$zero_class) {
    FLXMRziglm(family = options$family, offset = options$offset)
} else if (any(options$common) || options$one_variance) {
    FLXMRglmfix(family = options$family, offset = options$offset, varFix = options$one_variance,
                fixed = if (any(options$common)) ~ 0 + common else ~ 0)
} else FLXMRglm(family = options$family, offset = options$offset)
shares <- FLXPconstant()
if (!is.null(options$design)) {
    table$design <- options$design
    shares <- FLXPmultinom(~ design - 1)
    # nnet's optimiser stops 1e-8 short at best, so Newton's steps finish its fit.
    shares@fit <- function(x, y, w = NULL, ...) {
        if (ncol(y) == 1) return(y^0)
        if (is.null(w)) w <- rep(1, nrow(x))
        p <- fitted(nnet::multinom(y ~ x - 1, weights = w, reltol = 0, abstol = 0, trace = FALSE))
        for (step in 1:3) {
            others <- p[, -1, drop = FALSE]
            z <- do.call(cbind, lapply(seq_len(ncol(others)), function(k) x * others[, k]))
            each <- rep(seq_len(ncol(others)), each = ncol(x))
            own <- crossprod(z * w, x)[, rep(seq_len(ncol(x)), ncol(others))]
            slope <- crossprod(x * w, y[, -1] - others)
            move <- MASS::ginv(own * outer(each, each, "==") - crossprod(z * w, z)) %*% c(slope)
            p <- proportions(p * exp(cbind(0, x %*% matrix(move, ncol(x)))), 1)
        }
        p
    }
}
if (options$zero_class) table$own <- table$own[, -1, drop = FALSE]  # It needs R's own intercept.
formula <- if (options$zero_class) y ~ own else y ~ 0 + own
if (anyDuplicated(table$person)) formula[[3]] <- call("|", formula[[3]], quote(person))
# glm.fit can stop 1e-8 short of each M-step's maximum too, and flexmix has no setting for that.
stats <- asNamespace("stats")
suppressMessages(trace("glm.control", quote(epsilon <- 1e-12), print = FALSE, where = stats))
fit <- tryCatch(flexmix(
    formula, table, cluster = options$init, model = model, concomitant = shares,
    weights = options$counts, control = list(tolerance = options$tol, iter.max = options$max_iter)
), finally = suppressMessages(untrace("glm.control", where = stats)))
# Coefficients are compared by what they predict, in units of the response's spread.
means <- do.call(cbind, lapply(fit@components, function(each) {
    found <- each[[1]]@parameters$coef
    order <- c(which(options$common), which(!options$common))
    if (all(is.finite(found))) options$x[, order, drop = FALSE] %*% found / options$spread
}))
sigma <- unlist(lapply(fit@components, function(each) each[[1]]@parameters$sigma))
list(
    posteriors = posterior(fit), loglik = fit@logLik, n_parameters = fit@df, bic = BIC(fit),
    n_iter = fit@iter, predictors = means, sigma = sigma
)
"""

TWIN = RTwin(
    "flexmix-regression",
    "RegressionMixture",
    _FLEXMIX,
    (
        Field("posteriors", 1e-8, floor=1),
        *(Field(name, 1e-8) for name in ("loglik", "bic")),
        Field("n_parameters"),
        Field("n_iter"),
        Field("predictors", 1e-8, floor=1),
        Field("sigma", 1e-8),
    ),
    packages=("flexmix",),
    cases="mixreg_regression.twin_cases:cases",
    extract="mixreg_regression.twin_cases:fields",
    description="flexmix::flexmix with its regression drivers, from a common start",
    r_options="mixreg_regression.twin_cases:r_options",
    differences="mixreg_regression.twin_cases:differences",
    vary="mixreg_regression.twin_cases:vary",
    start="mixreg_regression.twin_cases:start",
)
