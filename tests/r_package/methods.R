# mixreg::fit: what arrives in Python, what comes back, and every method.
same <- function(ours, theirs) stopifnot(all.equal(ours, theirs, tolerance = 1e-8))
fails <- function(code, words) stopifnot(grepl(words, tryCatch(code, error = conditionMessage)))
fit <- mixreg::fit
x <- iris[1:4]

# Factors keep their levels' order, gaps stay gaps, and text stays text.
odd <- c('a"); stop("ran', "`b` + \\", "gr\u00f6\u00dfe \U0001f338", "NA")
mixed <- data.frame(
  count = c(1L, NA, 3L, 7L), size = c(0.5, 1.5, NA, 2), row.names = odd,
  kind = factor(odd[c(1, NA, 3, 4)], rev(odd)), rank = ordered(c("lo", "hi", "hi", "mid"), c("lo", "mid", "hi"))
)
tree <- fit("HClust", mixed, metric = "gower")
stopifnot(identical(tree$data[-1], mixed[-1]), identical(tree$data$count, c(1, NA, 3, 7)))
same(tree$height, hclust(cluster::daisy(mixed))$height)
same(names(tree$clusters), odd)
same(names(fit("KMeans", as.matrix(x)[51:60, ], k = 2)$clusters), NULL)
same(names(fit("KMeans", x[51:60, ], k = 2)$clusters), as.character(51:60))
same(names(fit("KMeans", matrix(c(1, 2, 8, 9), dimnames = list(odd, NULL)), k = 2)$clusters), odd)

# dist objects, and R's own classes.
d <- dist(USArrests, "manhattan")
tree <- fit("HClust", d, k = 3, linkage = "average")
same(tree$clusters, cutree(hclust(d, "average"), 3))
same(fit("HClust", dist(unname(as.matrix(USArrests))))$height, hclust(dist(USArrests))$height)
same(tree$cut(5), cutree(hclust(d, "average"), 5))
same(mixreg::as_r(tree)[1:4], hclust(d, "average")[1:4])
same(mixreg::as_r(tree, "agnes")$ac, cluster::agnes(d)$ac)
same(cluster::silhouette(mixreg::as_r(fit("PAM", USArrests, k = 3)))[, 3],
     cluster::silhouette(cluster::pam(USArrests, 3))[, 3])
same(fit("Diana", cluster::daisy(USArrests))$coefficient, cluster::diana(USArrests)$dc)

# R's stream is used and moved on. A seed of the fit's own leaves it alone.
set.seed(3)
ours <- list(mixreg::as_r(fit("KMeans", x, k = 5, r_compat = TRUE)), rnorm(1))
set.seed(3)
same(ours, list(kmeans(x, 5), rnorm(1)))
before <- .Random.seed
same(mixreg::as_r(fit("KMeans", x, k = 5, r_compat = TRUE, random_state = 3)), ours[[1]])
stopifnot(identical(before, .Random.seed))
centres <- function(seed) {
  set.seed(seed, "L'Ecuyer-CMRG")
  fit("KMeans", x, k = 9, r_compat = TRUE)$cluster_centers
}
stopifnot(identical(centres(1), centres(1)), !identical(centres(1), centres(2)))
set.seed(1, "default")

# Values for each row, formulas, tables of results, and a fit that was saved.
species <- factor(iris$Species, rev(levels(iris$Species)))
lda <- fit("LDA", x, y = species, priors = c(0.8, 0.1, 0.1))
own <- predict(MASS::lda(x, species, prior = c(0.8, 0.1, 0.1)))
same(predict(lda, x)[c("predicted", "probability_virginica")],
     data.frame(predicted = as.character(own$class), probability_virginica = unname(own$posterior[, 1])))
same(fit("LDA", x, y = as.character(species))$classes, levels(iris$Species))
same(c(fit("KMeans", x[1], k = 1, sample_weight = x[[2]])$cluster_centers), weighted.mean(x[[1]], x[[2]]))
line <- fit("RegressionMixture", cars, k = 1, formula = dist ~ speed)
same(line$loglik, c(logLik(lm(dist ~ speed, cars))))
same(subset(line$estimates, parameter == "coefficient")$estimate, unname(coef(lm(dist ~ speed, cars))))
saveRDS(lda, "lda.rds")
same(predict(readRDS("lda.rds"), x), predict(lda, x))
means <- fit("KMeans", faithful, k = 2)
means$name_classes(c("one", "other"))
saveRDS(means, "means.rds")
same(as.character(predict(readRDS("means.rds"), faithful)$cluster_name), c("one", "other")[means$clusters])

fails(fit("Nothing", x), "KMeans")
fails(fit("KMeans", x, 3), "by name")
fails(fit("KMeans", x, centers = 3), "no setting 'centers'.*n_clusters")
fails(fit("HClust", x, metric = function(a, b) 1), "not a function")
fails(lda[["nothing"]], "no 'nothing'")
fails(predict(tree, x), "no rule")

# test_package.py has written a table for each registered method.
trials <- readRDS("trials.rds")
for (method in names(trials)) {
  message(method)
  table <- trials[[method]]$table
  model <- do.call(fit, c(list(method, table), trials[[method]]$arguments))
  stopifnot(length(capture.output(model)) > 3, nrow(model$row_results()) == nrow(table))
  if ("clusters" %in% names(model)) stopifnot(is.integer(model$clusters))
  if ("predict" %in% names(model)) stopifnot(nrow(predict(model, table)) == nrow(table))
}
plot(model)
