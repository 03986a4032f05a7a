# Writes expected.json. Run it in this folder.
library(cluster)
x <- scale(USArrests)
cut <- function(x, k) cutree(hclust(dist(x), "ward.D2"), k)
clusters <- cut(x, 4)
within <- function(groups) sum(resid(lm(x ~ factor(groups)))^2)

set.seed(7)
gap <- clusGap(x, function(x, k) list(cluster = cut(x, k)), 5, B = 8, verbose = FALSE)$Tab
set.seed(7)
gap_kmeans <- clusGap(x, kmeans, 5, B = 8, verbose = FALSE)$Tab

set.seed(7)
jaccard <- replicate(12, {
    rows <- sort(unique(sample(50, replace = TRUE)))
    again <- split(rows, cut(scale(USArrests[rows, ]), 4))
    sapply(split(rows, clusters[rows]), function(old)
        max(sapply(again, function(new) length(intersect(old, new)) / length(union(old, new)))))
})

species <- cutree(hclust(dist(iris[1:4]), "average"), 3)
jsonlite::write_json(digits = NA, auto_unbox = TRUE, path = "expected.json", list(
    silhouette = silhouette(clusters, dist(x))[, "sil_width"],
    manhattan = silhouette(clusters, dist(x, "manhattan"))[, "sil_width"],
    within = sapply(2:4, function(k) within(cut(x, k))),
    calinski_harabasz = (49 * 4 - within(clusters)) / 3 / (within(clusters) / 46),
    gap = gap, gap_k = maxSE(gap[, "gap"], gap[, "SE.sim"]), gap_kmeans = gap_kmeans,
    jaccard = rowMeans(jaccard),
    means = sapply(split(USArrests, clusters), colMeans),
    spreads = sapply(split(USArrests, clusters), function(part) sapply(part, sd)),
    separation = sapply(USArrests, function(v) summary(lm(v ~ factor(clusters)))$r.squared),
    adjusted_rand = mclust::adjustedRandIndex(species, iris$Species),
    errors = length(mclust::classError(species, iris$Species)$misclassified)))
