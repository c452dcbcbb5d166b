"""What all commands share: the group, the common options, and errors as one line."""

import functools
import gc
import os
import sys
from collections.abc import Callable, Sequence
from typing import Any

import click

from indexer.choices import DEVICES, PRESET_NAMES
from retrieval.options import Option

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]


def options(*decorators: Decorator) -> Decorator:
    """Several options as one, listed in the order given."""

    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return decorate


def declared_options(declared: Sequence[Option]) -> Decorator:
    """An option for each filter or criterion of a registry."""
    return options(
        *(click.option(f"--{one.name.replace('_', '-')}", metavar=one.metavar, help=one.help) for one in declared)
    )


_common = options(
    click.option(
        "--collection", type=click.Path(file_okay=False), help="Where the index is kept [env: LOOKALIKE_COLLECTION]."
    ),
    click.option("--device", type=click.Choice(DEVICES), help="Where the networks run [default: auto]."),
    click.option("--json", "as_json", is_flag=True, help="Print one JSON object a line."),
)
preset_option = click.option("--preset", type=click.Choice(PRESET_NAMES), help="The features [default: balanced].")
model_option = click.option("--model", metavar="NAME", help="A timm model, by name or file, in place of DINOv2.")
ray_option = click.option("--ray", metavar="ADDRESS", help="Extract on a Ray cluster; 'local' starts one.")
output_options = options(
    click.option("--null", "-0", is_flag=True, help="Print only paths, ended by NUL, for xargs -0."),
    click.option("--html", type=click.Path(dir_okay=False), help="Also write a self-contained contact sheet."),
    click.option("--pictures/--no-pictures", default=None, help="Thumbnails [default: where the terminal shows them]."),
)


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


class _QuickExit(SystemExit):
    """The command has finished, and has nothing left to clean up."""


def command(
    name: str | None = None,
    *,
    quick_exit: bool = False,
    needs_worker: Callable[[dict[str, Any]], object] | None = None,
    is_query: bool = False,
) -> Callable[[Callable[..., None]], click.Command]:
    """The function gets a `Collection` and `as_json` first. Common options may stand before or after the command.

    With `quick_exit`, the process ends without tearing its modules down. `needs_worker` tells from the arguments
    whether photos may have to be described, so that a worker can start while the library is being imported.
    With `is_query` that is usually one photo, so the worker loads its networks meanwhile, too.
    """

    def decorate(function: Callable[..., None]) -> click.Command:
        @functools.wraps(function)
        def call(collection: str | None, device: str | None, as_json: bool, **arguments: Any) -> None:
            outer = click.get_current_context().obj or {}
            if needs_worker and needs_worker(arguments):
                from indexer.workers.launch import start_ahead

                start_ahead(is_query)
            as_json = as_json or bool(outer.get("as_json"))
            _with_collection(
                collection or outer.get("collection"),
                device or outer.get("device") or "auto",
                lambda opened: function(opened, as_json, **arguments),
            )
            if quick_exit:
                raise _QuickExit(0)

        return _common(click.command(name)(call))  # type: ignore[return-value]

    return decorate


def _with_collection(folder: str | None, device: str, work: Callable[[Any], None]) -> None:
    from indexer.allocator import keep_freed_memory
    from indexer.errors import LookalikeError, reason_of
    from retrieval.collection import Collection
    from retrieval.commands.printing import show_messages, shown

    keep_freed_memory()
    show_messages()
    try:
        with Collection(folder, device=device) as collection:
            gc.freeze()
            gc.enable()
            work(collection)
            sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (OSError, MemoryError) as error:
        subject = getattr(error, "filename", None) or "cannot go on"
        raise click.ClickException(shown(f"{subject}: {reason_of(error)}")) from error
    except LookalikeError as error:
        raise click.ClickException(shown(str(error))) from error


def run(group: click.Group) -> None:
    """Spares a cold search three costs: collecting among fresh imports, idle BLAS threads, and tearing modules down."""
    gc.disable()
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "16")
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    try:
        group(prog_name="lookalike")
    except _QuickExit:
        sys.stdout.flush()
        os._exit(0)
    finally:
        gc.freeze()
