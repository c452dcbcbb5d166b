"""Text for terminals, pipes and JSON. A file name can never act as a control sequence."""

import json
import logging
import os
import re
import sys
import warnings
from collections.abc import Iterable
from typing import Any

# Control characters, line separators, direction overrides, and bytes that are not UTF-8.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\udc80-\udcff]")
_OPTIONAL_FIELDS = ("box", "other_box", "labels", "per_label", "match", "line", "weak")


def shown(text: str) -> str:
    def escaped(match: re.Match[str]) -> str:
        return "".join(f"\\x{byte:02x}" for byte in match[0].encode(errors="surrogateescape"))

    return _UNSAFE.sub(escaped, text)


def shown_path(path: str) -> str:
    """An awkward name is quoted as $'...', which a shell turns back into the same bytes. Terminals get a link."""
    text = path
    if _UNSAFE.search(path):
        text = "$'" + shown(path.replace("\\", "\\\\").replace("'", "\\'")) + "'"
    if not sys.stdout.isatty() or os.environ.get("TERM") == "dumb":
        return text
    from pathlib import Path

    return f"\x1b]8;;{Path(path).as_uri()}\x1b\\{text}\x1b]8;;\x1b\\" if os.path.isabs(path) else text


def print_row(*cells: object) -> None:
    """Tab-separated, without the cells that are None."""
    print("\t".join(str(cell) for cell in cells if cell is not None))


def box_text(box: Iterable[int] | None) -> str | None:
    return None if box is None else ",".join(map(str, box))


def print_json(record: Any) -> None:
    """Fields that do not apply to a result are left out."""
    fields = record if isinstance(record, dict) else vars(record)
    applying = {name: value for name, value in fields.items() if value is not None or name not in _OPTIONAL_FIELDS}
    print(json.dumps(applying, default=vars))


def print_null_separated(paths: Iterable[str]) -> None:
    sys.stdout.buffer.write(b"".join(os.fsencode(path) + b"\0" for path in paths))


def say(message: str) -> None:
    print(shown(message), file=sys.stderr)


class _Messages(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(record.getMessage())


def show_messages() -> None:
    logger = logging.getLogger("lookalike")
    logger.handlers, logger.propagate = [_Messages()], False
    logger.setLevel(logging.INFO)
    warnings.filterwarnings("ignore", module="PIL")
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
