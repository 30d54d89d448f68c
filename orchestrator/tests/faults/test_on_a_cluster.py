"""Faults on three real nodes. These tests judge counts, and the order of events."""

import os
import signal
import threading

import psutil
import pytest

import container_engine
import needs
from fairlane.kafka.outage import is_whole
from fairlane.model.metrics import AUDIT_COUNTS
from fairlane.runtimes import open_runtime
from shared_broker import new_run_id, shared_broker
from studies import SMALL_BROKER, faulty_client, write_study

pytestmark = [pytest.mark.broker, pytest.mark.lengthy]
# A shorter session than Kafka's own, so that a dead leader is soon replaced.
THREE = SMALL_BROKER | {"nodes": 3, "heap": "256MiB", "settings": {"broker.session.timeout.ms": 5000}}
LOAD = {"name": "s", "kind": "latency", "rate": 300, "message_size": 100, "keys": 100, "duration": "8s"}
SAFE = LOAD | {"producer": {"acks": "all", "enable.idempotence": True}, "topic": {"min.insync.replicas": 2}}
NOTHING = dict.fromkeys(AUDIT_COUNTS, 0)


def fault(do, down=None):
    return {"faults": [{"at": "1s", "do": do} | ({"down": down} if down else {})]}


def counts(trial):
    assert trial.status == "ok", trial.reason
    return {name: trial.figures[name] for name in AUDIT_COUNTS}


def cluster_on(runtime, folder):
    run_id = new_run_id()
    study = write_study(folder, ["confluent-kafka"], [SAFE | fault("kill-broker", "1s")], broker=THREE)
    return shared_broker(open_runtime(runtime, run_id, print), run_id, study)


@pytest.fixture(scope="module")
def nodes(tmp_path_factory):
    needs.program("javac")
    with cluster_on("process", tmp_path_factory.mktemp("nodes")) as shared:
        yield shared


def run(nodes, folder, client, scenario):
    (trial,) = nodes.run(write_study(folder, {"it": client}, [scenario], broker=THREE))
    return trial


# kafka-go has no idempotence, and kafkajs does lose records: see docs/reference/libraries.md.
@pytest.mark.parametrize("name", [name for name in needs.LIBRARIES if name not in ("kafka-go", "kafkajs")])
def test_with_full_guarantees_a_killed_leader_costs_no_record(nodes, tmp_path, name):
    needs.compiler_of(name)
    # platformatic-kafka can stall for good if the dead node led several partitions.
    partitions = {"partitions": 3} if name == "platformatic-kafka" else {}
    trial = run(nodes, tmp_path, {"library": name}, SAFE | partitions | fault("kill-broker", "6s"))
    assert counts(trial)["lost"] == counts(trial)["skipped_records"] == 0
    (event,) = trial.faults
    assert (event.do, event.at_s >= 1, event.over_s > event.at_s + 6) == ("kill-broker", True, True)
    assert trial.figures["recovery_ms"] > 2000  # no new leader can come before the session's end
    assert is_whole(nodes.cluster)


@pytest.mark.parametrize(("do", "events"), [("stop-broker", 1), ("pause-broker", 1), ("rolling-restart", 3)])
def test_the_other_faults_of_a_broker(nodes, tmp_path, do, events):
    scenario = SAFE | fault(do, "1s") | {"consumers": 2, "commit": "async"}
    trial = run(nodes, tmp_path, {"library": "confluent-kafka"}, scenario)
    assert counts(trial) | {"redelivered": 0} == NOTHING
    assert len({event.target for event in trial.faults}) == events
    assert is_whole(nodes.cluster)


def test_a_client_that_crashes_in_an_outage_leaves_a_whole_cluster(nodes, tmp_path):
    client = faulty_client(tmp_path, "crashes", "audit")
    trial = run(nodes, tmp_path, client, SAFE | fault("pause-broker", "6s") | {"rate": 100})
    assert (trial.status, trial.blame, trial.voids_attempt) == ("failed", "client", False)
    assert is_whole(nodes.cluster)


@pytest.mark.containers
def test_a_node_in_a_container_returns_with_its_data(tmp_path):
    container_engine.require_engine()
    faults = [
        {"at": "1s", "do": "kill-broker", "down": "1s"},
        {"at": "4s", "do": "pause-broker", "down": "2s"},
    ]
    with cluster_on("docker", tmp_path) as nodes:
        trial = run(nodes, tmp_path, {"library": "confluent-kafka"}, SAFE | {"faults": faults})
    assert (counts(trial), len(trial.faults)) == (NOTHING, 2)


def test_an_outage_that_was_not_planned_voids_the_block(tmp_path):
    def kill_a_node():
        family = psutil.Process().children(recursive=True)
        ours = [each for each in family if "kafka.Kafka" in each.cmdline() and run_id in str(each.environ())]
        os.kill(ours[0].pid, signal.SIGKILL)

    with cluster_on("process", tmp_path) as nodes:
        run_id = nodes.run_context.run_id
        threading.Timer(8, kill_a_node).start()
        scenario = SAFE | {"duration": "40s", "faults": [{"at": "30s", "do": "pause-broker", "down": "1s"}]}
        trial = run(nodes, tmp_path, {"library": "confluent-kafka"}, scenario)
    assert (trial.status, trial.blame, trial.voids_attempt) == ("failed", "host", True)


def test_kafkajs_goes_on_where_it_was_when_it_joins_again(nodes, tmp_path):
    scenario = LOAD | {"producer": {"acks": "all"}, "match": False} | fault("rolling-restart", "1s")
    assert counts(run(nodes, tmp_path, {"library": "kafkajs"}, scenario))["skipped_records"] == 0
