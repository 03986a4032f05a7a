"""Writes a model file for each registered method that has none from this release.

Run ``python tests/storage/make_fixtures.py`` before a release, and commit what it adds. Files of a
published release are never written again: ``--replace`` is for one that is still being prepared.
"""

import json
import sys
from pathlib import Path

import numpy as np

import mixreg
from mixreg.kit.trials import trial_for
from mixreg.storage.model_file import save

FIXTURES = Path(__file__).with_name("fixtures")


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


def main():
    folder = FIXTURES / mixreg.__version__
    folder.mkdir(parents=True, exist_ok=True)
    for method in mixreg.registry.methods:
        path = folder / f"{method.name}.mixreg"
        built_in = mixreg.registry.methods.provider(method.name) == "mixreg"
        if not built_in or (path.exists() and "--replace" not in sys.argv):
            continue
        trial = trial_for(method)
        fit = trial.fitted()
        save(fit, path)
        save(fit, path.with_suffix(".rows.mixreg"), rows=True)
        new = trial.X.iloc[::10]
        expected = {"rows": new.to_dict("list"), "answers": answers(fit, new)}
        path.with_suffix(".json").write_text(json.dumps(expected) + "\n")
        print("wrote", path.name)


if __name__ == "__main__":
    main()
