"""What makes an estimator's ``transform`` work with scikit-learn's ``set_output``."""

from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import OneToOneFeatureMixin

if TYPE_CHECKING:

    class TransformerMixin:
        def fit_transform(self, X: Any, y: Any = None, **arguments: Any) -> Any: ...
        def set_output(self, *, transform: str | None = None) -> Self: ...
else:
    from sklearn.base import TransformerMixin


class Transformer(TransformerMixin):
    """A mixin, first among the bases, for a class that writes ``transform`` and `output_names`."""

    def output_names(self) -> list[str]:
        """The names of the columns that ``transform`` gives."""
        raise NotImplementedError

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> NDArray[Any]:
        """`output_names`, once any ``input_features`` are found to be the fitted columns."""
        OneToOneFeatureMixin.get_feature_names_out(self, input_features)
        return np.array(self.output_names(), object)
