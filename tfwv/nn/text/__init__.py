"""Layers that read raw strings."""
