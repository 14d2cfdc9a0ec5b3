"""The ``onepath`` command. Each subcommand imports its machinery only when it runs."""

import errno
from typing import Any

import click

from onepath import __version__
from onepath.cli.beta import beta
from onepath.cli.demo import demo
from onepath.cli.recover import recover
from onepath.cli.reproduce import reproduce
from onepath.cli.simulate import simulate


class _Commands(click.Group):
    """Reports what is wrong with the user's input in a line, with no traceback or usage text."""

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except click.UsageError as error:
            raise click.UsageError(error.format_message()) from None
        except OSError as error:
            if error.errno == errno.EPIPE:
                raise
            message = f"{error.filename}: {error.strerror}" if error.filename else str(error)
            raise click.ClickException(message) from None
        except (MemoryError, TypeError, ValueError) as error:
            raise click.ClickException(str(error) or "out of memory") from None


@click.group(
    cls=_Commands,
    commands=[beta, demo, recover, reproduce, simulate],
    context_settings={"help_option_names": ["-h", "--help"], "show_default": True},
)
@click.version_option(__version__, prog_name="onepath")
def main() -> None:
    """Draw conclusions from one long, dependent recording."""
