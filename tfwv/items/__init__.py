"""Vectors of products, songs and the like: recommending, and scoring that on a log. Needs no TensorFlow."""
