"""The errors that reach users as one line."""

from importlib.util import find_spec


class LookalikeError(Exception):
    """Something the user can put right. The message names the cause and the fix."""


class UnreadableError(LookalikeError):
    """A file that holds no usable picture."""


class MissingExtraError(LookalikeError):
    """An optional dependency is not installed."""


def require_extra(module: str, extra: str, purpose: str) -> None:
    if find_spec(module) is None:
        raise MissingExtraError(f"{purpose} needs an extra: in Lookalike's source folder, run pip install '.[{extra}]'")


def reason_of(error: BaseException) -> str:
    """An exception as a short phrase."""
    text = getattr(error, "strerror", None) or str(error) or type(error).__name__
    return text.strip().splitlines()[0]
