"""Transactions and pipelines on a real broker. These tests judge counts."""

import pytest

import needs
from fairlane.model.metrics import AUDIT_COUNTS
from fairlane.trials.faults.trial import FaultTrial
from fairlane.trials.pipelines import backlogs

pytestmark = pytest.mark.broker
ABORTING = {"records": 20, "abort": "20%"}
GROUP = {
    "name": "s",
    "kind": "pipeline",
    "rate": 50,
    "partitions": 2,
    "partitioner": "round-robin",
    "consumers": 2,
    "work": {"sleep": "3ms"},
    "warmup": "1s",
    "consumer": {"heartbeat.interval.ms": 300, "session.timeout.ms": 6000},
}
EXACTLY_ONCE = {"transaction": {"every": "200ms", "timeout": "6s", "abort": "10%"}}
WITH_TRANSACTIONS = [name for name in needs.LIBRARIES if name != "kafka-go"]


@pytest.fixture(autouse=True)
def brief_waits(monkeypatch):
    monkeypatch.setattr(FaultTrial, "calm_s", 0.5)
    monkeypatch.setattr(backlogs, "_DRAIN_S", 0.5)


def fault(do):
    return {"faults": [{"at": "0.3s", "do": do}]}


def findings(trial):
    assert trial.status == "ok", trial.reason
    return {name for name in AUDIT_COUNTS if trial.figures[name]}


def test_only_committed_records_count_and_arrive(run):
    scenario = {"name": "s", "kind": "latency", "rate": 400, "duration": "1s", "transaction": ABORTING}
    (trial,) = run(["confluent-kafka"], scenario)
    assert (trial.status, "delivery" in trial.verified) == ("ok", True), trial.reason
    assert trial.figures["messages"] == 400
    assert trial.figures["transactions_per_s"] == pytest.approx(20, rel=0.5)
    assert trial.figures["e2e_p50_ms"] > 1000 * 20 / 400 / 4  # a record waits for the rest of its transaction


def test_an_unpaced_pipeline_drains_backlogs_and_is_audited(run):
    scenario = {"name": "s", "kind": "pipeline", "backlog": 5000, "transaction": {"records": 100}}
    (trial,) = run(["confluent-kafka"], scenario)
    assert (trial.status, {"audit", "read-back"} <= set(trial.verified)) == ("ok", True), trial.reason
    assert trial.figures["msgs_per_s"] / trial.figures["transactions_per_s"] == pytest.approx(100, rel=0.2)
    assert {each.process for each in trial.threads} == {"consumer", "broker"}


@pytest.mark.parametrize("name", needs.libraries(WITH_TRANSACTIONS, basic=(), ci=["confluent-kafka"]))
def test_with_a_killed_member_each_record_comes_out_once(run, name):
    needs.compiler_of(name)
    (trial,) = run([name], GROUP | EXACTLY_ONCE | fault("kill-consumer"))
    assert findings(trial) == set()
    assert trial.figures["stall_ms"] > 4000  # the group waits for the dead member's session


@pytest.mark.lengthy
def test_without_transactions_a_killed_member_leaves_duplicates(run):
    """It is behind, so that its poll is long."""
    (trial,) = run(
        ["confluent-kafka"], GROUP | {"work": {"sleep": "12ms"}, "rate": 200} | fault("kill-consumer")
    )
    assert findings(trial) == {"duplicated"}


@pytest.mark.lengthy
@pytest.mark.parametrize("do", ["pause-consumer", "restart-consumers"])
def test_a_zombie_or_a_deploy_repeats_no_record(run, do):
    (trial,) = run(["java"], GROUP | EXACTLY_ONCE | fault(do))
    assert findings(trial) == set()
