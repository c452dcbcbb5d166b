"""Starts helper processes that cannot outlive their parent."""

import os
import subprocess
import sys
import threading
from collections.abc import Callable
from typing import Any

from indexer.errors import LookalikeError, reason_of

# In a group of its own, a child is passed by when Ctrl-C is pressed.
if sys.platform == "win32":
    _OWN_GROUP = {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP}
else:
    _OWN_GROUP = {"start_new_session": True}


def start_module(module: str, *arguments: str, env: dict[str, str] | None = None, **options: Any) -> Any:
    """The child sees this process's packages, never modules that lie in the working folder."""
    own_packages = os.path.dirname(os.path.dirname(__file__))
    packages = os.pathsep.join(filter(None, [own_packages, os.environ.get("PYTHONPATH")]))
    return subprocess.Popen(
        [sys.executable, "-P", "-m", module, *arguments],
        env={**os.environ, "PYTHONPATH": packages, **(env or {})},
        stdin=subprocess.PIPE,
        **options,
        **_OWN_GROUP,  # type: ignore[call-overload]
    )


def run_helper(module: str, *arguments: str) -> bytes:
    """Returns what the module prints. Its last complaint becomes the error.

    Whatever needs torch runs so: it leaves no memory behind, and never meets FAISS's OpenMP runtime.
    """
    import tempfile

    with (
        tempfile.TemporaryFile() as output,
        start_module(module, *arguments, stdout=output, stderr=subprocess.PIPE) as child,
    ):
        try:
            complaints = child.stderr.read().decode(errors="replace").strip().splitlines()
            failed = child.wait()
        finally:
            child.kill()
        if failed:
            raise LookalikeError(complaints[-1] if complaints else "a helper process was killed: is memory short?")
        output.seek(0)
        return output.read()


def run_as_helper(main: Callable[[], None]) -> None:
    """The other side of `run_helper`."""
    import gc
    import logging
    import warnings

    def exit_with_parent() -> None:
        os.read(0, 1)  # However the parent ends, the system closes its end of our standard input.
        os._exit(1)

    threading.Thread(target=exit_with_parent, daemon=True).start()
    gc.freeze()  # Or every full collection walks through all of torch.
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    try:
        main()
    except (LookalikeError, OSError, MemoryError) as error:
        sys.exit(reason_of(error))
    sys.stdout.flush()
    os._exit(0)  # Tearing torch down would take seconds.
