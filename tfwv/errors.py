"""The error that the command line shows without a traceback."""


class InputError(ValueError):
    """A file, setting or word from the user that cannot be used. The message names the cause."""
