"""An optimizer whose step costs the same at any vocabulary size."""

from tfwv.optimizers.row_adagrad import RowAdagrad
from tfwv.private import require_tensorflow_backend

__all__ = ["RowAdagrad"]

require_tensorflow_backend()
