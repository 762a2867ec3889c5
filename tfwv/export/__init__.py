"""SavedModels for TensorFlow Serving."""

from tfwv.export.saved_model import export_saved_model
from tfwv.export.service import LanguageModel

__all__ = ["LanguageModel", "export_saved_model"]
