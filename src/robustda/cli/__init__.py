"""The `robustda` command: arguments and printing only."""

import logging
import os
import pkgutil
import signal
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module
from typing import Annotated

import typer

import robustda
from robustda.cli import commands, console, options
from robustda.errors import InputError

_FIRST = ("fit", "predict", "compare", "report")


def _show_version(wanted: bool) -> None:
    if wanted:
        console.say(f"robustda {robustda.__version__}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Robust discriminant analysis: classifiers that withstand outliers, bad cells and wrong
    labels.

    Try: robustda fit example:diabetes --label label
    """


def build_app() -> typer.Typer:
    """The application, with one command for each module in `commands`."""
    app = typer.Typer(
        callback=_root,
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    found = [module.name for module in pkgutil.iter_modules(commands.__path__)]
    for name in sorted(found, key=lambda name: (*_FIRST, name).index(name)):
        command = getattr(import_module(f"{commands.__name__}.{name}"), name)
        app.command(name)(options.expand_groups(command))
    return app


def _explain(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return "There is not enough memory for this job."
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror}."
    return str(error)


def main(args: Sequence[str] | None = None) -> None:
    """Run a command. Bad input exits 2 with one message; Ctrl-C exits 130."""
    logger, handler = logging.getLogger("robustda"), console.NoteHandler()
    logger.addHandler(handler)
    # Unwinding on SIGTERM removes half-written files.
    on_term = signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *where, **more: console.note(str(message))
            build_app()(args, prog_name="robustda")
    except (InputError, OSError, MemoryError) as error:
        console.note(f"Error: {_explain(error)}")
        _drop_unwritable_output()
        sys.exit(2)
    except KeyboardInterrupt:
        sys.exit(130)
    finally:
        signal.signal(signal.SIGTERM, on_term)
        logger.removeHandler(handler)


def _drop_unwritable_output() -> None:
    """On a full disk, Python would report the same fault again when it flushes at exit."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
