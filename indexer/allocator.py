"""Tunes the C library's allocator. Only our own processes do so, never a program that imports the library."""

import ctypes
import platform

# The names of two settings in glibc's malloc.h.
_M_TRIM_THRESHOLD = -1
_M_MMAP_THRESHOLD = -3


def keep_freed_memory() -> None:
    """By default glibc hands each picture's buffers back to the system, and faults them in again for the next."""
    library, _ = platform.libc_ver()
    if library != "glibc":
        return
    glibc = ctypes.CDLL(None)
    glibc.mallopt(_M_MMAP_THRESHOLD, 16 << 20)
    glibc.mallopt(_M_TRIM_THRESHOLD, 64 << 20)
