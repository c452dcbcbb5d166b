"""How a filter or a search criterion is declared. It imports little, so that help is instant."""

from collections.abc import Mapping, Sequence
from importlib import import_module
from typing import Any, NamedTuple

from indexer.errors import LookalikeError


class Option(NamedTuple):
    """Becomes `--name` on the command line, a keyword in Python, and a parameter of the JSON API."""

    name: str
    metavar: str
    help: str
    # "module:name" of what implements it, imported when the option is first used.
    implementation: str

    def load(self) -> Any:
        module, _, name = self.implementation.partition(":")
        return getattr(import_module(module), name)


def given_among(options: Sequence[Option], values: Mapping[str, Any]) -> dict[str, Any]:
    """The values that belong to these options and are set."""
    return {option.name: values[option.name] for option in options if values.get(option.name) is not None}


def refuse_unknown(options: Sequence[Option], values: Mapping[str, Any]) -> None:
    """As Python does for any other keyword."""
    for name in values.keys() - {option.name for option in options}:
        raise TypeError(f"unexpected keyword argument {name!r}")


def check_top(top: int) -> None:
    if top < 1:
        raise LookalikeError(f"top must be 1 or more, not {top}")
