"""One way to open a source, one to read a table, and one to publish a result."""
