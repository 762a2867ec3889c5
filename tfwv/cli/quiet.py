from tfwv.startup import import_tensorflow

__all__ = ["import_tensorflow"]
