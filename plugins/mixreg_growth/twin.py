"""The call to nlme that a `GrowthMixture` of one class must agree with."""

from mixreg import Field, RTwin

_LME = """
long <- data.frame(person = factor(options$people), time = options$times, y = options$values)
long$X <- outer(long$time, 0:options$degree, `^`)
long$wave <- factor(long$time)
weights <- if (options$residual_by_wave) varIdent(form = ~ 1 | wave)
fit <- if (options$n_random == 0) {
    gls(y ~ X - 1, long, weights = weights, method = "ML", control = glsControl(msTol = 1e-14))
} else {
    control <- lmeControl(msTol = 1e-14, niterEM = 500, msMaxIter = 500, returnObject = TRUE)
    random <- if (options$n_random == 1) ~ 1 | person else ~ time | person
    lme(y ~ X - 1, long, random, weights = weights, method = "ML", control = control)
}
loglik <- logLik(fit)
list(
    loglik = c(loglik), n_parameters = attr(loglik, "df"),
    means = c(outer(options$grid, 0:options$degree, `^`) %*% coef(summary(fit))[, 1])
)
"""

TWIN = RTwin(
    "lme",
    "GrowthMixture",
    _LME,
    # nlme stops by the gain in log-likelihood, which leaves the estimates open to its square root.
    (Field("loglik", 1e-9), Field("n_parameters"), Field("means", 1e-5)),
    packages=("nlme",),
    options={"n_classes": 1},
    cases="mixreg_growth.twin_cases:cases",
    extract="mixreg_growth.twin_cases:fields",
    description="nlme::lme by maximum likelihood, for one class",
    r_options="mixreg_growth.twin_cases:r_options",
    vary="mixreg_growth.twin_cases:vary",
)
