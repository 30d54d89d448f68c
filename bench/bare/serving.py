"""Just enough of the protocol to measure a Python library's plainest loops."""

import contextlib
import gc
import json
import os
import struct
import sys
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

job = json.loads(sys.stdin.readline())
((topic, partitions),) = job["instances"][0]["topics"].items()
_pool = Path(job["pool"]).read_bytes()
(_size,) = struct.unpack_from(">i", _pool, 4)
values = [_pool[start : start + _size] for start in range(8, len(_pool), _size + 8)]


def typed_settings() -> dict[str, Any]:
    settings = dict(job["settings"])
    for name, text in job["settings"].items():
        with contextlib.suppress(ValueError):
            settings[name] = json.loads(text.replace("none", "null"))
    return settings


def _send(kind: str, **fields: object) -> None:
    os.write(1, json.dumps({"type": kind, "at_ns": time.monotonic_ns(), **fields}).encode() + b"\n")


def serve(
    count: Callable[[], int],
    produce: Callable[[], None],
    read: Callable[[int, int], tuple[int, int]],
    rest: Callable[[float], None],
) -> None:
    """`read` takes the records wanted and a deadline, and gives the records and bytes read."""

    def tick() -> None:
        while True:
            time.sleep(0.1)
            _send("tick", acknowledged=count())

    # As in the harness, so that the collector is no part of the comparison.
    gc.freeze()
    gc.set_threshold(100_000)
    _send("hello", protocol=1, effective=job["settings"])
    threading.Thread(target=tick, daemon=True).start()
    for order in map(json.loads, sys.stdin):
        if order["type"] == "go":
            threading.Thread(target=produce, daemon=True).start()
        elif order["type"] == "pass":
            start_ns = time.monotonic_ns()
            records, size = read(sum(order["ends"][topic].values()), start_ns + order["budget_ns"])
            _send("passed", start_ns=start_ns, end_ns=time.monotonic_ns(), records=records, bytes=size)
        elif order["type"] == "rest":
            rest(order["wait_ns"] / 1e9)
            _send("rested")
        elif order["type"] == "stop":
            _send("done", acknowledged=count())
            break
    os._exit(0)
