"""Rolling deploys on a real broker."""

import pytest

import needs
from fairlane.model.metrics import AUDIT_COUNTS
from fairlane.trials.faults.trial import FaultTrial
from studies import faulty_client

pytestmark = pytest.mark.broker
GROUP = {
    "name": "s",
    "kind": "latency",
    "rate": 120,
    "partitioner": "round-robin",
    "consumers": 2,
    "commit": "sync",
    "work": {"sleep": "2ms"},
    "consumer": {"heartbeat.interval.ms": 300, "session.timeout.ms": 6000, "fetch.max.wait.ms": 100},
}
DEPLOY = GROUP | {"faults": [{"at": "0.2s", "do": "restart-consumers"}]}
# They go back to the group's commits in a rebalance, and offer no chance to commit before it.
REDELIVER = ("kafka-go", "kafkajs", "platformatic-kafka")


@pytest.fixture(autouse=True)
def brief_waits(monkeypatch):
    monkeypatch.setattr(FaultTrial, "calm_s", 0.5)


def findings(trial):
    assert trial.status == "ok", trial.reason
    return {name for name in AUDIT_COUNTS if trial.figures[name]}


@pytest.mark.parametrize("name", needs.libraries(basic=["confluent-kafka"]))
def test_a_rolling_deploy_skips_no_record(run, name):
    needs.compiler_of(name)
    (trial,) = run([name], DEPLOY)
    assert findings(trial) <= ({"redelivered"} if name in REDELIVER else set())
    assert [event.target for event in trial.faults] == ["consumer", "consumer 2"]
    assert trial.figures["rebalances"] >= 2
    assert {"handover_ms", "shutdown_ms", "process_start_ms"} <= trial.figures.keys()


@pytest.mark.parametrize("protocol", ["classic", pytest.param("consumer", marks=pytest.mark.lengthy)])
def test_a_static_members_quick_restart_causes_no_rebalance(run, protocol):
    consumer = GROUP["consumer"] | {"group.protocol": protocol, "session.timeout.ms": 45_000}
    (trial,) = run(["java"], DEPLOY | {"static_members": True, "consumers": 1, "consumer": consumer})
    assert (findings(trial), trial.figures["rebalances"]) == (set(), 0)


@pytest.mark.lengthy
def test_partitions_that_stay_pause_only_under_eager_rebalancing(run):
    """A member joins while a dead one is yet to time out, so the rebalance lasts seconds."""
    faults = [{"at": "0.2s", "do": "kill-consumer"}, {"at": "0.4s", "do": "add-consumer"}]
    sweep = {"consumer.partition.assignment.strategy": ["sticky", "cooperative-sticky"]}
    pauses = {
        trial.scenario: trial.figures["pause_ms"]
        for trial in run(["java"], GROUP | {"faults": faults, "sweep": sweep})
    }
    assert pauses["s/sticky"] > 4000 > 2000 > pauses["s/cooperative-sticky"]


@pytest.mark.parametrize("stamp", ["prefix", pytest.param("header", marks=pytest.mark.lengthy)])
def test_a_member_leaves_in_a_drain(run, stamp):
    faults = [{"at": "1s", "do": "stop-consumer"}]
    drain = {"kind": "drain", "backlog": 2000, "message_size": 100, "stamp": stamp, "faults": faults}
    (trial,) = run(["confluent-kafka"], GROUP | drain)
    assert findings(trial) == set()
    assert trial.figures["messages"] > 2000
    assert trial.figures["drain_s"] > 2  # its work alone takes two members that long


def test_a_harness_without_the_feature_is_skipped(run, tmp_path):
    (trial,) = run({"it": faulty_client(tmp_path, "none", "audit", "work")}, DEPLOY)
    assert (trial.status, "lacks the feature `leave`" in trial.reason) == ("skipped", True)
