"""The `tfwv` command. A subcommand is the function of its name in the module of its name."""

import io
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module
from typing import Any, NoReturn

import click

from tfwv.errors import InputError
from tfwv.startup import exit_now

# The summaries are here so that `tfwv --help` imports no subcommand.
COMMANDS = {
    "train": "Train word vectors on a corpus.",
    "similar": "List the nearest neighbors of a word.",
    "analogy": "Complete an analogy: man is to king as woman is to ...",
    "recommend": "List the items that are likely to follow a history.",
    "predict": "List the words that a language model expects next.",
    "evaluate": "Score vectors on analogy and word-pair files, or on a log.",
    "export": "Write vectors as a SavedModel or in another tool's format.",
    "plot": "Draw a map of words, or a run's loss curve.",
    "classifier": "Train a text classifier on a table, and use it.",
    "tune": "Search for the settings that score best.",
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return getattr(import_module(f"tfwv.cli.{cmd_name}"), cmd_name) if cmd_name in COMMANDS else None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "show_default": True})
@click.version_option(package_name="tfwv")
def cli() -> None:
    """Train word vectors with TensorFlow, and query, score, draw and export them."""


def main(args: Sequence[str] | None = None) -> NoReturn:
    """Run a command. A user's mistake ends in a line or two on standard error, not in a traceback."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # a word that the terminal's encoding lacks is escaped
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with warnings.catch_warnings():
            warnings.showwarning = _show_warning
            sys.exit(cli.main(args, prog_name="tfwv", standalone_mode=False) or 0)
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        sys.exit(error.exit_code)
    except click.ClickException as error:
        context = getattr(error, "ctx", None)
        hint = f"\nSee '{context.command_path} --help'." if context else ""
        _fail(" ".join(error.format_message().split()) + hint, error.exit_code)
    except (InputError, OSError, ImportError) as error:
        _fail(str(error))
    except MemoryError as error:
        _fail(f"Out of memory. {error}")
    except (click.Abort, KeyboardInterrupt):
        sys.exit(130)


def _fail(message: str, status: int = 1) -> NoReturn:
    click.echo(f"Error: {message}", err=True)
    exit_now(status)


def _show_warning(message: Warning | str, *args: Any, **kwargs: Any) -> None:
    click.echo(f"Warning: {message}", err=True)
