"""Whether `bisect` names a planted commit and a known release, and nothing where there is no step."""

import json
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from bench.support import output_of, save_study, show

from bisections import History  # isort: skip
from checkouts import A_TENTH_OF_KAFKA_PYTHON, commit, copy_of, plant  # isort: skip

_RUNS = 1000
_BROKER = {"warmup": "1s", "storage_size": "2GiB"}


def measure() -> Iterator[bool]:
    for length in (2, 16):
        named = sum(History([1] * length, seed).first_bad() is not None for seed in range(_RUNS))
        yield show(f"{length} equal commits: runs that name one", 100 * named / _RUNS, 5, "%")
    yield from _planted_commit()
    # kafkajs#1556: since 2.2.4 a timer fires without pause.
    idle = {"name": "idle", "kind": "produce", "rate": 1, "duration": "5s", "goal": "cpu_s_per_million"}
    study = save_study("bisect-kafkajs", {"clients": ["kafkajs"], "broker": _BROKER, "scenarios": [idle]})
    found, minutes = _bisect(study, "2.2.0", "2.2.4")
    yield show(
        "kafkajs: wrong answers", found["first_bad"] != "2.2.4", 0, "", f"{found['text']} {minutes:.1f} min"
    )


def _planted_commit() -> Iterator[bool]:
    clients = {"kafka-python": {"source": {"git": "my-kafka-python"}}}
    scenario = {"name": "produce", "kind": "produce", "duration": "4s"}
    study = save_study("bisect", {"clients": clients, "broker": _BROKER, "scenarios": [scenario]})
    checkout, ids = copy_of("kafka-python", study.parent), []
    start = checkout / "kafka/__init__.py"
    whole = start.read_text()
    for number in range(16):
        start.write_text(f"{whole}\n# {number}\n" + ("def broken(:\n" if number == 8 else ""))
        if number == 11:
            plant("kafka-python", checkout, A_TENTH_OF_KAFKA_PYTHON)
        ids.append(commit(checkout, f"Change {number}"))
    found, minutes = _bisect(study, ids[0], ids[-1])
    yield show("16 commits: wrong answers", found["first_bad"] != ids[11], 0, "", found["text"])
    yield show("16 commits: time", minutes, 20, "min", f"passed over {len(found['passed_over'])}")


def _bisect(study: Path, good: str, bad: str) -> tuple[dict[str, Any], float]:
    began = time.monotonic()
    text = output_of("bisect", study, "--good", good, "--bad", bad, "--out", study.with_name("run"), "--json")
    return json.loads(text), (time.monotonic() - began) / 60
