"""Layers from the vectors of a window to one hidden vector for each center."""
