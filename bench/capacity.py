"""A capacity search against a known produce quota."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from bench.support import run_study, show
from fairlane.model.trial import deciding_steps
from secured_broker import secured_broker

_QUOTA = 10_000_000  # bytes a second
_MESSAGE_BYTES = 1024
_FRAMING_BYTES = 16  # a record's own, and its part of a 16 KiB batch's and a request's


def measure() -> Iterator[bool]:
    with TemporaryDirectory() as scratch, secured_broker(Path(scratch), broker={"warmup": "10s"}) as cluster:
        cluster.set_quota(_QUOTA)
        properties = cluster.login_file(Path(scratch), user="slow", listener="LOGIN")
        study = {
            "rounds": 1,
            "clients": ["java", "confluent-kafka"],
            "broker": {"external": {"properties": str(properties), "allow_unpaced": True}},
            "scenarios": [
                {
                    "name": "quota",
                    "kind": "capacity",
                    "match": True,
                    "duration": "5s",
                    "hold": "10s",
                    "warmup": "5s",
                }
                | {"message_size": _MESSAGE_BYTES, "partitions": 1, "producer": {"acks": 1}}
            ],
        }
        trials = run_study("capacity", study).trials
    allowed = _QUOTA / (_MESSAGE_BYTES + _FRAMING_BYTES)
    for trial in trials:
        found, step = trial.figures.get("max_rate", 0), trial.limiting_step
        note = f"{found:,.0f} against {allowed:,.0f} msg/s, limited by the {step and step.limited_by}"
        yield show(f"{trial.client}: off the quota by", 100 * abs(found / allowed - 1), 10, "%", note)
        yield show(f"{trial.client}: steps, repeats aside", len(deciding_steps(trial.steps)), 12, "")
