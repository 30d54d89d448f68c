"""A round trip and a bandwidth between real clients and a real broker. A busy host only adds to the times."""

import os
import signal
import threading

import psutil
import pytest

import container_engine
import needs
from fairlane.runtimes import open_runtime
from fairlane.runtimes.labels import RUN_LABEL
from shared_broker import new_run_id, shared_broker
from studies import CONSUME, LATENCY, PRODUCE, SMALL_BROKER, write_study

pytestmark = [pytest.mark.broker, pytest.mark.tools]  # the relay is written in Go
FAR = LATENCY | {"rate": 200, "network": {"rtt": "35ms"}}


def linked_broker(folder, scenario=FAR, runtime="process", **broker):
    needs.program("javac")
    needs.program("go")
    run_id = new_run_id()
    study = write_study(folder, ["confluent-kafka"], [scenario], broker=SMALL_BROKER | broker)
    return shared_broker(open_runtime(runtime, run_id, print), run_id, study)


@pytest.fixture(scope="module")
def broker(tmp_path_factory):
    with linked_broker(tmp_path_factory.mktemp("linked")) as broker:
        yield broker


def relays_of(broker):
    return [
        each
        for each in psutil.Process().children(recursive=True)
        if each.name() == "relay" and each.status() != psutil.STATUS_ZOMBIE
        if each.environ()[RUN_LABEL] == broker.run_context.run_id
    ]


def assert_is_far(trial):
    assert (trial.reason, "delivery" in trial.verified) == (None, True)
    assert min(trial.figures[name] for name in ("rtt_ms", "ack_p50_ms", "e2e_p50_ms")) >= 35
    assert trial.figures["relay_cores"] > 0


@pytest.mark.parametrize("library", needs.libraries(basic=["confluent-kafka"]))
def test_every_record_takes_the_round_trip(broker, library, tmp_path):
    needs.compiler_of(library)
    (trial,) = broker.run(write_study(tmp_path, [library], [FAR | {"producer": {"linger.ms": 5}}]))
    assert_is_far(trial)


def test_a_bandwidth_holds_both_ways_and_loopback_needs_no_relay(broker, tmp_path):
    narrow = {"network": {"bandwidth": "2MB/s"}}
    small_queue = {"producer": {"buffer.memory": "256KiB", "batch.size": "16KiB"}}
    scenarios = [PRODUCE | narrow | small_queue | {"duration": "2s"}, CONSUME | narrow | {"messages": 1000}]
    for trial in broker.run(write_study(tmp_path, ["confluent-kafka"], scenarios)):
        assert trial.reason is None
        assert trial.figures["mb_per_s"] < 2.5
    (trial,) = broker.run(write_study(tmp_path, ["confluent-kafka"], [LATENCY]))
    assert (trial.reason, "rtt_ms" in trial.figures, relays_of(broker)) == (None, False, [])


def test_a_connection_for_each_partition_gains_no_bandwidth(broker, tmp_path):
    needs.compiler_of("kafka-go")
    scenario = CONSUME | {"network": {"bandwidth": "2MB/s"}, "partitions": 6, "messages": 3000}
    (trial,) = broker.run(write_study(tmp_path, ["kafka-go"], [scenario | {"message_size": 1000}]))
    assert trial.reason is None
    assert trial.figures["mb_per_s"] < 2.1


def test_a_relay_that_dies_voids_the_block(broker, tmp_path):
    broker.run(write_study(tmp_path, ["confluent-kafka"], [FAR]))
    (relay,) = relays_of(broker)
    assert set(relay.cpu_affinity()) == broker.run_context.cpus.broker
    threading.Timer(3, os.kill, (relay.pid, signal.SIGKILL)).start()
    try:
        (trial,) = broker.run(write_study(tmp_path, ["confluent-kafka"], [FAR | {"duration": "20s"}]))
    finally:
        broker.cluster.link.stop()
    assert (trial.status, trial.blame, trial.voids_attempt) == ("failed", "host", True)
    assert "the network's relay" in trial.reason


@pytest.mark.lengthy
@pytest.mark.parametrize("runtime", ["process", pytest.param("docker", marks=pytest.mark.containers)])
def test_groups_reach_two_nodes_with_tls_and_a_login_and_no_relay_is_left(runtime, tmp_path):
    if runtime == "docker":
        container_engine.require_engine()
    (tmp_path / "events.jsonl").write_text("".join(f'{{"id": {number}}}\n' for number in range(100)))
    scenario = FAR | {"payload": {"file": "events.jsonl"}, "keys": {"field": "id"}, "commit": "async"}
    with linked_broker(tmp_path, scenario, runtime, nodes=2, tls=True) as broker:
        (trial,) = broker.run(tmp_path / "study.yaml")
    assert_is_far(trial)
    assert relays_of(broker) == []


def test_a_thin_link_is_a_rate_that_was_not_reached(broker, tmp_path):
    thin = LATENCY | {"rate": 1500, "duration": "2s", "warmup": "1s", "network": {"bandwidth": "0.1MB/s"}}
    (trial,) = broker.run(write_study(tmp_path, ["confluent-kafka"], [thin]))
    assert (trial.status, "rate-not-reached" in trial.flags) == ("ok", True), trial.reason


def test_a_trial_with_faults_measures_its_link_and_its_host(broker, tmp_path):
    joined = {"consumers": 1, "faults": [{"at": "0.1s", "do": "add-consumer"}]}
    (trial,) = broker.run(write_study(tmp_path, ["confluent-kafka"], [FAR | joined]))
    assert (trial.figures["rtt_ms"] >= 35, set(trial.cpu_sets) >= {"broker", "client"}) == (True, True)
