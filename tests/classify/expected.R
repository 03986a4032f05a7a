# Writes expected.json, so that the everyday tests need no R. Run it in this folder.
library(MASS)
library(class)
library(mclust)

x <- as.matrix(iris[, 1:4])
y <- iris$Species
some <- c(1, 51, 69, 71, 73, 78, 84, 107, 120, 134, 135, 139)
prior <- c(0.2, 0.3, 0.5)

discriminant <- function(run, ...) list(
  posteriors = predict(run(x, y, ...), x)$posterior[some, ],
  held_out = run(x, y, CV = TRUE, ...)$posterior[some, ]
)
mixture <- function(fit) list(posteriors = predict(fit, x)$z[some, ], bic = fit$bic)
neighbours <- function(k) {
  set.seed(1)
  votes <- knn.cv(x, y, k = k, prob = TRUE)
  list(classes = as.character(votes), shares = attr(votes, "prob"))
}
partly <- replace(y, seq(2, 150, 2), NA)
unseen <- droplevels(replace(partly, 1:50, NA))

cancer <- function(sampler) {
  suppressWarnings(set.seed(123, sample.kind = sampler))
  sample(1:569, 379)
}

expected <- list(
  rows = some - 1,
  LDA = discriminant(lda),
  LDA_mle = discriminant(lda, prior = prior, method = "mle"),
  QDA = discriminant(qda),
  QDA_mle = discriminant(qda, prior = prior, method = "mle"),
  MclustDA = mixture(MclustDA(x, y, verbose = FALSE)),
  EDDA = mixture(MclustDA(x, y, modelType = "EDDA", verbose = FALSE)),
  MclustSSC = mixture(MclustSSC(x, partly, verbose = FALSE)),
  new_classes = lapply(c(`3` = 3, `4` = 4), function(G) {
    set.seed(1)
    fit <- MclustSSC(x, unseen, G = G, verbose = FALSE)
    c(mixture(fit), list(loglik = fit$loglik, df = fit$df, bic_table = unclass(fit$BIC)[1, ]))
  }),
  swapped = sapply(MclustDA(x, y, G = 2, modelNames = "VVI", verbose = FALSE)$models, `[[`,
                   "modelName"),
  far_row = local({
    x[1, ] <- x[1, ] + c(30, 0, 0, 0)
    list(closed_form_failed = anyNA(qda(x, y, CV = TRUE)$posterior[1, ]),
         refit = predict(qda(x[-1, ], y[-1], prior = rep(1 / 3, 3)), x[1, ])$posterior[1, ])
  }),
  by_level = local({
    backwards <- factor(y, rev(levels(y)))
    predict(lda(x, backwards, prior = prior), x)$posterior[some, ]
  }),
  KNN = lapply(c(`1` = 1, `2` = 2, `4` = 4, `10` = 10), neighbours),
  own_distances = sapply(levels(y), function(g) {
    mahalanobis(x[some, ], colMeans(x[y == g, ]), cov(x[y == g, ]))
  }),
  wilks_order = local({
    chosen <- c()
    for (step in 1:4) {
      left <- setdiff(colnames(x), chosen)
      lambda <- sapply(left, function(v) {
        part <- x[, c(chosen, v), drop = FALSE]
        det(crossprod(resid(lm(part ~ y)))) / det(crossprod(resid(lm(part ~ 1))))
      })
      chosen <- c(chosen, left[which.min(lambda)])
    }
    chosen
  }),
  cancer_rows = list(paper = cancer("Rounding") - 1, book = cancer("Rejection") - 1)
)
jsonlite::write_json(expected, "expected.json", digits = I(17), auto_unbox = TRUE)
