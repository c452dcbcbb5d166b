"""The names of classifiers and classes: tidied once, and compared without regard to letter case."""

import unicodedata
from collections.abc import Iterable

from indexer.errors import LookalikeError

MAX_CLASSES = 2000
MAX_NAME_LENGTH = 200


def tidy(name: str) -> str:
    """Composed accents, single spaces, and nothing that cannot be stored as text."""
    text = unicodedata.normalize("NFC", name).encode(errors="backslashreplace").decode()
    return " ".join(text.replace("\0", " ").split())


def name_key(name: str) -> str:
    """Equal for two spellings of one name."""
    return tidy(name).casefold()


def _checked(name: str, kind: str) -> str:
    if not 0 < len(name) <= MAX_NAME_LENGTH:
        raise LookalikeError(f"{kind} needs 1 to {MAX_NAME_LENGTH} characters, and {name[:30]!r} has {len(name)}")
    return name


def class_name(name: object) -> str:
    """Numbers are names too, as many data sets number their classes."""
    return _checked(tidy(str(name)), "a label")


def classifier_name(name: str) -> str:
    if "=" in name:
        raise LookalikeError(f"{name!r} cannot name a classifier: leave out the '='")
    return _checked(tidy(name), "a classifier's name")


def distinct_classes(names: Iterable[object]) -> list[str]:
    """Tidied, in their order, each in its first spelling."""
    spellings: dict[str, str] = {}
    for name in map(class_name, names):
        spellings.setdefault(name_key(name), name)
    if len(spellings) > MAX_CLASSES:
        raise LookalikeError(f"{len(spellings)} classes are more than the limit of {MAX_CLASSES}")
    return list(spellings.values())
