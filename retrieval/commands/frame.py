"""What all commands share: the group, the common options, and errors as one line."""

import functools
import gc
import os
import sys
from collections.abc import Callable
from typing import Any

import click

from indexer.choices import DEVICES, PRESET_NAMES

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]


def options(*decorators: Decorator) -> Decorator:
    """Several options as one, listed in the order given."""
    return lambda function: functools.reduce(lambda result, option: option(result), reversed(decorators), function)


_common = options(
    click.option("--collection", type=click.Path(file_okay=False), help="Its folder [env: LOOKALIKE_COLLECTION]."),
    click.option("--device", type=click.Choice(DEVICES), help="Where the networks run [default: auto]."),
    click.option("--json", "as_json", is_flag=True, help="Print one JSON object a line."),
)
preset_option = click.option("--preset", type=click.Choice(PRESET_NAMES), help="The features [default: balanced].")
ray_option = click.option("--ray", metavar="ADDRESS", help="Extract on a Ray cluster; 'local' starts one.")


@click.group(context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="lookalike")
@_common
@click.pass_context
def lookalike(context: click.Context, **common: Any) -> None:
    """Find similar photos, see why they match, and train classifiers from a few labels.

    \b
    Example:
      lookalike index ~/Pictures
      lookalike search ~/Pictures/beach.jpg
    """
    context.obj = common


def command(name: str | None = None) -> Callable[[Callable[..., None]], click.Command]:
    """The function gets a `Collection` and `as_json` first. Common options may stand before or after the command."""

    def decorate(function: Callable[..., None]) -> click.Command:
        @functools.wraps(function)
        def call(collection: str | None, device: str | None, as_json: bool, **arguments: Any) -> None:
            from indexer.errors import LookalikeError, reason_of
            from retrieval.collection import Collection
            from retrieval.commands.printing import show_messages, shown

            outer = click.get_current_context().obj or {}
            show_messages()
            try:
                with Collection(
                    collection or outer.get("collection"), device=device or outer.get("device") or "auto"
                ) as opened:
                    gc.freeze()
                    gc.enable()
                    function(opened, as_json or bool(outer.get("as_json")), **arguments)
                    sys.stdout.flush()
            except BrokenPipeError:
                os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            except OSError as error:
                raise click.ClickException(shown(f"{error.filename or 'cannot go on'}: {reason_of(error)}")) from error
            except LookalikeError as error:
                raise click.ClickException(shown(str(error))) from error

        return _common(click.command(name)(call))  # type: ignore[return-value]

    return decorate


def run(group: click.Group) -> None:
    """Spares a cold search three costs: collecting among fresh imports, idle BLAS threads, and tearing modules down."""
    gc.disable()
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "16")
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    try:
        group(prog_name="lookalike")
    except SystemExit as leaving:
        if leaving.code == 0 and "retrieval.search.query" in sys.modules:
            sys.stdout.flush()
            os._exit(0)
        gc.freeze()
        raise
