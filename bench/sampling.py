"""What it costs to watch a thousand threads."""

from collections.abc import Iterator

from bench.support import run_study, show


def measure() -> Iterator[bool]:
    # Each librdkafka producer brings its own threads.
    scenario = {
        "name": "threads",
        "kind": "produce",
        "instances": 250,
        "rate": 2500,
        "warmup": "3s",
        "duration": "10s",
    }
    study = {"rounds": 1, "clients": ["librdkafka"], "broker": {"warmup": "3s"}, "scenarios": [scenario]}
    (trial,) = run_study("sampling", study).trials
    note = f"{len(trial.threads):,} threads ran in the window"
    yield show("the orchestrator's share of a core", 100 * trial.figures["orchestrator_cores"], 5, "%", note)
