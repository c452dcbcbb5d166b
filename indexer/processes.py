"""Starts helper processes that cannot outlive their parent."""

import os
import subprocess
import sys
import threading
from typing import Any


def start_module(module: str, *arguments: str, env: dict[str, str] | None = None, **options: Any) -> Any:
    """The child sees this process's packages, never modules that lie in the working folder. Ctrl-C passes it by."""
    packages = os.pathsep.join(filter(None, [os.path.dirname(os.path.dirname(__file__)), os.environ.get("PYTHONPATH")]))
    return subprocess.Popen(
        [sys.executable, "-P", "-m", module, *arguments],
        env={**os.environ, "PYTHONPATH": packages, **(env or {})},
        stdin=subprocess.PIPE,
        start_new_session=True,
        **options,
    )


def exit_with_parent() -> None:
    """However the parent ends, the system closes its end of our standard input."""

    def watch() -> None:
        os.read(0, 1)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
