# Writes the R files that test_typed_files.py reads. Run it in this folder.
frame <- data.frame(
    size = c(1.5, NA, 0.125), count = c(1L, NA, 3L), town = c("Köln", NA, "東京"),
    grade = factor(c("low", "high", "low"), c("low", "high")),
    day = as.Date(c("2024-01-31", NA, "2024-02-02")), flag = c(TRUE, NA, FALSE),
    row.names = c("a", "b", "c"))
numbers <- matrix(1:6 / 2, 3, dimnames = list(c("a", "b", "c"), c("x", "y")))
saveRDS(frame, "frame.rds")
saveRDS(data.frame(x = c(2, 4, 8)), "plain.rds", compress = "bzip2")
title <- "not a table"
save(frame, numbers, title, file = "two.RData", compress = "xz")
write.table(numbers, "write_table.txt")
saveRDS(dist(c(a = 0, b = 1, c = 5)), "dist.rds")
survey <- data.frame(id = 1:4)
survey$score <- structure(c(1, 9, -95, 4), na_values = 9, na_range = c(-99, -90),
    class = c("haven_labelled_spss", "haven_labelled", "vctrs_vctr", "double"))
labelled <- function(codes, labels) structure(codes, labels = labels,
    class = c("haven_labelled", "vctrs_vctr", typeof(codes)))
survey$region <- labelled(c(3, 1, NA, 3), c(England = 1, Wales = 3, Refused = NA))
survey$trust <- labelled(c(1L, 2L, 5L, NA), c(none = 1L, complete = 5L))
survey$sex <- labelled(c("f", "m", "", "f"), c(Female = "f", Male = "m"))
survey$vote <- structure(c(1, 2, 9, 1), labels = c(Yes = 1, No = 2, Unsure = 9), na_values = 9,
    class = class(survey$score))
class(survey) <- c("tbl_df", "tbl", "data.frame")
saveRDS(survey, "haven.rds")
saveRDS(survey$region, "haven_column.rds")
pair <- function() data.frame(a = c(1, 2, 6), b = c(0.5, 0.25, 4))
table <- pair(); double <- function(x) 2 * x; model <- list(call = y ~ x, scope = emptyenv())
save(table, double, model, file = "workspace.RData")
columns <- pair()
columns$z <- scale(c(1, 2, 3))
columns$nir <- I(matrix(1:6, 3, dimnames = list(NULL, c("400", "402"))))
columns$text <- as.character(c(1.5, NA, 1e5))
columns$whole <- as.character(c(1L, NA, 3L))
columns$level <- addNA(factor(c("x", NA, "y")))
bits <- as.integer(c(10, 0, 0, NA, 7, 1))  # 10, bit64's NA and 2^32 + 7
columns$big <- structure(readBin(writeBin(bits, raw()), "double", 3), class = "integer64")
saveRDS(columns, "odd_columns.rds")
saveRDS(setNames(pair(), c("a", "a")), "same_names.rds")
saveRDS(ts(c(5, 7, 6), start = 1990), "series.rds")
saveRDS(ts(as.matrix(pair()), start = c(2000, 2), frequency = 4), "quarters.rds")
saveRDS(base::table(c("p", "p", "q", "r"), c("u", "v", "v", "u")), "counts.rds")
