"""Latent class and latent transition analysis."""

import mixreg
from mixreg import Field, Method, RTwin

_POLCA = """
items <- data.frame(lapply(data, function(x) {
    if (is.factor(x) || (is.numeric(x) && all(x >= 1 & x == round(x), na.rm = TRUE))) x
    else factor(x, sort(unique(x), method = "radix"))
}))
names(items) <- paste0("item", seq_along(items))
terms <- "1"
table <- items
if (!is.null(options$covariates)) {
    covariates <- data.frame(options$covariates)
    terms <- names(covariates) <- paste0("covariate", seq_along(covariates))
    table <- cbind(items, covariates)
}
or <- function(value, default) if (is.null(value)) default else value
formula <- as.formula(sprintf(
    "cbind(%s) ~ %s", paste(names(items), collapse = ", "), paste(terms, collapse = " + ")
))
printed <- capture.output(fits <- lapply(or(options$n_classes, 2), function(count) poLCA(
    formula, table, nclass = count, nrep = or(options$n_init, 1),
    maxiter = or(options$max_iter, 1000), tol = options$tol,
    na.rm = or(options$gaps, "drop") == "drop", verbose = FALSE
)))
fit <- fits[[which.min(sapply(fits, function(each) each$bic))]]
# Among several starts that reach one maximum, rounding picks the numbering.
order <- if (length(fit$attempts) > 1) order(-fit$P) else seq_along(fit$P)
by_class <- function(tables) do.call(cbind, tables)[order, , drop = FALSE]
regressed <- length(order) > 1 && terms[1] != "1"
if (length(order) == 1) fit$P.se <- 0
list(
    loglik = fit$llik, start_logliks = or(fit$attempts, fit$llik), n_parameters = fit$npar,
    bic = fit$bic, df = fit$resid.df, G2 = fit$Gsq, X2 = fit$Chisq,
    classes = match(fit$predclass, order), posteriors = fit$posterior[, order],
    weights = fit$P[order], weight_errors = fit$P.se[order],
    item_probabilities = by_class(fit$probs), item_errors = by_class(fit$probs.se),
    coefficients = if (regressed) c(fit$coeff) else 0,
    coefficient_errors = if (regressed) c(fit$coeff.se) else 0
)
"""


@mixreg.hookimpl
def mixreg_methods() -> list[Method]:
    return [
        Method(
            "LatentClass",
            "mixreg_lca.latent_class:LatentClass",
            k_parameter="n_classes",
            description="Latent class analysis of categorical items",
        ),
        Method(
            "LatentTransition",
            "mixreg_lca.latent_transition:LatentTransition",
            k_parameter="n_classes",
            description="Moves between latent classes over two or more waves",
        ),
    ]


@mixreg.hookimpl
def mixreg_r_twins() -> list[RTwin]:
    exact = "n_parameters", "df", "classes"
    # R's rounding moves the iteration at which a gain falls below 1e-10. That leaves the
    # estimates open to about its square root, and a posterior multiplies several of them.
    estimates = "weights", "item_probabilities", "coefficients", "G2", "X2"
    errors = "weight_errors", "item_errors", "coefficient_errors"
    return [
        RTwin(
            "poLCA",
            "LatentClass",
            _POLCA,
            (
                *(Field(name, 1e-11) for name in ("loglik", "bic", "start_logliks")),
                Field("posteriors", 1e-4),
                *map(Field, exact),
                *(Field(name, 1e-5, floor=1) for name in estimates + errors),
            ),
            packages=("poLCA",),
            cases="mixreg_lca.twin_cases:cases",
            extract="mixreg_lca.twin_cases:extract",
            description="poLCA::poLCA, with and without covariates",
            r_options="mixreg_lca.twin_cases:r_options",
            differences="mixreg_lca.twin_cases:differences",
            vary="mixreg_lca.twin_cases:vary",
        )
    ]
