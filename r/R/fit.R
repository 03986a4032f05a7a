Mclust <- function(data, G = NULL, modelNames = NULL, prior = NULL, ..., verbose = TRUE) {
  if (is.list(prior)) {
    if (!identical(prior, list(functionName = "defaultPrior"))) {
      stop("mixreg has the default prior only: prior = priorControl().", call. = FALSE)
    }
    prior <- TRUE
  }
  model <- invoke("fit", "Mclust", as_table(data), inherits(data, "dist"),
                  n_components = G, models = modelNames, prior = !is.null(prior) && prior, ...)
  # The table of BIC shows which cells failed.
  notes <- if (verbose) grep("failures_", model$summary()$notes, value = TRUE, invert = TRUE)
  for (note in notes) message("mixreg: ", note)
  result <- as_r(model)
  result$call <- match.call()
  result
}

# The leading dots keep R from taking a setting for one of these two.
fit <- function(.method, .data, ...) {
  as_fit(invoke("fit", .method, as_table(.data), inherits(.data, "dist"), ...))
}

# A fit holds its model file, which outlives the session.
as_fit <- function(model) {
  with_file(".mixreg", function(path) {
    invoke("save", model, path)
    assign("file", readBin(path, "raw", file.size(path)), model)
  })
  class(model) <- c("mixreg_fit", "mixreg_object")
  model
}

as_r <- function(fit, class = NULL) {
  result <- invoke("to_r", fit, class)
  # The object's methods are in the package that it imitates.
  for (package in invoke("packages", fit)) requireNamespace(package, quietly = TRUE)
  result
}

predict.mixreg_fit <- function(object, newdata, ...) {
  invoke("predict", object, as_table(newdata), ...)
}

`$.mixreg_object` <- function(x, name) {
  member <- invoke("member", x, name)
  if (!inherits(member, "mixreg_object") || !invoke("is_method", member)) return(member)
  function(...) {
    result <- invoke("call", member, ...)
    # A method that changes the fit, such as name_classes, returns it.
    is_self <- inherits(result, "mixreg_object") &&
      reticulate::py_id(live(result)) == reticulate::py_id(live(x))
    if (is_self) invisible(as_fit(x)) else result
  }
}

`[[.mixreg_object` <- function(x, i) `$.mixreg_object`(x, i)

names.mixreg_object <- function(x) invoke("members", x)

.DollarNames.mixreg_object <- function(x, pattern = "") grep(pattern, names(x), value = TRUE)

summary.mixreg_object <- function(object, ...) object$summary(...)

print.mixreg_object <- function(x, ...) {
  writeLines(invoke("text", x))
  invisible(x)
}

plot.mixreg_object <- function(x, ...) {
  picture <- with_file(".png", function(path) {
    invoke("draw", x, path, ...)
    png::readPNG(path)
  })
  grid::grid.newpage()
  grid::grid.raster(picture)
  invisible(x)
}
