"""Tells from a stack whose code ran, and what its time was for."""

import re
from collections.abc import Collection
from functools import cache
from typing import Literal

from fairlane.results.stacks import Stack

Purpose = Literal["codec", "CRC", "system calls", "collector", "the library", "the harness", "the runtime"]

# Frames that are no library's or harness's own. Their time goes to the function that called them.
_RUNTIME = re.compile(
    r"""
    ^[\[?] | \((python/.*|node|\[vdso\]|ld-linux.*|python[\d.]*)\)$
    | \(lib(c|m|rt|dl|pthread|stdc\+\+|gcc_s|z|zstd|ssl|crypto|uv|node|python[\d.]*|asyncProfiler
        |jvm|java|nio|net|zip)[.-].*\)$
    | ^(java|javax|jdk|sun|com\.sun|org\.HdrHistogram|com\.grack)\.                    # Java
    | ^<?&?(std|core|alloc|hashbrown|serde\w*|hdrhistogram)::|^__rust|^_start\b|^cJSON  # Rust and C
    | ^(?!(main|fairlane|org|com|net\.jpountz)[./])[a-z][a-z0-9/]*\.[^/ ]+$|HdrHistogram/  # Go
    | ^[\w ]+$                                                                         # stubs of a JIT
    """,
    re.VERBOSE,
)
_HARNESS = re.compile(r"fairlane|^main\.")
_COLLECTOR = re.compile(
    r"^\[(GC Thread|G1 |VM Thread|ZGC|ZWorker|Shenandoah)|^\(garbage collector\)|^gc_collect"
    r"|^runtime\.(gcBgMarkWorker|gcAssistAlloc|gcStart|bgsweep|bgscavenge)|v8::internal::\w*(Scaveng|Mark|Sweep)"
)
_CRC = re.compile(r"crc", re.IGNORECASE)
_CODEC = re.compile(r"gzip|zlib|libz\.|[id][ne]flate|flate\.|snappy|lz4|zstd|compress/s2", re.IGNORECASE)
_SYSTEM_CALL = re.compile(
    r"^_*(GI_+)?(libc_|new_)?(send(to|msg)?|recv(from|msg)?|(read|write)(v|Buffer)?|p?poll|select|epoll_p?wait"
    r"|\w*futex\w*|syscall\w*|pthread_cond_\w+|sem_\w+|sched_yield|(clock_)?nanosleep|m(un)?map|madvise) \("
    r"|^(internal/runtime/)?syscall[./]|^runtime\.(futex|usleep|osyield|madvise|write1|read)$"
)


@cache
def _is_runtime(frame: str) -> bool:
    return bool(_RUNTIME.search(frame))


def function_of(stack: Stack) -> str:
    """The innermost frame of a library or a harness. Without one, the innermost of all."""
    return next((frame for frame in reversed(stack) if not _is_runtime(frame)), stack[-1])


def purpose_of(stack: Stack, harness_functions: Collection[str] = ()) -> Purpose:
    """`harness_functions` are for C, whose frames have no package to go by."""
    if any(map(_COLLECTOR.search, stack)):
        return "collector"
    for frame in stack:  # from the root, since a codec has checksums of its own
        if _CRC.search(frame):
            return "CRC"
        if _CODEC.search(frame):
            return "codec"
    function = function_of(stack)
    if any(_is_runtime(frame) and _SYSTEM_CALL.search(frame) for frame in stack[-3:]):
        return "system calls"
    if _is_runtime(function):
        return "the runtime"
    is_harness = _HARNESS.search(function) or re.split(r"[ .]", function)[0] in harness_functions
    return "the harness" if is_harness else "the library"
