"""The R package beside mclust, in one R session, from a data frame to an Mclust object."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from benchmarks.bench_mixtures import groups
from benchmarks.harness import Row, wanted
from mixreg.r_objects import parse
from mixreg.r_values import r_value
from mixreg_validation import installs

PACKAGES = ("mclust", "remotes", "reticulate")
SCRIPT = """
install.packages(commandArgs(TRUE), repos = NULL, type = "source", quiet = TRUE)
suppressPackageStartupMessages(library(mclust))
x <- readRDS("x.rds")
timed <- function(mclust, repeats, ...) {
  seconds <- Inf
  for (turn in seq_len(repeats)) {
    set.seed(1)
    start <- Sys.time()
    fit <- mclust(x, ...)
    seconds <- min(seconds, as.numeric(Sys.time() - start, units = "secs"))
  }
  list(seconds = seconds, bic = fit$bic, model = paste(fit$modelName, fit$G))
}
saveRDS(list(mclust = timed(Mclust, 1), default = timed(mixreg::Mclust, 6),
             "n_init=1" = timed(mixreg::Mclust, 5, n_init = 1)), "times.rds")
"""


def rows() -> Iterator[Row]:
    works = {
        search: f"from R, all models, 10,000 x 5, {search}" for search in ("default", "n_init=1")
    }
    if not any(map(wanted, works.values())):
        return
    program = installs.fetch(PACKAGES) / "bin" / "Rscript"
    with tempfile.TemporaryDirectory() as folder:
        variables = os.environ | installs.candidates(PACKAGES)[-1].variables
        variables |= {"R_LIBS": folder, "RETICULATE_PYTHON": sys.executable}
        r_value(pd.DataFrame(groups(10_000, 5, 4)).add_prefix("x")).save(Path(folder, "x.rds"))
        Path(folder, "time.R").write_text(SCRIPT)
        words = [program, "--vanilla", "time.R", Path(__file__).parents[1] / "r"]
        subprocess.run(words, env=variables, cwd=folder, check=True)
        times = parse(Path(folder, "times.rds").read_bytes())
    theirs = times.part("mclust")
    for search, work in works.items():
        ours = times.part(search)
        gain = (ours["bic"] - theirs["bic"]).item()
        quality = f"{ours['model'].item()} (R: {theirs['model'].item()}), BIC {gain:+.2f}"
        yield Row(work, "R mclust", theirs["seconds"].item(), ours["seconds"].item(), 50, quality)
