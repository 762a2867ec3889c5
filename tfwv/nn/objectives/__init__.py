"""Output layers for large vocabularies."""
