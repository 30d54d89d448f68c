"""Whether a used worker gives a fresh one's figures, in turns. It takes LIBRARY, WORK and ROUNDS."""

import math
import os
from collections.abc import Iterator
from statistics import median

from bench.support import SIXTEEN_KIB, save_study
from fairlane.analysis.verdicts.statistics import paired_ratio
from fairlane.clients import load_library
from fairlane.model.trial import Trial
from fairlane.runtimes import open_runtime
from fairlane.trials.block import Block

from shared_broker import new_run_id, shared_broker  # isort: skip

_BRIEF = {"duration": "1s"}
# They come first in each round, and give the used workers another past than what is measured.
_EARLIER = {
    "large batches": {"kind": "produce", "producer": {"acks": "all", "batch.size": "512KiB"}} | _BRIEF,
    "large records": {"kind": "consume", "message_size": "10KiB", "prefill": "512MiB"} | _BRIEF,
}
_COMPARED: dict[str, tuple[str, dict[str, object]]] = {
    "median latency": ("e2e_p50_ms", {"kind": "latency", "rate": "2k", "duration": "4s"}),
    "producing at 16 KiB": ("msgs_per_s", SIXTEEN_KIB | {"duration": "30s"}),
    "consuming 100 B": (
        "msgs_per_s",
        {"kind": "consume", "message_size": 100, "prefill": "512MiB", "duration": "12s"},
    ),
}
_OF_LIBRARY = {"java": [*_EARLIER, *_COMPARED], "kafkajs": ["large batches", "producing at 16 KiB"]}


def measure() -> Iterator[bool]:
    for library in [os.environ["LIBRARY"]] if os.environ.get("LIBRARY") else _OF_LIBRARY:
        names = _OF_LIBRARY.get(library, _OF_LIBRARY["kafkajs"])
        if os.environ.get("WORK") == "produce":
            names = _OF_LIBRARY["kafkajs"]
        trials = _run(library, names)
        yield from (_compare(library, name, trials) for name in names if name in _COMPARED)


def _run(library: str, names: list[str]) -> list[Trial]:
    both = {"cases": {"fresh": {"reuse": False}, "used": {}}}
    scenarios = [{"name": name} | (_EARLIER.get(name) or _COMPARED[name][1] | both) for name in names]
    rounds = int(os.environ.get("ROUNDS", 10))
    study = {"rounds": rounds, "clients": [library], "defaults": {"reuse": True}, "scenarios": scenarios}
    path, run_id = save_study("reuse", study), new_run_id()

    def in_this_order(block: Block) -> tuple[int, int, int]:
        return block.round, names.index(block.scenario.name), block.number

    with shared_broker(open_runtime("process", run_id, print), run_id, path) as broker:
        trials: list[Trial] = broker.run(path, order=in_this_order)
    return trials


def _compare(library: str, name: str, trials: list[Trial]) -> bool:
    metric = _COMPARED[name][0]
    used, fresh = (
        [each for each in trials if each.scenario == f"{name}/{case}"] for case in ("used", "fresh")
    )
    pairs = [
        (ours, theirs)
        for ours, theirs in zip(used, fresh, strict=True)
        if ours.status == theirs.status == "ok" and all(worker.ran_before for worker in ours.workers)
    ]
    estimate = paired_ratio([(ours.figures[metric], theirs.figures[metric]) for ours, theirs in pairs])
    low, high = estimate.interval or (0, math.inf)
    warmups = [median(side.phases_s["warmup"] for side in sides) for sides in zip(*pairs, strict=True)]
    is_met = low >= 0.95 and high <= 1.05
    is_avoided = not load_library(library).is_on_jvm or used[0].workload.kind == "consume"
    outcome = "ok" if is_met else "no, and `auto` does not reuse here" if is_avoided else "MISSED"
    print(
        f"{library}, {name}: used over fresh is {estimate.value:.3f}x ({low:.3f} to {high:.3f}) in "
        f"{len(pairs)} rounds, within 0.95 to 1.05: {outcome}. "
        f"Warm-up {warmups[0]:.1f} s against {warmups[1]:.1f} s",
        flush=True,
    )
    return is_met or is_avoided
