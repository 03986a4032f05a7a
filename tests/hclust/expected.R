# Writes expected.json. Run it in this folder: Rscript expected.R
library(cluster)

set.seed(1)
likert <- matrix(sample.int(5, 1000, TRUE), 200)
set.seed(1)
large <- matrix(sample.int(5, 6000, TRUE), 1200)
gaps <- as.matrix(USArrests)
gaps[cbind(seq(1, 50, 3), rep_len(1:4, 17))] <- NA
tables <- list(likert = likert, survey = scale(likert), iris = scale(iris[, 1:4]), gaps = gaps)

# Seventeen digits give back every bit of a double.
exact <- function(x) sprintf("%.17g", x)
described <- function(tree, d) list(
    merge = tree$merge, height = exact(tree$height), order = tree$order,
    cuts = unname(cutree(tree, c(2, 5, 9))), correlation = exact(cor(d, cophenetic(tree)))
)
linkages <- c("single", "complete", "average", "mcquitty", "ward.D", "ward.D2", "centroid", "median")
trees <- lapply(tables, function(x) c(
    sapply(linkages, function(name) described(hclust(dist(x), name), dist(x)), simplify = FALSE),
    list(diana = described(as.hclust(diana(x)), dist(x)))
))

few <- rbind(c(0, 1.5, -2, 7), c(0, 0, 3.25, 7), c(NA, 2, 0.1, 7), c(4, -1, NA, 7), c(1, 0, 0, 7))
metrics <- c("euclidean", "maximum", "manhattan", "canberra", "binary", "minkowski")
distances <- sapply(metrics, function(name) exact(dist(few, name, p = 3)), simplify = FALSE)
distances$sqeuclidean <- exact(dist(few)^2)
distances$correlation <- exact(as.dist(1 - cor(t(few), use = "pairwise.complete.obs")))
mixed <- data.frame(
    age = c(20, 35, NA, 61, 44), town = factor(c("b", "a", "a", NA, "c")),
    grade = ordered(c("low", "top", "mid", "low", "top"), c("low", "mid", "high", "top")),
    smokes = c(TRUE, FALSE, FALSE, TRUE, FALSE), wave = 1
)

jsonlite::write_json(list(
    trees = trees, distances = distances, gower = exact(suppressWarnings(daisy(mixed))),
    large = sapply(c("single", "ward.D2"), function(name) hclust(dist(large), name)$merge,
                   simplify = FALSE),
    squared = sapply(c("centroid", "median"), function(name)
        exact(sqrt(hclust(dist(USArrests)^2, name)$height)), simplify = FALSE),
    flexible = exact(sort(agnes(USArrests, method = "flexible", par.method = 0.625)$height)),
    cophenetic = exact(cophenetic(hclust(dist(USArrests[1:12, ]), "centroid")))
), "expected.json")
