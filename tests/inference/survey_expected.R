# Writes survey_expected.json. Run from this folder with the packages survey and jsonlite.
suppressMessages(library(survey))
set.seed(1)
n <- 120
data <- data.frame(stratum = rep(1:4, c(20, 30, 30, 40)), psu = rep(1:12, each = 10) %% 5)
effect <- rep(rnorm(12), each = 10)
data$weight <- round(runif(n, 1, 9) * data$stratum)
data$weight[21:30] <- 0 # A unit outside the population of interest.
data$score <- round(effect + rnorm(n), 3)
data$visits <- rpois(n, exp(1 + effect / 2))
data$answer <- as.integer(effect + rlogis(n) > 0)
data$other <- as.integer(rlogis(n) > effect)

results <- function(ids, strata) {
    design <- svydesign(ids, strata = strata, weights = ~weight, data = data, nest = TRUE)
    means <- svymean(~ score + visits + answer + other, design)
    df <- degf(subset(design, weight > 0))
    list(
        means = coef(means), covariance = vcov(means), df = df,
        lower = confint(means, df = df)[1, 1]
    )
}
jsonlite::write_json(
    list(
        data = data, both = results(~psu, ~stratum), psu = results(~psu, NULL),
        strata = results(~1, ~stratum)
    ),
    "survey_expected.json",
    digits = NA, dataframe = "columns", auto_unbox = TRUE
)
