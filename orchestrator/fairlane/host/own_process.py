"""Limits and memory of the orchestrator's own process."""

import ctypes
import gc
import resource
from contextlib import suppress


def release_freed_memory() -> None:
    """glibc keeps what the reference clients freed, hundreds of megabytes, unless it is asked."""
    gc.collect()
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)


MOST_OPEN_FILES = 1_048_576  # some programs walk through every possible descriptor when they start


def raise_open_files_limit() -> None:
    """For this process, and for all that it starts."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = MOST_OPEN_FILES if hard == resource.RLIM_INFINITY else min(hard, MOST_OPEN_FILES)
    if soft != resource.RLIM_INFINITY and soft < wanted:
        with suppress(ValueError, OSError):  # macOS has a lower cap of its own
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
