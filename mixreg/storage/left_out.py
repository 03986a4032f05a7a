"""What stands in a loaded model where its file left out the training rows."""

from typing import Any, NoReturn

import pandas as pd

from mixreg.errors import InputError


class RowsLeftOutError(InputError, AttributeError):
    """The training rows were asked of a model that was saved without them."""


class LeftOut:
    """The size and column names of a table that is not there. Any other use is an error."""

    def __init__(self, name: str, shape: tuple[int, ...], columns: pd.Index | None = None) -> None:
        self.attribute, self.shape = name, shape
        if columns is not None:
            self.columns = columns

    def __len__(self) -> int:
        return self.shape[0]

    def __repr__(self) -> str:
        return f"<{self.attribute} was left out of the model file; rows=True saves it>"

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise RowsLeftOutError(
            f"This needs the training rows ({vars(self).get('attribute')}), and the model was "
            "saved without them. Fit it again; save(rows=True) or --save-rows then keeps them."
        )

    __getattr__ = __getitem__ = __iter__ = __array__ = __array_function__ = _refuse
    __eq__ = __ne__ = __lt__ = __le__ = __gt__ = __ge__ = _refuse
    __add__ = __sub__ = __mul__ = __truediv__ = __matmul__ = __pow__ = __neg__ = _refuse
    __radd__ = __rsub__ = __rmul__ = __rtruediv__ = _refuse
