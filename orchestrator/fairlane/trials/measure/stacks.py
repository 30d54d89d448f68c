"""Joins what the profilers left of one process into the stacks of its window.

async-profiler samples every thread by its CPU time. Where a language's own profiler has seen a thread
too, its stacks take the place of that thread's native ones. A frame is `function (place)`, with no path
of this host.
"""

import json
import re
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import accumulate
from pathlib import Path, PurePath
from typing import Any

from fairlane.common.clock import SECOND
from fairlane.results.stacks import Stack, parse_folded

_NATIVE_THREAD = re.compile(r"\[(.*?) ?tid=(\d+)\]")
_PYTHON_THREAD = re.compile(r"thread \((\d+)\).*")
_PYTHON_FRAME = re.compile(r"(.*) \((.*?)(:\d+)?\)")
ByThread = defaultdict[str, Counter[Stack]]


def stacks_in(folder: Path, window_ns: range) -> dict[Stack, float]:
    """Each starts with its thread, where the profiler tells threads apart."""
    stacks: defaultdict[Stack, float] = defaultdict(float, _slices(folder, "folded", window_ns))
    names: dict[str, str] = {}
    native: ByThread = defaultdict(Counter)
    for (root, *frames), count in _slices(folder, "native", window_ns).items():
        if thread := _NATIVE_THREAD.fullmatch(root):
            names[thread[2]] = thread[1] or "thread"
            native[thread[2]][tuple(map(_native_frame, frames))] += count
    own = _of_python(folder, window_ns) | _of_v8(folder, window_ns)
    for thread_id, sampled in native.items():
        finer = own.get(thread_id) or sampled
        weight = sampled.total() / finer.total()
        for stack, count in finer.items():
            stacks[f"[{names[thread_id]}]", *stack] += count * weight
    return stacks


def _slices(folder: Path, suffix: str, window_ns: range) -> Counter[Stack]:
    """Each file holds the second before it was written, and counts if the middle of that is in the window."""
    offset_ns, counts = time.time_ns() - time.monotonic_ns() + SECOND // 2, Counter[Stack]()
    for path in folder.glob(f"*.{suffix}"):
        if path.stat().st_mtime_ns - offset_ns in window_ns:
            counts += parse_folded(path.read_text(encoding="utf-8", errors="replace"))
    return counts


def _native_frame(frame: str) -> str:
    """From ``library`function``, or a library's path where it has no symbols."""
    if frame.startswith("/"):
        return f"? ({PurePath(frame).name})"
    library, tick, function = frame.partition("`")
    return f"{function} ({library})" if tick else frame


def _of_python(folder: Path, window_ns: range) -> ByThread:
    found: ByThread = defaultdict(Counter)
    for (root, *frames), count in _slices(folder, "py-spy", window_ns).items():
        if thread := _PYTHON_THREAD.fullmatch(root):
            found[thread[1]][tuple(map(_python_frame, frames))] += count
    return found


def _python_frame(frame: str) -> str:
    if not (parts := _PYTHON_FRAME.fullmatch(frame)):
        return frame
    function, path = "?" if parts[1].startswith("0x") else parts[1], parts[2]
    _, is_installed, place = path.rpartition("site-packages/")
    name = PurePath(path).name
    # Compiled code names the source files that it was built from.
    is_compiled_part = "kafka" in "/".join(PurePath(path).parts[-3:]) or name.endswith((".pyx", ".pxd"))
    return f"{function} ({place if is_installed else name if is_compiled_part else f'python/{name}'})"


def _of_v8(folder: Path, window_ns: range) -> ByThread:
    """Of each process's main thread. V8 reads the monotonic clock, in microseconds."""
    found: ByThread = defaultdict(Counter)
    for path in folder.glob("CPU.*.0.*.cpuprofile"):
        profile = json.loads(path.read_bytes())
        stacks = dict(_v8_stacks({node["id"]: node for node in profile["nodes"]}))
        times_us = accumulate(profile["timeDeltas"], initial=profile["startTime"])
        found[path.name.split(".")[3]].update(
            stacks[node]
            for node, at_us in zip(profile["samples"], times_us, strict=False)
            if int(at_us) * 1000 in window_ns and stacks[node] != ("(idle) (node)",)
        )
    return found


def _v8_stacks(nodes: dict[int, dict[str, Any]]) -> Iterator[tuple[int, Stack]]:
    pending: list[tuple[int, Stack]] = [(min(nodes), ())]
    while pending:
        id_, stack = pending.pop()
        yield id_, stack
        for child in nodes[id_].get("children", ()):
            pending.append((child, (*stack, _v8_frame(nodes[child]["callFrame"]))))


def _v8_frame(frame: dict[str, Any]) -> str:
    url, function = frame["url"], frame["functionName"] or "(anonymous)"
    if "node_modules/" in url:
        return f"{function} ({url.rpartition('node_modules/')[2]})"
    return f"{function} ({f'fairlane/{PurePath(url).name}' if url.startswith('file:') else 'node'})"
