# Writes support_expected.json. Run it in this folder: Rscript support_expected.R
library(pvclust)
library(vegan)

listed <- function(x) paste0("[", paste(sprintf("%.17g", as.matrix(x)), collapse = ","), "]")
supported <- function(x, ...) {
    set.seed(1)
    fit <- suppressWarnings(pvclust(x, nboot = 100, quiet = TRUE, ...))
    edges <- head(fit$edges, -1)[c("au", "bp", "si", "se.au", "se.bp", "v", "c", "pchi")]
    sprintf('{"counts": %s, "table": %s, "picked": %s}',
            listed(head(fit$count, -1)), listed(edges), listed(as.numeric(pvpick(fit)$edges)))
}
set.seed(1)
likert <- matrix(sample.int(5, 360, TRUE), 40)
gaps <- likert
gaps[cbind(seq(1, 40, 3), rep_len(1:9, 14))] <- NA
counts <- pmax(gaps[1:8, ] - 2, 0)
found <- c(
    gaps = supported(gaps),
    ward = supported(MASS::crabs[4:8], "ward.D2", "euclidean"),
    rare = supported(cbind(MASS::crabs[4:8], rare = 1 * (1:200 == 1))),
    bray = listed(c(vegdist(counts, "bray", na.rm = TRUE))),
    ruzicka = listed(c(vegdist(counts, "jaccard", na.rm = TRUE))),
    hellinger = listed(c(dist(decostand(counts, "hellinger", na.rm = TRUE)))),
    spearman = listed(c(as.dist(1 - cor(t(counts), method = "spearman", use = "pairwise"))))
)
writeLines(c("{", paste0('"', names(found), '": ', found, collapse = ",\n"), "}"), "support_expected.json")
