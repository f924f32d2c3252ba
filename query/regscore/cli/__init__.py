"""The `regscore` command. Each subcommand is a module with a `command`, imported when it is run."""

import importlib
import logging
import pkgutil
import signal
import sys
from collections.abc import Iterator
from importlib.util import find_spec
from typing import Any

import click

from regscore.errors import RegscoreError
from regscore.version import VERSION

# The extra of the query layer that brings each optional library.
_EXTRAS = {
    "matplotlib": "plots",
    "obstore": "cloud",
    "scipy": "enrich",
    **dict.fromkeys(["anyio", "fastapi", "starlette", "uvicorn"], "serve"),
}


def _command_modules() -> Iterator[tuple[str, str]]:
    """Each command's name and module: ours first, so that a look-up never scans for others."""

    def packages() -> Iterator[str]:
        yield __name__
        from importlib.metadata import entry_points

        yield from (entry.value for entry in entry_points(group="regscore.commands"))

    for package in packages():
        for module in pkgutil.iter_modules(importlib.import_module(package).__path__):
            if module.name != "options":
                yield module.name.rstrip("_").replace("_", "-"), f"{package}.{module.name}"


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(name for name, _ in _command_modules())

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        for name, module in _command_modules():
            if name == cmd_name:
                command: click.Command = importlib.import_module(module).command
                command.name = name
                return command
        if not find_spec("regscore_builder") and not ctx.resilient_parsing:
            raise click.UsageError(
                f"No such command {cmd_name!r} in the query layer. The commands that make "
                "databases come with the whole of regscore: in a clone, run `pip install .`"
            )
        return None

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except RegscoreError as error:
            raise click.ClickException(str(error)) from error
        except ModuleNotFoundError as error:
            if not (extra := _EXTRAS.get(library := str(error.name).partition(".")[0])):
                raise
            remedy = f"in a clone of regscore, run `pip install './query[{extra}]'`"
            raise click.ClickException(f"this needs {library}: {remedy}") from error
        except BrokenPipeError:
            raise  # click ends quietly, as `| head` expects
        except OSError as error:
            place = f"{error.filename}: " if error.filename else ""
            raise click.ClickException(f"{place}{error.strerror or error}") from error


class _Stderr(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        prefix = "Warning: " if record.levelno >= logging.WARNING else ""
        print(prefix + record.getMessage(), file=sys.stderr, flush=True)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(VERSION, prog_name="regscore")
@click.option("-q", "--quiet", is_flag=True, help="Print no progress or summaries.")
def cli(quiet: bool) -> None:
    """Build, publish and query genome-wide scores for non-coding variants."""
    for package in ("regscore", "regscore_builder"):
        logger = logging.getLogger(package)
        logger.handlers = [_Stderr()]
        logger.setLevel(logging.WARNING if quiet else logging.INFO)


def main() -> None:
    # A scheduler's SIGTERM then unwinds as Ctrl-C does, which removes partial outputs.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    cli(prog_name="regscore")
