"""The errors that the command line shows without a traceback."""


class InputError(ValueError):
    """A file, setting or word from the user that cannot be used. The message names the cause.

    >>> import tfwv
    >>> tfwv.Vocabulary.from_words(["cat", "cat"]).index
    Traceback (most recent call last):
    tfwv.errors.InputError: A vocabulary's words must be distinct. Received twice: 'cat'
    """


class Interrupted(KeyboardInterrupt):
    """Training stopped for a signal, after saving a checkpoint."""

    def __init__(self, number: int) -> None:
        super().__init__("Stopped, with a checkpoint saved. Run the same command with --resume to go on.")
        self.exit_status = 128 + number
