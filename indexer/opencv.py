"""OpenCV, loaded when it is first used, since many searches never need it."""

import os
import threading
from functools import cache
from typing import Any

_loading = threading.Lock()


@cache
def load_opencv() -> Any:
    """Without the entry that its loader adds to the library path of the process and all its children."""
    with _loading:
        library_path = os.environ.get("LD_LIBRARY_PATH")
        import cv2

        if library_path is None:
            os.environ.pop("LD_LIBRARY_PATH", None)
        else:
            os.environ["LD_LIBRARY_PATH"] = library_path
    return cv2


class _OpenCv:
    def __getattr__(self, name: str) -> Any:
        return getattr(load_opencv(), name)


cv2 = _OpenCv()
