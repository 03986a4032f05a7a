# mixreg::Mclust beside mclust's.
same <- function(ours, theirs) stopifnot(all.equal(ours, theirs, tolerance = 1e-8))
fails <- function(code, words) stopifnot(grepl(words, tryCatch(code, error = conditionMessage)))
x <- iris[1:4]

# mclust's methods work before it is attached.
fit <- mixreg::Mclust(x, r_compat = TRUE)
shown <- capture.output(summary(fit, parameters = TRUE))
predicted <- predict(fit, x[1:5, ] + 0.1)
for (what in c("BIC", "classification", "uncertainty", "density")) plot(fit, what)

library(mclust)
own <- Mclust(x)
stopifnot(identical(class(fit), class(own)), identical(names(fit), names(own)))
same(shown, capture.output(summary(own, parameters = TRUE)))
same(predicted, predict(own, x[1:5, ] + 0.1))
same(MclustDR(fit)$evalues, MclustDR(own)$evalues)
same(Mclust(x, G = 3, x = fit$BIC)$bic, Mclust(x, G = 3)$bic)
same(update(fit, G = 3)$bic, Mclust(x, G = 3)$bic)

# mclust's arguments, one column, and row names.
fit <- mixreg::Mclust(USArrests, 2:3, c("EEE", "VVI"), priorControl(), r_compat = TRUE)
same(fit$classification, Mclust(USArrests, 2:3, c("EEE", "VVI"), priorControl())$classification)
same(names(fit$classification), rownames(USArrests))
same(mixreg::Mclust(faithful$waiting, r_compat = TRUE)$bic, Mclust(faithful$waiting)$bic)

# Above 2,000 rows the start is random. Both leave R's stream at the same place.
long <- matrix(rnorm(5000), ncol = 2) + rep(c(0, 2), 1250)
from <- function(mclust, ...) {
  set.seed(42)
  runif(3)
  c(mclust(long, 2:3, "VVV", ...)$BIC, runif(1))
}
same(from(mixreg::Mclust, r_compat = TRUE), from(Mclust))

# What departs from mclust is said, and what cannot be done is refused.
said <- capture.output(fit <- mixreg::Mclust(cbind(x, one = 1), 2), type = "message")
stopifnot(any(grepl("one", said)))
fails(mixreg::Mclust(iris), "Species")
fails(mixreg::Mclust(x, control = emControl()), "no setting 'control'.*tol")
fails(mixreg::Mclust(x, prior = priorControl(shrinkage = 0)), "default prior")
fails(mixreg::Mclust(dist(x)), "dist object")
