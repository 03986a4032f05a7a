# Writes polca_expected.json. Run it in this folder: Rscript polca_expected.R
suppressPackageStartupMessages(library(poLCA))
data(values, carcinoma, gss82, cheating, election)

numbers <- function(x) paste0("[", paste(sprintf("%.15g", x), collapse = ", "), "]")
entry <- function(name, n_items, classes, covariate = "1") {
    table <- get(name)
    items <- paste(names(table)[seq_len(n_items)], collapse = ", ")
    set.seed(1)
    capture.output(fit <- poLCA(
        as.formula(sprintf("cbind(%s) ~ %s", items, covariate)), table, classes, verbose = FALSE
    ))
    fields <- list(
        loglik = fit$llik, n_parameters = fit$npar, bic = fit$bic, G2 = fit$Gsq, X2 = fit$Chisq,
        df = fit$resid.df, weights = fit$P, weight_errors = fit$P.se,
        item_probabilities = t(do.call(cbind, fit$probs)),
        item_errors = t(do.call(cbind, fit$probs.se)), next_uniform = runif(1)
    )
    if (covariate != "1") fields <- c(fields, list(
        coefficients = fit$coeff, coefficient_errors = fit$coeff.se
    ))
    sprintf(
        '{"data": "%s", "items": %d, "n_classes": %d, "covariate": "%s",\n "classes": "%s",\n %s}',
        name, n_items, classes, covariate, paste(fit$predclass, collapse = ""),
        paste(sprintf('"%s": %s', names(fields), sapply(fields, numbers)), collapse = ",\n ")
    )
}
entries <- c(
    entry("values", 4, 2), entry("values", 4, 3), entry("carcinoma", 7, 3),
    entry("carcinoma", 7, 4), entry("gss82", 4, 3), entry("cheating", 4, 2),
    entry("cheating", 4, 2, "GPA"), entry("election", 12, 3), entry("election", 12, 3, "PARTY")
)
writeLines(c("[", paste(entries, collapse = ",\n"), "]"), "polca_expected.json")
