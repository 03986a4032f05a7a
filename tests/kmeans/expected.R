# Writes expected.json beside this script: Rscript tests/kmeans/expected.R
# Doubles are in hexadecimal, so that the tests can demand every bit.
set.seed(1)
likert <- matrix(as.numeric(sample.int(5, 1000, TRUE)), 200)
set.seed(1)
noise <- matrix(rnorm(12000), 2000)
tables <- list(
    iris = as.matrix(iris[, 1:4]), likert = likert, pairs = likert[, 1:2], noise = noise[1:300, ],
    line = matrix(noise)
)

run <- function(table, algorithm, k, n_init = 1, seed = 1, max_iter = 10, init = NULL) {
    set.seed(seed)
    centers <- if (is.null(init)) k else init
    fit <- suppressWarnings(kmeans(tables[[table]], centers, max_iter, n_init, algorithm))
    exact <- function(x) I(sprintf("%a", x))
    list(
        table = table,
        options = list(
            n_clusters = k, algorithm = algorithm, n_init = n_init, max_iter = max_iter, init = init
        ),
        seed = seed, fault = if (is.null(fit$ifault)) 0 else fit$ifault, iter = fit$iter,
        labels = paste(letters[fit$cluster], collapse = ""), centers = exact(t(fit$centers)),
        withinss = exact(fit$withinss), inertia = exact(fit$tot.withinss), totss = fit$totss,
        next_uniform = exact(runif(1))
    )
}

runs <- list()
for (algorithm in c("Hartigan-Wong", "Lloyd", "MacQueen")) {
    runs <- c(runs, list(
        run("iris", algorithm, 1), run("iris", algorithm, 2), run("iris", algorithm, 3, seed = 3),
        run("iris", algorithm, 3, n_init = 10), run("iris", algorithm, 25, max_iter = 50),
        run("likert", algorithm, 6, n_init = 10), run("pairs", algorithm, 12),
        run("noise", algorithm, 8, max_iter = 2), run("noise", algorithm, 8, 3, max_iter = 100),
        run("iris", algorithm, 4, init = unname(tables$iris[1:4, ]))
    ))
}
far <- unname(rbind(tables$iris[c(1, 51), ], 100))
runs <- c(runs, list(
    run("iris", "Lloyd", 3, init = far), run("iris", "MacQueen", 3, init = far),
    run("line", "Hartigan-Wong", 12, seed = 3)
))

script <- sub("--file=", "", grep("--file=", commandArgs(), value = TRUE))
lines <- vapply(runs, jsonlite::toJSON, "", auto_unbox = TRUE, digits = I(17), null = "null")
writeLines(c("[", paste(lines, collapse = ",\n"), "]"), file.path(dirname(script), "expected.json"))
