# Writes expected.json: what mclust gives for the tests of this folder.
# Run it from the repository's root, with the packages mclust and jsonlite.
suppressPackageStartupMessages(library(mclust))

bundled <- function(name, drop = NULL) {
  table <- read.csv(file.path("mixreg", "datasets", "files", paste0(name, ".csv")))
  table[setdiff(names(Filter(is.numeric, table)), drop)]
}

simulated <- function(n, d, g, seed) {
  set.seed(seed)
  group <- sample.int(g, n, TRUE)
  centres <- matrix(rnorm(g * d, sd = 3), g)
  spreads <- matrix(runif(g * d, 0.5, 1.5), g)
  centres[group, , drop = FALSE] + spreads[group, , drop = FALSE] * matrix(rnorm(n * d), n)
}

as_float32 <- function(x) {
  x[] <- readBin(writeBin(c(x), raw(), size = 4), "double", length(x), size = 4)
  x
}

search <- function(x, ..., seed = 1, use = "SVD") {
  force(x)
  mclust.options(hcUse = use)
  set.seed(seed)
  fit <- Mclust(x, ..., verbose = FALSE)
  variance <- fit$parameters$variance
  list(
    bic_table = matrix(fit$BIC, nrow(fit$BIC)), models = colnames(fit$BIC),
    model_name = fit$modelName, n_components = fit$G, loglik = fit$loglik, icl = fit$icl,
    n_parameters = fit$df, clusters = paste(fit$classification, collapse = ""),
    weights = fit$parameters$pro, means = t(matrix(fit$parameters$mean, ncol = fit$G)),
    covariances = if (fit$d == 1) rep_len(variance$sigmasq, fit$G) else c(variance$sigma)
  )
}

data <- list(
  iris = bundled("iris"), faithful = bundled("faithful"), diabetes = bundled("diabetes"),
  banknote = bundled("banknote"), thyroid = bundled("thyroid"), acidity = bundled("acidity"),
  crabs = bundled("crabs", "index"), wine = bundled("wine", "Class"),
  wide = simulated(12, 15, 3, 1), long = simulated(2300, 3, 3, 2), line = simulated(2500, 1, 3, 3)
)
expected <- lapply(data, search)
expected$embedding <- search(as_float32(simulated(3500, 20, 7, 4)), 7, "EEE", seed = 2020)
for (name in c("diabetes", "faithful", "wine")) {
  expected[[paste(name, "VARS")]] <- search(data[[name]], use = "VARS")
}
for (name in c("iris", "diabetes", "acidity")) {
  x <- data[[name]]
  expected[[paste(name, "prior")]] <- search(x, prior = priorControl())
  expected[[paste(name, "noise")]] <- search(x, initialization = list(noise = seq(1, nrow(x), 10)))
}
expected[["iris equal"]] <- search(
  data$iris, modelNames = c("EII", "VII", "EEI", "VEI", "EVI", "EEE", "EEV", "VEV", "VVV"),
  control = emControl(equalPro = TRUE)
)

fit <- Mclust(data$crabs, 7, "EEE", verbose = FALSE)
combined <- clustCombi(fit)
errors <- function(type) {
  set.seed(1)
  se <- summary(MclustBootstrap(Mclust(data$diabetes, 3, "VVV", verbose = FALSE), type = type, verbose = FALSE))
  c(se$pro, se$mean)
}
set.seed(1)
test <- mclustBootstrapLRT(data$faithful, "VVV", verbose = FALSE)
density <- densityMclust(data$acidity, plot = FALSE, verbose = FALSE)
expected$analyses <- list(
  entropies = sapply(combined$combiz, function(z) -sum(z * log(z), na.rm = TRUE)),
  bend = clustCombiOptim(combined)$numClusters.combi,
  two_clusters = combined$classification[[2]],
  eigenvalues = MclustDR(fit)$evalues, first_direction = MclustDR(fit)$basis[, 1],
  nonparametric = errors("bs"), jackknife = errors("jk"), parametric = errors("pb"),
  weighted = errors("wlbs"),
  statistics = test$obs, p = test$p.value, replicate_means = colMeans(test$boot),
  density = head(density$density), cdf = cdfMclust(density, c(4, 5, 6))$y,
  levels = hdrlevels(density$density, c(0.5, 0.9))
)
json <- jsonlite::toJSON(expected, digits = NA, auto_unbox = TRUE, na = "null")
writeLines(json, file.path("tests", "gmm", "expected.json"))
