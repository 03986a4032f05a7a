# Writes expected.json. Usage, from the repository's root: Rscript tests/regression/expected.R
suppressMessages(library(flexmix))
for (name in c("NPreg", "betablocker", "patent")) data(list = name)
tight <- list(tolerance = 1e-14, minprior = 0, iter.max = 1e4)
start <- cbind(NPreg$class == 1, NPreg$class == 2) + 0

# Coefficients and errors are terms within classes, with the classes in the order of an intercept.
refitted <- function(fit) {
  found <- refit(fit)
  tables <- lapply(found@components[[1]], \(each) each[order(rownames(each), method = "radix"), ])
  tables <- tables[order(sapply(tables, \(each) each[1, 1]))]
  list(coef = sapply(tables, \(each) each[, 1]), se = sapply(tables, \(each) each[, 2]))
}
single <- function(fit) list(loglik = c(logLik(fit)), coef = coef(fit), se = sqrt(diag(vcov(fit))))
exact <- glm.control(1e-14, 200)

set.seed(1)
zeros <- transform(NPreg, yp = yp * (id1 %in% levels(id1)[c(TRUE, TRUE, FALSE)]))
inflated <- flexmix(yp ~ x, zeros, k = 2, model = FLXMRziglm(family = "poisson"), control = tight)
spread <- MASS::glm.nb(Patents ~ lgRD, patent, control = glm.control(1e-12, 200))
# flexmix has no negative binomial driver, so this maximum is optim's.
two <- optim(c(2, -0.2, -3, 1, 0.1, -3, 0), \(p) with(NPreg, -sum(log(
  plogis(p[7]) * dnbinom(yp * class, mu = exp(p[1] + p[2] * x), size = exp(-p[3])) +
  plogis(-p[7]) * dnbinom(yp * class, mu = exp(p[4] + p[5] * x), size = exp(-p[6]))
))), method = "BFGS", control = list(reltol = 1e-15, maxit = 1e4, ndeps = rep(1e-5, 7)))
small <- cbind(start * (1:200 > 8), 1:200 <= 8)
dropped <- flexmix(yn ~ x + I(x^2), NPreg, cluster = small)
steps <- lapply(1:3, \(n) flexmix(yn ~ x + I(x^2), NPreg, cluster = start, control = list(iter.max = n)))

results <- list(
  normal = refitted(flexmix(yn ~ x + I(x^2), NPreg, cluster = start, control = tight)),
  people = refitted(flexmix(yn ~ x + I(x^2) | id2, NPreg, cluster = start, control = tight)),
  poisson = refitted(flexmix(
    yp ~ x, NPreg, cluster = start, model = FLXMRglm(family = "poisson"), control = tight)),
  shared = refitted(stepFlexmix(
    cbind(Deaths, Total - Deaths) ~ 1 | Center, betablocker, k = 3, verbose = FALSE,
    model = FLXMRglmfix(family = "binomial", fixed = ~Treatment), control = tight)),
  offset = single(glm(Deaths ~ Treatment + offset(log(Total)), poisson, betablocker, control = exact)),
  logistic = single(glm(yb ~ x * factor(class), binomial, NPreg, control = exact)),
  inflated = list(loglik = inflated@logLik, df = inflated@df, zeros = prior(inflated)[1]),
  spread = c(single(spread), dispersion = 1 / spread$theta),
  two = list(loglik = -two$value),
  dropped = list(loglik = dropped@logLik, k = dropped@k, iter = dropped@iter),
  steps = list(loglik = sapply(steps, \(fit) fit@logLik))
)
entries <- function(values, text) paste0('{', toString(paste0('"', names(values), '": ', text)), '}')
numbers <- function(x) paste0("[", toString(sprintf("%.15g", x)), "]")
text <- entries(results, sapply(results, \(each) entries(each, sapply(each, numbers))))
writeLines(text, "tests/regression/expected.json")
