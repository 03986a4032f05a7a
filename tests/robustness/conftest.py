import numpy as np
import pytest

import mixreg

SETTINGS = {
    "LatentClass": {"n_classes": 2, "n_init": 5},
    "LatentProfile": {"n_classes": 3, "n_init": 5},
    "LatentTransition": {"n_classes": 2, "waves": 3, "n_init": 5},
    "MclustDA": {"models": "EII"},
    "MclustSSC": {"models": "EII"},
    "Mixture": {"n_components": 3, "n_init": 5},
}


class Trial:
    """A method, with a table of whole numbers that suits it."""

    def __init__(self, method):
        self.name, self.is_classifier = method.name, method.kind == "classifier"

    def table(self, n=90):
        noise = 8 * np.random.default_rng(n).normal(size=(n, 3))
        values = (noise + 60 * np.eye(3)[np.arange(n) % 3]).round()
        of_answers = self.name in ("LatentClass", "LatentTransition")
        return (values > 20).astype(float) if of_answers else values

    def estimator(self):
        return getattr(mixreg, self.name)(**SETTINGS.get(self.name, {}))

    def result(self, table):
        labels = [np.arange(len(table)) % 3] * self.is_classifier
        return self.estimator().fit(table, *labels).row_results()


@pytest.fixture(params=list(mixreg.registry.methods), ids=lambda method: method.name)
def trial(request):
    return Trial(request.param)
