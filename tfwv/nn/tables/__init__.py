"""Layers from ids to vectors."""
