"""The R calls that the classifiers must agree with."""

from typing import Any

from mixreg import Field, RTwin

_CLOSE = 1e-8

_CLASSES = """
x <- as.matrix(data)
if (!is.null(options$columns)) x <- x[, options$columns, drop = FALSE]
classes <- sort(unique(options$y), method = "radix")
y <- factor(match(options$y, classes), seq_along(classes))
if (isTRUE(options$standardize)) x <- scale(x)
if (!is.null(options$pca)) x <- prcomp(x, rank. = options$pca)$x
"""

_DISCRIMINANT = """
prior <- if (is.null(options$priors)) as.vector(table(y)) / length(y) else unlist(options$priors)
if (identical(prior, "equal")) prior <- rep(1 / nlevels(y), nlevels(y))
run <- function(rows = TRUE, ...) discriminate(
  x[rows, , drop = FALSE], y[rows], prior = prior, method = options$method, tol = options$tol, ...)
fit <- run()
seen <- predict(fit, x, dimen = min(length(fit$svd), options$n_coordinates))
held_out <- if (!isFALSE(options$closed_form)) run(CV = TRUE)$posterior
# Far from every class, R's closed form underflows to NaN. A refit does not.
if (!is.null(held_out)) for (i in which(is.na(rowSums(held_out))))
  held_out[i, ] <- predict(run(-i), x[i, , drop = FALSE])$posterior
result <- list(posteriors = seen$posterior, classes = as.integer(seen$class),
               held_out_posteriors = held_out, priors = unname(fit$prior))
"""
_DISCRIMINANT_FIELDS = (
    Field("priors", _CLOSE),
    Field("posteriors", _CLOSE),
    Field("classes"),
    Field("held_out_posteriors", _CLOSE),
)

_LDA = "c(result, list(singular_values = fit$svd, coordinates = abs(seen$x)))"
_QDA = "c(result, list(log_determinants = fit$ldet))"

_MAHALANOBIS = """
means <- rowsum(x, y) / as.vector(table(y))
pooled <- crossprod(x - means[y, , drop = FALSE]) / (nrow(x) - nlevels(y))
p <- ncol(x)
squares <- p_values <- matrix(0, nrow(x), nlevels(y))
for (g in seq_along(classes)) {
  n <- sum(y == g)
  own <- options$covariance == "own"
  sigma <- if (own) cov(x[y == g, , drop = FALSE]) else pooled
  if (options$covariance == "euclidean") sigma <- diag(p)
  df <- if (own) n - 1 else nrow(x) - nlevels(y)
  squares[, g] <- mahalanobis(x, means[g, ], sigma)
  p_values[, g] <- if (options$distribution == "chi2") pchisq(squares[, g], p, lower.tail = FALSE)
    else pf(squares[, g] * n / (n + 1) * (df - p + 1) / (df * p), p, df - p + 1, lower.tail = FALSE)
}
list(distances = sqrt(squares), p_values = if (options$covariance != "euclidean") p_values)
"""

_KNN = """
seen <- knn(x, x, y, k = options$n_neighbors, prob = TRUE)
set.seed(options$random_state)
held_out <- knn.cv(x, y, k = options$n_neighbors, prob = TRUE)
list(classes = as.integer(seen), shares = attr(seen, "prob"),
     held_out_classes = as.integer(held_out), held_out_shares = attr(held_out, "prob"))
"""

# R's standard packages have no SIMCA, so the published limits are written out on prcomp.
_SIMCA = """
models <- if (is.null(options$target)) seq_along(classes) else match(options$target, classes)
t2 <- q <- accepted <- matrix(0, nrow(x), length(models))
for (m in seq_along(models)) {
  own <- y == models[m]
  n <- sum(own); p <- ncol(x)
  a <- rep_len(if (is.null(options$n_components)) min(n - 2, p - 1, 20)
               else unlist(options$n_components), length(models))[m]
  level <- 1 - rep_len(unlist(options$alpha), length(models))[m]
  pca <- prcomp(x[own, ], scale. = options$scale)
  z <- scale(x, pca$center, pca$scale)
  axes <- pca$rotation[, 1:a, drop = FALSE]
  h <- t2[, m] <- drop((z %*% axes)^2 %*% pca$sdev[1:a]^-2)
  e <- q[, m] <- rowSums((z - z %*% axes %*% t(axes))^2)
  accepted[, m] <- if (options$limits == "f-test") {
    e / (sum(e[own]) / (n - a - 1)) <= qf(level, p - a, (n - a - 1) * (p - a))
  } else if (options$limits == "jackson-mudholkar") {
    theta <- sapply(1:3, function(k) sum(pca$sdev[-(1:a)]^(2 * k)))
    h0 <- max(0.001, 1 - 2 * theta[1] * theta[3] / (3 * theta[2]^2))
    base <- 1 + qnorm(level) * h0 * sqrt(2 * theta[2]) / theta[1] +
      theta[2] * h0 * (h0 - 1) / theta[1]^2
    e <= theta[1] * base^(1 / h0) & h <= a * (n - 1) / (n - a) * qf(level, a, n - a)
  } else {
    law <- function(u) {
      if (options$limits == "data-driven")
        return(c(mean(u), min(250, max(1, round(2 * mean(u)^2 / var(u))))))
      r <- IQR(u) / median(u)
      df <- if (r > 2.685592117) 1 else if (r < 0.194565995) 100
        else round(exp((1.380948 * log(2.68631 / r))^1.185785))
      c(df / 2 * (median(u) / qchisq(0.5, df) + IQR(u) / diff(qchisq(c(0.25, 0.75), df))), df)
    }
    lh <- law(h[own]); le <- law(e[own])
    lh[2] * h / lh[1] + le[2] * e / le[1] <= qchisq(level, lh[2] + le[2])
  }
}
list(t2 = t2, q = q, accepted = accepted)
"""

_MCLUST_DA = """
mclust.options(hcUse = toupper(options$init))
on.exit(mclust.options(hcUse = "SVD"))
G <- if (is.null(options$n_components)) 1:5 else unlist(options$n_components)
models <- unlist(options$models)
# Four models have no prior, and R's EDDA stops at the first of them.
if (is.null(models) && options$conjugate_prior && options$model_type == "EDDA" && ncol(x) > 1)
  models <- setdiff(mclust.options("emModelNames"), c("VEE", "EVE", "VVE", "EVV"))
fit <- MclustDA(x, y, G = if (options$model_type == "EDDA") 1 else G,
                modelNames = models, modelType = options$model_type,
                prior = if (options$conjugate_prior) priorControl(), verbose = FALSE)
prior <- if (is.null(options$priors)) fit$prop else unlist(options$priors)
if (identical(prior, "equal")) prior <- rep(1 / nlevels(y), nlevels(y))
seen <- predict(fit, x, prop = prior)
list(model_names = unname(sapply(fit$models, function(model) model$modelName)),
     n_components = unname(sapply(fit$models, function(model) model$G)),
     loglik = fit$loglik, n_parameters = fit$df, bic = fit$bic,
     posteriors = seen$z, classes = as.integer(seen$classification))
"""

_MCLUST_SSC = """
G <- if (is.null(options$n_classes)) nlevels(y) else min(unlist(options$n_classes))
fit <- MclustSSC(x, y, G = G, modelNames = unlist(options$models), verbose = FALSE)
seen <- predict(fit, x)
list(model_name = fit$modelName, bic_table = unclass(fit$BIC)[1, ],
     loglik = fit$loglik, n_parameters = fit$df, bic = fit$bic,
     posteriors = seen$z, classes = as.integer(seen$classification))
"""
_MIXTURE_FIELDS = (
    Field("loglik", _CLOSE),
    Field("n_parameters"),
    Field("bic", _CLOSE),
    Field("posteriors", _CLOSE),
    Field("classes"),
)


def _twin(name: str, code: str, fields: tuple[Field, ...], package: str, peer: str) -> RTwin:
    settings, objects = "mixreg_classify.r.settings", "mixreg_classify.r.objects"
    family = "mixture_" if package == "mclust" else {"SIMCA": "simca_", "KNN": "knn_"}.get(name, "")
    converters: dict[str, Any] = {
        "r_class": "lda",
        "to_r": f"{objects}:to_r",
        "from_r": f"{objects}:from_r",
    }
    return RTwin(
        name,
        name,
        _CLASSES + code,
        fields,
        packages=(package,),
        cases=f"mixreg_classify.r.cases:{name.lower()}_cases",
        extract=f"mixreg_classify.r.cases:{name.lower()}_fields",
        description=peer,
        r_options=f"{settings}:r_options",
        differences=f"{settings}:{family}differences",
        vary=f"{settings}:vary_{name.lower()}",
        **(converters if name == "LDA" else {}),
    )


TWINS = [
    _twin(
        "LDA",
        "discriminate <- lda" + _DISCRIMINANT + _LDA,
        (*_DISCRIMINANT_FIELDS, Field("singular_values", _CLOSE), Field("coordinates", _CLOSE)),
        "MASS",
        "MASS::lda",
    ),
    _twin(
        "QDA",
        "discriminate <- qda" + _DISCRIMINANT + _QDA,
        (*_DISCRIMINANT_FIELDS, Field("log_determinants", _CLOSE, floor=1)),
        "MASS",
        "MASS::qda",
    ),
    _twin(
        "Mahalanobis",
        _MAHALANOBIS,
        (Field("distances", _CLOSE), Field("p_values", _CLOSE, floor=1)),
        "MASS",
        "stats::mahalanobis",
    ),
    _twin(
        "KNN",
        _KNN,
        (
            Field("classes"),
            Field("shares", 1e-15),
            Field("held_out_classes"),
            Field("held_out_shares", 1e-15),
        ),
        "class",
        "class::knn and knn.cv",
    ),
    _twin(
        "SIMCA",
        _SIMCA,
        (Field("t2", _CLOSE), Field("q", _CLOSE), Field("accepted")),
        "MASS",
        "stats::prcomp, with the published limits",
    ),
    _twin(
        "MclustDA",
        _MCLUST_DA,
        (Field("model_names"), Field("n_components"), *_MIXTURE_FIELDS),
        "mclust",
        "mclust::MclustDA",
    ),
    _twin(
        "MclustSSC",
        _MCLUST_SSC,
        (Field("model_name"), Field("bic_table", _CLOSE), *_MIXTURE_FIELDS),
        "mclust",
        "mclust::MclustSSC",
    ),
]
