# Writes objects.rds: fits made by R, and what R predicts from them. Run it in this folder.
suppressPackageStartupMessages({library(mclust); library(MASS); library(cluster)})
x <- iris[seq(1, 150, by = 3), 1:4]
species <- factor(iris$Species[seq(1, 150, by = 3)], c("virginica", "setosa", "versicolor"))
new <- iris[seq(2, 150, by = 15), 1:4]
mixture <- function(data = x, at = new, ...) {
  fit <- Mclust(data, verbose = FALSE, ...)
  attr(fit$BIC, "initialization")$hcPairs <- NULL # It only makes the file larger.
  list(fit = fit, expected = predict(fit, at))
}
models <- mclust.options("emModelNames")
mixtures <- c(
  sapply(models, function(model) mixture(G = 3, modelNames = model), simplify = FALSE),
  list(search = mixture(), single = mixture(G = 1),
       noise = mixture(G = 2, modelNames = "EEE", initialization = list(noise = c(5, 20, 40))),
       E = mixture(x[, 3], new[, 3], G = 2, modelNames = "E"),
       V = mixture(x[, 3], new[, 3], G = 2, modelNames = "V"))
)
tree <- hclust(dist(USArrests), "average")
set.seed(1)
means <- kmeans(x, 3)
plain <- lda(x, species, prior = c(0.5, 0.2, 0.3))
formula <- lda(species ~ ., x)
twins <- function(fit) list(fit = fit, tree = as.hclust(fit), cuts = cutree(fit, 2:6))
medoids <- function(fit) list(fit = fit, nearest = apply(new, 1, function(row)
  which.min(colSums(abs(t(x[fit$id.med, ]) - row)))))
saveRDS(list(
  agnes = twins(agnes(USArrests, method = "weighted", keep.diss = FALSE)),
  diana = twins(diana(USArrests, keep.diss = FALSE)),
  pam = medoids(pam(x, 3, metric = "manhattan")), pam_of_distances = list(fit = pam(dist(x), 3)),
  new = as.matrix(new), mixtures = mixtures,
  hclust = list(fit = tree, cuts = cutree(tree, 2:6), low = cutree(tree, h = 30),
                cophenetic = as.vector(cophenetic(tree))),
  kmeans = list(fit = means, nearest = apply(new, 1, function(row)
    which.min(colSums((t(means$centers) - row)^2)))),
  lda = list(fit = plain, expected = predict(plain, new))
), "objects.rds", compress = "xz")
saveRDS(formula, "lda_formula.rds")
saveRDS(predict(formula, new), "lda_formula_expected.rds")
