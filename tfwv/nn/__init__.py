"""The Keras layers. Users import them from `tfwv.layers`."""

from tfwv.private import require_tensorflow_backend

require_tensorflow_backend()
