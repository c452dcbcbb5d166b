"""OpenCV, without the entry that its loader adds to the library path of the process and all its children."""

import os

_library_path = os.environ.get("LD_LIBRARY_PATH")

import cv2  # noqa: E402

if _library_path is None:
    os.environ.pop("LD_LIBRARY_PATH", None)
else:
    os.environ["LD_LIBRARY_PATH"] = _library_path

__all__ = ["cv2"]
