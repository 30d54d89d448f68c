"""The audit on a real broker, with members that come and go and with planted faults."""

import pytest

import needs
from fairlane.model.metrics import AUDIT_COUNTS
from fairlane.trials.faults import trial
from studies import faulty_client

pytestmark = pytest.mark.broker
# The broker of these tests hands out partitions quickly under the new group protocol.
GROUP = {"name": "s", "kind": "latency", "rate": 500, "partitions": 2, "consumers": 1, "commit": "sync"}
JOIN = GROUP | {"consumer.group.protocol": "consumer", "faults": [{"at": "0.1s", "do": "add-consumer"}]}
NATIVE = {"kafka-go": {"CommitInterval": 5000}}


@pytest.fixture(autouse=True)
def brief_waits(monkeypatch):
    monkeypatch.setattr(trial.FaultTrial, "calm_s", 0.5)
    monkeypatch.setattr(trial.FaultTrial, "longest_shift_s", 0)
    monkeypatch.setattr(trial, "_DELIVERY_PATIENCE_S", 2)


def findings(record):
    assert record.status == "ok", record.reason
    return {name: record.figures[name] for name in AUDIT_COUNTS if record.figures[name]}


@pytest.mark.parametrize(
    ("fault", "found"),
    [
        ("drops-one", "lost"),
        ("repeats-one", "duplicated"),
        ("swaps-one", "reordered"),
        ("skips-one", "skipped_records"),
        ("receives-one-twice", "redelivered"),
    ],
)
def test_one_mishandled_record_is_found(run, tmp_path, fault, found):
    (record,) = run({"it": faulty_client(tmp_path, fault, "audit")}, JOIN | {"partitions": 1})
    assert findings(record) == {found: 1}


def test_a_harness_that_names_no_records_is_invalid(run, tmp_path):
    (record,) = run({"it": faulty_client(tmp_path, "names-no-records", "audit")}, JOIN)
    assert (record.status, "its `audit` names 0" in record.reason) == ("invalid", True)


@pytest.mark.parametrize("name", needs.libraries(basic=["confluent-kafka"]))
def test_a_killed_consumer_shows_redelivery(run, name):
    needs.compiler_of(name)
    killed = {
        "consumers": 2,
        "commit": "auto",
        "keys": 100,
        "consumer.session.timeout.ms": 6000,
        "faults": [{"at": "0.4s", "do": "kill-consumer"}],
    }
    (record,) = run({name: {"native.consumer": NATIVE.get(name, {})}}, GROUP | killed)
    commits_each_fetch = name in ("kafkajs", "platformatic-kafka")  # so that seldom anything is uncommitted
    assert list(findings(record)) in (["redelivered"], [] if commits_each_fetch else None)
    assert record.figures["stall_ms"] > 2000  # a member that left its group would be replaced at once
