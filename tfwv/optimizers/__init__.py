"""An optimizer whose step costs the same at any vocabulary size."""

from tfwv.optimizers.row_adagrad import RowAdagrad

__all__ = ["RowAdagrad"]
