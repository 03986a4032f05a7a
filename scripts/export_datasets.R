# Writes mixreg/datasets/files from the R packages that ship the data.
# Usage: Rscript scripts/export_datasets.R [NAME ...], with those packages installed.

from <- function(package, name) {
  found <- new.env()
  data(list = name, package = package, envir = found)
  found[[name]]
}

sources <- list(
  acidity = \() data.frame(acidity = from("mclust", "acidity")),
  agriculture = \() from("cluster", "agriculture"),
  banknote = \() from("mclust", "banknote"),
  betablocker = \() from("flexmix", "betablocker"),
  carcinoma = \() from("poLCA", "carcinoma"),
  cheating = \() from("poLCA", "cheating"),
  ChickWeight = \() as.data.frame(from("datasets", "ChickWeight")),
  CO2data = \() from("mixtools", "CO2data"),
  crabs = \() from("MASS", "crabs"),
  diabetes = \() from("mclust", "diabetes"),
  diabetes5 = \() from("rrcov", "diabetes"),
  election = \() from("poLCA", "election"),
  faithful = \() from("datasets", "faithful"),
  gss82 = \() from("poLCA", "gss82"),
  hemophilia = \() from("rrcov", "hemophilia"),
  iris = \() from("datasets", "iris"),
  mayonnaise = \() with(from("pls", "mayonnaise"), data.frame(
    oil.type, sample = rep(1:54, each = 3), train,
    setNames(as.data.frame(unclass(NIR)), paste0("NIR", seq(1100, 2500, by = 4)))
  )),
  NPreg = \() from("flexmix", "NPreg"),
  octane = \() from("rrcov", "octane"),
  patent = \() from("flexmix", "patent"),
  planets = \() from("HSAUR3", "planets"),
  pottery = \() from("HSAUR3", "pottery"),
  thyroid = \() from("mclust", "thyroid"),
  USairpollution = \() from("HSAUR3", "USairpollution"),
  USArrests = \() from("datasets", "USArrests"),
  values = \() from("poLCA", "values"),
  wdbc = \() from("mclust", "wdbc"),
  wine = \() from("gclus", "wine")
)

exact_text <- function(x) {
  if (!is.double(x)) return(x)
  short <- sprintf("%.15g", x)
  ifelse(is.na(x), NA, ifelse(suppressWarnings(as.numeric(short)) == x, short, sprintf("%.17g", x)))
}

wanted <- commandArgs(trailingOnly = TRUE)
for (name in if (length(wanted)) wanted else names(sources)) {
  table <- sources[[name]]()
  text <- which(!vapply(table, \(x) is.numeric(x) || is.logical(x), NA))
  named_rows <- anyNA(suppressWarnings(as.numeric(rownames(table))))
  table[] <- lapply(table, exact_text)
  path <- file.path("mixreg", "datasets", "files", paste0(name, ".csv"))
  write.csv(table, path, quote = text, row.names = named_rows, na = "")
}
