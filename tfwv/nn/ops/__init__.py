"""Private operations that keep the layers quick and safe under XLA."""
