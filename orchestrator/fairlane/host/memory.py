"""Keeps the orchestrator small while a window is open."""

import ctypes
import gc


def release_freed_memory() -> None:
    """glibc keeps what the reference clients freed, hundreds of megabytes, unless it is asked."""
    gc.collect()
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)
