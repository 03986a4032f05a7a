# Calls to Python. Values travel in R's own serialisation, which mixreg/r_calls.py reads and writes.

# reticulate looks for the environment "r-mixreg" when this module is the first to be imported.
python <- function() {
  if (!nzchar(Sys.getenv("RETICULATE_USE_MANAGED_VENV"))) {
    # Finding no Python, reticulate would download one, which has no mixreg.
    Sys.setenv(RETICULATE_USE_MANAGED_VENV = "no")
    on.exit(Sys.unsetenv("RETICULATE_USE_MANAGED_VENV"))
  }
  tryCatch(reticulate::import("mixreg"), error = function(error) stop(
    conditionMessage(error), "\nInstall the Python package with ",
    'reticulate::virtualenv_create("r-mixreg", packages = "path/to/mixreg"), and restart R.',
    call. = FALSE
  ))
  reticulate::import("mixreg.r_calls")
}

# Calls a request of r_calls.py. It draws from R's stream of random numbers, and moves it on.
invoke <- function(.request, ...) {
  arguments <- list(...)
  keywords <- if (is.null(names(arguments))) character(length(arguments)) else names(arguments)
  module <- python()
  state <- if (.request %in% c("fit", "call")) random_state() else 1L
  reply <- module$invoke(.request, as.list(keywords), unname(lapply(arguments, pack)), state)
  if (!is.null(reply$error)) stop(reply$error, call. = FALSE)
  if (!is.null(reply$state)) {
    state <- c(globalenv()$.Random.seed[1], readBin(reply$state, "integer", 625))
    assign(".Random.seed", state, globalenv())
  }
  if (!is.null(reply$value)) return(unserialize(reply$value))
  structure(list2env(list(object = reply$object), parent = emptyenv()), class = "mixreg_object")
}

pack <- function(x) {
  if (inherits(x, "mixreg_object")) return(list("object", live(x)))
  if (inherits(x, "formula")) x <- deparse1(x)
  if (!is.null(x) && !is.atomic(x) && !is.list(x)) {
    stop("mixreg takes vectors, lists, tables and formulas, not a ", class(x)[1], ".", call. = FALSE)
  }
  if (inherits(x, "dist")) { # So many numbers are quicker as an array, which reticulate shares.
    return(list("distances", list(array(as.double(x)), as.list(as.character(attr(x, "Labels"))))))
  }
  # Version 2 writes compact sequences out.
  if (!is.data.frame(x) && !is.matrix(x)) return(list("value", serialize(x, NULL, version = 2)))
  # reticulate passes many strings much faster than Python parses them.
  rows <- if (is.matrix(x) || is.character(attr(x, "row.names"))) rownames(x)
  if (!is.null(rows)) rownames(x) <- NULL
  list("table", list(serialize(x, NULL, version = 2), as.list(rows)))
}

# After readRDS, or in a new session, a fit is opened from the model file that it holds.
live <- function(x) {
  if (reticulate::py_is_null_xptr(get("object", x))) {
    if (!inherits(x, "mixreg_fit")) stop("This result ended with its R session. Compute it again.")
    with_file(".mixreg", function(path) {
      writeBin(get("file", x), path)
      assign("object", live(invoke("load", path)), x)
    })
  }
  get("object", x)
}

random_state <- function() {
  if (is.null(globalenv()$.Random.seed)) set.seed(NULL)
  # mixreg has R's default generator only. Any other supplies a seed for it.
  if (globalenv()$.Random.seed[1] != 10403L) return(sample.int(.Machine$integer.max, 1))
  writeBin(globalenv()$.Random.seed[-1], raw())
}

as_table <- function(data) {
  if (is.factor(data)) return(data.frame(V1 = data))
  if (is.null(dim(data)) && !inherits(data, "dist")) as.matrix(data) else data
}

with_file <- function(extension, use) {
  path <- tempfile(fileext = extension)
  on.exit(unlink(path))
  use(path)
}
