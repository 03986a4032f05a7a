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
run <- function(count, starts, data = table, ...) {
    seed <- .Random.seed
    capture.output(fit <- poLCA(
        formula, data, nclass = count, nrep = starts, maxiter = or(options$max_iter, 1000),
        tol = options$tol, na.rm = or(options$gaps, "drop") == "drop", verbose = FALSE, ...
    ))
    c(fit, list(seed = seed))
}
fits <- lapply(or(options$n_classes, 2), run, starts = or(options$n_init, 1))
fit <- fits[[which.min(sapply(fits, function(each) each$bic))]]
attempts <- or(fit$attempts, fit$llik)
if (!is.null(options$resume)) {
    shares <- c(options$resume$weights)
    item <- rep(seq_along(items), sapply(fit$probs, ncol))
    start <- lapply(seq_along(items), function(j)
        options$resume$item_probabilities[, item == j, drop = FALSE])
    counted <- run(length(shares), 1, probs.start = start)
    # poLCA starts from equal shares. Ours go into item 1, and their rest to an unused code 2.
    first <- start[[1]] * shares
    start[[1]] <- cbind(first[, 1], 1 - shares, first[, -1, drop = FALSE])
    spaced <- transform(table, item1 = as.integer(item1) + (as.integer(item1) > 1))
    fit <- run(length(shares), 1, spaced, probs.start = start)
    for (part in c("probs", "probs.se")) fit[[part]][[1]] <- fit[[part]][[1]][, -2, drop = FALSE]
    fit[c("npar", "resid.df")] <- counted[c("npar", "resid.df")]
    fit$bic <- fit$npar * log(fit$N) - 2 * fit$llik
} else if (isTRUE(abs(attempts[options$best_start] / fit$llik - 1) < 1e-11)
           && options$best_start != which.max(attempts)) {
    # Among starts that reach one maximum, rounding picks the winner. So repeat the one we took.
    assign(".Random.seed", fit$seed, globalenv())
    for (start in seq_len(options$best_start)) fit <- run(length(fit$P), 1)
}
regressed <- length(fit$P) > 1 && terms[1] != "1"
list(
    loglik = fit$llik, start_logliks = attempts, n_parameters = fit$npar, bic = fit$bic,
    df = fit$resid.df, G2 = fit$Gsq, X2 = fit$Chisq, classes = fit$predclass,
    posteriors = fit$posterior, weights = fit$P,
    weight_errors = if (length(fit$P) > 1) fit$P.se else 0,
    item_probabilities = do.call(cbind, fit$probs), item_errors = do.call(cbind, fit$probs.se),
    coefficients = if (regressed) c(fit$coeff), coefficient_errors = if (regressed) c(fit$coeff.se)
)
"""


@mixreg.hookimpl
def mixreg_methods() -> list[Method]:
    return [
        Method(
            "LatentClass",
            "mixreg_lca.latent_class:LatentClass",
            k_parameter="n_classes",
            several_k="search",
            compared=False,
            description="Latent class analysis of categorical items",
        ),
        Method(
            "LatentTransition",
            "mixreg_lca.latent_transition:LatentTransition",
            k_parameter="n_classes",
            several_k="search",
            compared=False,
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
                *(Field(name, 1e-11) for name in ("loglik", "start_logliks")),
                Field("bic", 1e-11, better="lower"),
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
