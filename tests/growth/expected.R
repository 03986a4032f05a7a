# Writes panel.csv and expected.json, with nlme, OpenMx and jsonlite:
#   Rscript tests/growth/expected.R
# Every fit starts from the values that the panel was simulated with.
suppressMessages({library(nlme); library(OpenMx)})
mxOption(key = "Number of Threads", value = 1)
mxOption(key = "Optimality tolerance", value = 1e-14)

set.seed(7)
n <- 240
x <- round(rnorm(n), 2)
second <- runif(n) < plogis(-0.6 + x)
u <- matrix(rnorm(2 * n), n) %*% chol(matrix(c(1, 0.1, 0.1, 0.16), 2))
panel <- expand.grid(wave = 0:4, person = 1:n)
i <- panel$person
panel <- within(panel, {
  age <- round(wave + runif(5 * n, -0.4, 0.4), 2)
  score <- round(ifelse(second[i], 13 - age, 10 + age) + u[i, 1] + u[i, 2] * age + rnorm(5 * n), 2)
  count <- rpois(5 * n, exp(ifelse(second[i], 2 - 0.3 * age, 0.2 * age)))
  yes <- rbinom(5 * n, 1, plogis(ifelse(second[i], 2 - 1.2 * age, -2 + age)))
})
panel$x <- x[i]
panel <- panel[runif(5 * n) > 0.2 & !(i <= 5 & panel$wave > 0), ]
write.csv(panel, "tests/growth/panel.csv", row.names = FALSE, quote = FALSE)

one_class <- function(...) {
  control <- lmeControl(tolerance = 1e-12, msTol = 1e-14, niterEM = 500, returnObject = TRUE)
  fit <- lme(..., data = panel, method = "ML", control = control)
  list(loglik = c(logLik(fit)), coef = unname(fixef(fit)), curves = unname(as.matrix(coef(fit))))
}

# `long` has the columns person, slot, time and y. `means` has a row for each class.
mixture <- function(long, means, effects, residual, equal = TRUE, by_wave = FALSE, covariate = FALSE) {
  spread <- function(v) tapply(v, list(long$person, long$slot), identity)
  y <- spread(long$y)
  m <- ncol(y)
  times <- replace(spread(long$time), is.na(y), 0)
  wide <- setNames(data.frame(y, times), paste0(rep(c("y", "t"), each = m), 1:m))
  if (covariate) wide$x <- c(tapply(long$x, long$person, mean))
  data <- mxData(wide, "raw")
  p <- ncol(means)
  k <- nrow(means)
  classes <- lapply(1:k, function(g) {
    own <- if (equal) "" else g
    mxModel(paste0("class", g), data,
      mxMatrix("Full", m, p, labels = paste0("data.t", 1:m), name = "t"),
      mxMatrix("Full", m, p, values = rep(1:p - 1, each = m), name = "power"),
      mxMatrix("Full", 1, p, TRUE, means[g, ], paste0("b", g, 1:p), name = "b"),
      mxMatrix("Symm", 2, 2, effects != 0, effects, paste0(c("ii", "is", "ss"), own), name = "G"),
      mxMatrix("Diag", m, m, TRUE, residual, paste0("e", own, if (by_wave) 1:m), name = "R"),
      mxAlgebra(t^power, "X"),
      mxAlgebra(X[, 1:2] %&% G + R, "V"), mxAlgebra(b %*% t(X), "M"),
      mxExpectationNormal("V", "M", paste0("y", 1:m)), mxFitFunctionML(vector = TRUE))
  })
  fit <- mxModel("mixture", classes, data,
    mxMatrix("Full", 1, k, 1:k > 1, 0, paste0("logit", 1:k), name = "a"),
    mxMatrix("Full", 1, k, 1:k > 1 & covariate, 0, paste0("x", 1:k), name = "c"),
    mxMatrix("Full", 1, 1, labels = if (covariate) "data.x" else NA, name = "x"),
    mxAlgebra(a + x %x% c, "logits"),
    mxExpectationMixture(paste0("class", 1:k), "logits", scale = "softmax"), mxFitFunctionML())
  for (again in 1:3) fit <- mxRun(fit, silent = TRUE, suppressWarnings = TRUE)
  list(loglik = -fit$output$minimum / 2, n_parameters = length(coef(fit)),
       estimates = as.list(coef(fit)), errors = as.list(fit$output$standardErrors[, 1]))
}

# Without random effects, the likelihood is a line of R.
classes <- function(y, log_density, start) {
  minus <- function(b) {
    each <- sapply(list(b[1:2], b[3:4]), \(v) rowsum(log_density(y, v[1] + v[2] * panel$age), panel$person))
    -sum(log(exp(each) %*% plogis(c(-b[5], b[5]))))
  }
  fit <- optim(start, minus, method = "BFGS", hessian = TRUE, control = list(reltol = 1e-15, ndeps = rep(1e-5, 5)))
  list(loglik = -fit$value, coef = fit$par[1:4], errors = sqrt(diag(solve(fit$hessian)))[1:4])
}

by_age <- with(panel, data.frame(person, slot = wave, time = age, y = score, x))
by_wave <- transform(by_age, time = slot)
lines <- rbind(c(10, 1), c(13, -1))
G <- matrix(c(1, 0.1, 0.1, 0.16), 2)
expected <- list(
  nlme = list(
    slope = one_class(score ~ age, random = ~ age | person),
    intercept = one_class(score ~ age + I(age^2), random = ~ 1 | person),
    by_wave = one_class(score ~ wave, random = ~ wave | person, weights = varIdent(form = ~ 1 | wave))
  ),
  OpenMx = list(
    slope = mixture(by_age, lines, G, 1),
    intercept = mixture(by_age, cbind(lines, 0), G * c(1, 0, 0, 0), 1),
    none = mixture(by_age, lines, 0 * G, 2),
    unequal = mixture(by_age, lines, G, 1, equal = FALSE),
    by_wave = mixture(by_wave, lines, G, 1, by_wave = TRUE),
    covariate = mixture(by_age, lines, G, 1, covariate = TRUE)
  ),
  optim = list(
    poisson = classes(panel$count, \(y, eta) dpois(y, exp(eta), log = TRUE), c(0, 0.2, 2, -0.3, -0.5)),
    binomial = classes(panel$yes, \(y, eta) dbinom(y, 1, plogis(eta), log = TRUE), c(-2, 1, 2, -1.2, -0.5))
  )
)
writeLines(jsonlite::toJSON(expected, auto_unbox = TRUE, digits = 13), "tests/growth/expected.json")
