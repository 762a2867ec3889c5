"""The Keras layers. Users import them from `tfwv.layers`."""
