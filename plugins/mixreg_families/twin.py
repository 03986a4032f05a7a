"""The calls to flexmix and depmixS4 that a `Mixture` must agree with, from a common start."""

from mixreg import Field, RTwin

_FLEXMIX = """
# A driver from plain functions, for a family that flexmix lacks or fits by another estimator.
plain <- function(log_density, estimate, df = function(parameters) length(parameters))
    new("FLXMC", weighted = TRUE, formula = . ~ ., fit = function(x, y, w, ...) {
        found <- estimate(c(y), w)
        new("FLXcomponent", parameters = found, df = df(found),
            logLik = function(x, y) do.call(log_density, c(list(c(y)), found)))
    })

two_part <- function(log_density, estimate) plain(
    function(y, zero, ...) ifelse(y == 0, log(zero), log1p(-zero) + log_density(y, ...)),
    function(y, w) c(list(zero = weighted.mean(y == 0, w)), estimate(y[y != 0], w[y != 0]))
)
# Of a function that falls through 0; or the bound that it does not.
root <- function(f, least, most) if (f(most) >= 0) most else if (f(least) <= 0) least else
    exp(uniroot(function(x) f(exp(x)), log(c(least, most)), tol = 1e-14)$root)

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
    # The same model, on orthogonal columns: multinom crawls on a covariate such as a year.
    design <- qr.Q(qr(options$design)) * sqrt(nrow(options$design))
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
_LOGNORMAL = """plain(
    function(y, mean, variance) dlnorm(y, mean, sqrt(variance), log = TRUE),
    function(y, w) with(
        cov.wt(cbind(log(y)), w, method = "ML"), list(mean = center, variance = c(cov)))
)"""
_GAMMA = """plain(
    function(y, mean, shape) dgamma(y, shape, shape / mean, log = TRUE),
    function(y, w) {
        gap <- log(mean <- weighted.mean(y, w)) - weighted.mean(log(y), w)
        list(mean = mean, shape = root(function(a) log(a) - digamma(a) - gap, 1e-4, 1e9))
    }
)"""
_NEGATIVE_BINOMIAL = """plain(
    function(y, mean, size) dnbinom(y, size, mu = mean, log = TRUE),
    function(y, w) {
        mean <- weighted.mean(y, w)
        slope <- function(r) sum(w * (digamma(y + r) - digamma(r) - log1p(mean / r)))
        list(mean = mean, size = root(slope, 1e-6, 1e6))
    }
)"""
_ZERO_INFLATED_POISSON = """plain(
    function(y, rate, extra) log(extra * (y == 0) + (1 - extra) * dpois(y, rate)),
    function(y, w) {
        mean <- weighted.mean(y, w)
        above <- weighted.mean(y, w * (y > 0))
        rate <- max(mean, root(function(r) above + r / expm1(-r), 1e-9, above))
        list(rate = rate, extra = 1 - mean / rate)
    }
)"""
_MEASUREMENTS = {"normal": NORMAL, "lognormal": _LOGNORMAL, "gamma": _GAMMA}
DRIVERS = {
    **_MEASUREMENTS,
    **{
        f"zero-inflated-{name}": code.replace("plain(", "two_part(")
        for name, code in _MEASUREMENTS.items()
    },
    "categorical": CATEGORICAL,
    "poisson": "FLXMCmvpois()",
    "negative-binomial": _NEGATIVE_BINOMIAL,
    "zero-inflated-poisson": _ZERO_INFLATED_POISSON,
}

_DEPMIX = """
table <- data[options$rows, options$columns, drop = FALSE]
names(table) <- paste0("y", seq_along(table))
categories <- options$families == "categorical"
table[categories] <- lapply(table[categories], function(y)
    factor(y, sort(unique(y), method = "radix")))
model <- mix(
    lapply(paste(names(table), "~ 1"), as.formula), table, ncol(options$init),
    lapply(unname(options$families), switch, normal = gaussian(), poisson = poisson(),
           categorical = multinomial("identity"))
)
# The start is the M-step from the memberships.
of_class <- function(z) unlist(Map(function(y, family) {
    w <- z[!is.na(y)] / sum(z[!is.na(y)])
    y <- y[!is.na(y)]
    switch(family, categorical = tapply(w, y, sum), poisson = log(sum(w * y)),
           normal = c(sum(w * y), sqrt(sum(w * (y - sum(w * y))^2))))
}, table, options$families))
model <- setpars(model, c(colMeans(options$init), apply(options$init, 2, of_class)))
control <- em.control(maxit = 1e4, tol = 1e-11, crit = "absolute", random.start = FALSE)
invisible(capture.output(fit <- depmixS4::fit(model, emcontrol = control)))
list(
    posteriors = unname(posterior(fit, type = "smoothing")), loglik = c(logLik(fit)),
    n_parameters = freepars(fit), weights = unname(getpars(fit)[seq_len(ncol(options$init))])
)
"""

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
DEPMIX = RTwin(
    "depmixS4",
    "Mixture",
    _DEPMIX,
    (
        TWIN.fields[0],
        Field("loglik", 1e-12),
        Field("n_parameters"),
        Field("weights", 1e-5, floor=1),
    ),
    packages=("depmixS4",),
    cases="mixreg_families.twin_cases:depmix_cases",
    extract="mixreg_families.twin_cases:fields",
    description="depmixS4::mix, from a common start",
    for_user_data=False,
    r_options="mixreg_families.twin_cases:r_options",
    vary="mixreg_families.twin_cases:with_counts_and_answers",
    start="mixreg_families.twin_cases:start",
)
