"""The call to flexmix that a `Mixture` must agree with, from a common start."""

from mixreg import Field, RTwin

_FLEXMIX = """
# A driver from plain functions, for a family that flexmix lacks or fits by another estimator.
plain <- function(log_density, estimate, df = function(parameters) length(parameters))
    new("FLXMC", weighted = TRUE, formula = . ~ ., fit = function(x, y, w, ...) {
        found <- estimate(c(y), w)
        new("FLXcomponent", parameters = found, df = df(found),
            logLik = function(x, y) do.call(log_density, c(list(c(y)), found)))
    })

# flexmix would drop a row with a gap. So its response is the row's number, and each column's
# driver sees the values that are there.
for_column <- function(values, code) {
    driver <- eval(parse(text = code))
    seen <- !is.na(values)
    y <- driver@preproc.y(as.matrix(values[seen]))
    ones <- matrix(1, nrow(y))
    new("FLXMC", weighted = TRUE, formula = . ~ ., fit = function(x, row, w, ...) {
        component <- if ("component" %in% names(formals(driver@fit)))
            driver@fit(ones, y, w[seen], list()) else driver@fit(ones, y, w[seen])
        logs <- replace(numeric(length(seen)), seen, component@logLik(ones, y))
        component@logLik <- function(x, row) logs
        component
    })
}

columns <- Map(function(values, family) {
    if (family == "categorical") match(values, sort(unique(values), method = "radix"))
    else as.numeric(values)
}, data[options$rows, options$columns, drop = FALSE], options$families)
shares <- FLXPconstant()
if (!is.null(options$design)) {
    design <- options$design
    shares <- FLXPmultinom(~ design - 1)
    # As flexmix's own, but run to convergence.
    shares@fit <- function(x, y, w = NULL, ...) fitted(nnet::multinom(
        y ~ x - 1, weights = if (is.null(w)) rep(1, nrow(x)) else w,
        reltol = 0, abstol = 0, maxit = 1000, trace = FALSE))
}
fit <- flexmix(
    row ~ 1, data.frame(row = seq_along(options$rows)), cluster = options$init,
    model = unname(Map(for_column, columns, options$drivers)), concomitant = shares,
    weights = options$counts, control = list(tolerance = 1e-15, minprior = 0, iter.max = 1e4)
)
# A class's parameters are a column. Those of a normal family are compared in z-scores.
estimates <- Map(function(j, values, family) {
    found <- sapply(fit@components, function(each) unlist(each[[j]]@parameters))
    spread <- sd(values, na.rm = TRUE)
    switch(family, poisson = , categorical = found,
           normal = (found - c(mean(values, na.rm = TRUE), 0)) / c(spread, spread^2))
}, seq_along(columns), columns, options$families)
counts <- if (is.null(options$counts)) rep(1, length(options$rows)) else options$counts
list(
    posteriors = posterior(fit), loglik = fit@logLik, n_parameters = fit@df, bic = BIC(fit),
    weights = colSums(posterior(fit) * counts) / sum(counts), estimates = do.call(rbind, estimates)
)
"""
NORMAL = """plain(
    function(y, mean, variance) dnorm(y, mean, sqrt(variance), log = TRUE),
    function(y, w) with(cov.wt(cbind(y), w, method = "ML"), list(mean = center, variance = c(cov)))
)"""
"""flexmix's own normal drivers correct the variance, and so miss the maximum."""
CATEGORICAL = """plain(
    function(y, p) log(pmax(p[y], 1e-300)),
    function(y, w) list(p = c(rowsum(w, y)) / sum(w)),
    function(parameters) length(parameters$p) - 1
)"""

TWIN = RTwin(
    "flexmix",
    "Mixture",
    _FLEXMIX,
    (
        # Both sides stop by the gain in log-likelihood, which leaves the estimates open to about
        # its square root. A posterior multiplies several of them.
        Field("posteriors", 1e-4, relabel=True, cluster_axis=1),
        *(Field(name, 1e-11) for name in ("loglik", "bic")),
        Field("n_parameters"),
        Field("weights", 1e-5, floor=1),
        Field("estimates", 1e-5, floor=1, cluster_axis=1),
    ),
    packages=("flexmix",),
    cases="mixreg_families.twin_cases:cases",
    extract="mixreg_families.twin_cases:fields",
    description="flexmix::flexmix, from a common start",
    r_options="mixreg_families.twin_cases:r_options",
    vary="mixreg_families.twin_cases:vary",
    start="mixreg_families.twin_cases:start",
)
