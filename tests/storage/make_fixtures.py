"""Writes the model files and run records that this release has none of yet.

Run ``python tests/storage/make_fixtures.py`` before a release, and commit what it adds. Files of a
published release are never written again: ``--replace`` is for one that is still being prepared.
"""

import json
import shutil
import sys
import tempfile
from contextlib import chdir
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import mixreg
from mixreg.cli.main import main as command_line
from mixreg.kit.trials import trial_for
from mixreg.storage.model_file import save

FIXTURES = Path(__file__).absolute().with_name("fixtures")
RUNS = {
    "compare": "compare faithful",
    "dbscan": "fit dbscan faithful --standardize",
    "density": "fit densitymclust acidity",
    "diagonal": "fit mclust thyroid -k 3 --models VVI",
    "folds": "fit mclustda iris --labels Species --model-type EDDA --folds 5",
    "hclust": "fit hclust iris -k 3 --linkage average",
    "kmeans": "fit kmeans iris -k 2-4",
    "knn": "fit knn iris --labels Species",
    "latent": "fit latentclass carcinoma -k 3",
    "lda": "fit lda iris --labels Species",
    "search": "fit mclust diabetes",
    "genie": "fit genie faithful -k 2",
    "growth": "fit growthmixture ChickWeight --outcome weight --id Chick --time Time -k 2",
    "hdbscan": "fit hdbscan faithful --standardize",
    "mixed": "fit mixture faithful -k 1-2",
    "named": "fit latentprofile faithful -k 2 --class-names Long Short",
    "pam": "fit pam USArrests -k 4 --metric manhattan --standardize",
    "regression": "fit regressionmixture NPreg --formula yn~x+I(x^2) -k 2",
}


def answers(fit, X):
    """What a model must still say after it has been opened."""
    found = {}
    for name in ("predict", "predict_proba", "score_samples"):
        if hasattr(fit, name):
            found[name] = np.asarray(getattr(fit, name)(X)).tolist()
    if hasattr(fit, "cut"):
        found["cut"] = fit.cut(k=4).tolist()
    if hasattr(fit, "labels_"):
        found["labels"] = fit.labels_.tolist()
    return found


def write_records(folder):
    for name, words in RUNS.items():
        if not (path := folder / f"{name}.run.json").exists() or "--replace" in sys.argv:
            with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
                assert command_line([*words.split(), "--out", "results"]) == 0
                shutil.copyfile("results/run.json", path)


def write_models(folder):
    for method in mixreg.registry.methods:
        if mixreg.registry.methods.provider(method.name) == "mixreg":
            trial = trial_for(method)
            write_model(folder / f"{method.name}.mixreg", trial.fitted, trial.X)
    generator = np.random.default_rng(0)
    table = pd.DataFrame({"age": generator.normal(size=200)})
    for wave in (1, 2, 3):
        second = generator.logistic(size=200) < table["age"]
        table[f"score_{wave}"] = generator.normal(3 * second)
        table[f"visits_{wave}"] = generator.poisson(1 + 3 * second)
        table[f"smokes_{wave}"] = generator.binomial(1, 0.2 + 0.5 * second)
    model = mixreg.LatentTransition(2, families="auto")
    fit = partial(model.fit, table, covariates="age", transition_covariates="age")
    write_model(folder / "LatentTransition-families.mixreg", fit, table)
    geyser = mixreg.datasets.load("faithful")
    named = mixreg.Mclust(2).fit(geyser).name_classes(["Long", "Short"])
    write_model(folder / "Mclust-named.mixreg", lambda: named, geyser)


def write_model(path, fitted, table):
    if path.exists() and "--replace" not in sys.argv:
        return
    save(fit := fitted(), path)
    save(fit, path.with_suffix(".rows.mixreg"), rows=True)
    new = table.iloc[::10]
    expected = {"rows": new.to_dict("list"), "answers": answers(fit, new)}
    path.with_suffix(".json").write_text(json.dumps(expected) + "\n")
    print("wrote", path.name)


if __name__ == "__main__":
    release = FIXTURES / mixreg.__version__
    release.mkdir(parents=True, exist_ok=True)
    write_models(release)
    write_records(release)
