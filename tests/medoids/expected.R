# Writes expected.json. Run it in this folder: Rscript expected.R
library(cluster)

set.seed(1)
likert <- matrix(sample.int(5, 1000, TRUE), 200)
gaps <- likert
gaps[cbind(seq(1, 200, 3), rep_len(1:5, 67))] <- NA
tables <- list(likert = likert, gaps = gaps, arrests = as.matrix(USArrests), iris = iris[, 1:4])

listed <- function(x) paste0("[", paste(x, collapse = ","), "]")
entry <- function(method, table, settings, medoids, fit) sprintf(
    '{"method": "%s", "table": "%s", "settings": {%s}, "medoids": %s, "mean": %.17g, "clusters": %s}',
    method, table, settings, listed(medoids), tail(fit$objective, 1), listed(fit$clustering)
)
found <- c()
for (name in names(tables)) for (metric in c("euclidean", "manhattan")) for (k in c(1, 6)) {
    x <- tables[[name]]
    settings <- sprintf('"n_clusters": %d, "metric": "%s"', k, metric)
    fit <- pam(x, k, metric = metric)
    found <- c(found, entry("PAM", name, settings, fit$id.med, fit))
    fit <- clara(x, k, metric, correct.d = TRUE)
    found <- c(found, entry("CLARA", name, settings, fit$i.med, fit))
    set.seed(42)
    fit <- clara(x, k, metric, rngR = TRUE, pamLike = TRUE, correct.d = TRUE)
    more <- paste0(settings, ', "r_rng": true, "pam_like": true, "random_state": 42')
    found <- c(found, entry("CLARA", name, more, fit$i.med, fit))
}
fit <- pam(daisy(MASS::crabs[-3], "gower"), 4)
found <- c(found, entry("PAM", "crabs", '"n_clusters": 4, "metric": "gower"', fit$id.med, fit))
writeLines(c("[", paste(found, collapse = ",\n"), "]"), "expected.json")
