"""The errors that reach users as one line."""

from importlib.util import find_spec


class LookalikeError(Exception):
    """Something the user can put right. The message names the cause and the fix."""


class UnreadableError(LookalikeError):
    """A file that holds no usable picture."""


class NonFiniteError(LookalikeError):
    """A network gave a NaN or an infinity."""


class DamageError(LookalikeError):
    """Something stored in the collection cannot be read back."""


class UnwritableError(LookalikeError):
    """The collection is read-only, or its disk is full."""


class MissingExtraError(LookalikeError):
    """An optional dependency is not installed."""


def require_extra(module: str, extra: str, purpose: str) -> None:
    if find_spec(module) is None:
        raise MissingExtraError(f"{purpose} needs an extra: in Lookalike's source folder, run pip install '.[{extra}]'")


def reason_of(error: BaseException) -> str:
    """An exception as a short phrase."""
    if isinstance(error, MemoryError):
        return "there is not enough memory"
    text = getattr(error, "strerror", None) or str(error).strip() or type(error).__name__
    return text.splitlines()[0]
