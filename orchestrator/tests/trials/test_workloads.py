"""Groups, bursts, mixed libraries, keys and replicated clusters, on a real broker."""

import pytest

import container_engine
import needs
from fairlane.clients import load_library
from fairlane.clients.translation import honours
from fairlane.runtimes import open_runtime
from shared_broker import new_run_id, shared_broker
from studies import CONSUME, LATENCY, PRODUCE, SMALL_BROKER, faulty_client, write_study

pytestmark = pytest.mark.broker


def ok(trials):
    assert [trial.reason for trial in trials if trial.status != "ok"] == []
    return {trial.scenario: trial for trial in trials}


@pytest.mark.parametrize("library", needs.libraries(basic=["confluent-kafka"], ci=["java"]))
def test_groups_and_bursts(run, library):
    needs.compiler_of(library)
    known = load_library(library)
    protocol = (
        "consumer"
        if honours(known, known.default_version, "consume", "group.protocol", "consumer")
        else "classic"
    )
    fan_out = {"groups": 2, "consumers": 2, "commit": "async", "consumer": {"group.protocol": protocol}}
    trials = ok(
        run(
            [library],
            LATENCY | fan_out,
            CONSUME | {"commit": "sync", "messages": 6000},
            PRODUCE | {"messages": 10_001, "instances": 3},
        )
    )
    latency, consume, burst = trials["latency"], trials["consume"], trials["produce"]
    assert {"delivery", "commits"} <= set(latency.verified)
    assert latency.workers[1].common["group.protocol"] == protocol
    assert latency.figures["msgs_per_s"] == pytest.approx(1000)  # once, though two groups receive each record
    assert {"digest", "commits"} <= set(consume.verified)
    assert consume.figures["messages"] == 6000
    assert consume.figures["join_share"] == pytest.approx(
        consume.figures["join_ms"] / (consume.figures["join_ms"] + 1000 * consume.figures["window_s"])
    )
    assert burst.figures["messages"] == 10_001


@pytest.mark.parametrize(
    ("fault", "keys", "said"),
    [
        ("serves-one-group-twice", LATENCY | {"groups": 2}, "arrived in group 1"),
        ("never-commits", LATENCY | {"commit": "sync"}, "the broker holds none"),
        ("never-commits", CONSUME | {"commit": "sync"}, "the broker holds none"),
    ],
)
def test_a_groups_faults_make_the_trial_invalid(run, tmp_path, fault, keys, said):
    (trial,) = run({"faulty": faulty_client(tmp_path, fault)}, keys)
    assert trial.status == "invalid"
    assert said in trial.reason


def test_a_member_starts_from_committed_offsets_and_needs_no_reset(run, tmp_path):
    (trial,) = run({"strict": faulty_client(tmp_path, "refuses-resets")}, LATENCY | {"commit": "sync"})
    assert (trial.status, trial.reason) == ("ok", None)


def test_two_clients_can_commit_in_their_own_ways_and_sizes_can_spread(run):
    clients = {way: {"library": "confluent-kafka", "commit": way} for way in ("sync", "none")}
    trials = {
        each.client: each for each in run(clients, CONSUME | {"message_size": {"p50": 400, "p99": 20480}})
    }
    for way, trial in trials.items():
        assert (trial.reason, trial.workers[0].common["commit"]) == (None, way)
        assert ("commits" in trial.verified, "digest" in trial.verified) == (way == "sync", True)
        assert trial.figures["mb_per_s"] * 1e6 / trial.figures["msgs_per_s"] == pytest.approx(1650, rel=0.2)


def test_one_library_can_consume_what_another_produces(run):
    mixed = LATENCY | {
        "clients": ["confluent-kafka"],
        "consumer_client": "java",
        "commit": "auto",
        "topics": 2,
        "instances": 2,
    }
    (trial,) = ok(run(["confluent-kafka", "java"], mixed)).values()
    producer, consumer = trial.workers
    assert ("librdkafka" in producer.versions, "librdkafka" in consumer.versions) == (True, False)
    assert consumer.common["enable.auto.commit"] == "true"


def test_zipf_keys_show_as_skew_and_a_burst_without_acks_ends_when_it_is_stored(run):
    keyed = PRODUCE | {"messages": 20_000, "producer": {"acks": 0}, "keys": 1000}
    trials = ok(run(["confluent-kafka"], keyed | {"sweep": {"keys.distribution": ["uniform", "zipf"]}}))
    assert (
        1
        <= trials["produce/uniform"].figures["partition_skew"]
        < 1.2
        < trials["produce/zipf"].figures["partition_skew"]
    )


def test_records_a_batch_are_predicted_from_linger_and_rate(run):
    lingering = {"rate": 600, "duration": "2s", "partitioner": "round-robin", "producer": {"linger.ms": 50}}
    (trial,) = ok(run(["confluent-kafka"], PRODUCE | lingering)).values()
    assert trial.figures["predicted_records_per_batch"] == 6
    assert trial.figures["batch_fit"] == pytest.approx(1, rel=0.4)


def test_a_limit_that_no_rate_meets_is_no_rate(run):
    search = {"name": "s", "kind": "capacity", "duration": "0.1s", "limit": {"e2e_p50_ms": 1}}
    slow = {"producer": {"linger.ms": 50, "buffer.memory": "1MiB"}}
    (trial,) = ok(run(["confluent-kafka"], search | slow)).values()
    assert trial.unavailable["max_rate"] == "no rate held"
    assert "no rate held" in trial.flags["not-converged"]
    assert [step.rate for step in trial.steps] == [
        trial.steps[0].rate / 2 ** (n // 2) for n in range(len(trial.steps))
    ]


@pytest.mark.parametrize(
    ("runtime", "version"),
    [
        pytest.param("process", "3.7.2", marks=pytest.mark.lengthy),
        pytest.param("docker", "4.3.1", marks=[pytest.mark.containers, pytest.mark.lengthy]),
    ],
)
def test_three_nodes_with_tls_replicate_and_are_each_sampled(runtime, version, tmp_path):
    container_engine.require_engine() if runtime == "docker" else needs.program("javac")
    safe = {"topic": {"min.insync.replicas": 2}, "producer": {"acks": "all"}}
    cluster = SMALL_BROKER | {
        "version": version,
        "nodes": 3,
        "tls": True,
        "heap": "384MiB",
        "storage_size": "3GiB",
    }
    scenarios = [
        LATENCY | safe | {"rate": 200, "duration": "2s", "partitioner": "round-robin"},
        CONSUME | {"clients": ["confluent-kafka"]},
    ]
    study, run_id = (
        write_study(tmp_path, ["java", "confluent-kafka"], scenarios, broker=cluster),
        new_run_id(),
    )
    with shared_broker(open_runtime(runtime, run_id, print), run_id, study) as broker:
        assert list(broker.run_context.scratch.glob("*.properties")) == []
        trials = broker.run(study)
    ok(trials)
    for trial in trials:
        assert trial.workload.replication == 3
        assert trial.workers[0].effective["security.protocol"].upper() == "SSL"
        assert {thread.node for thread in trial.threads if thread.process == "broker"} == {1, 2, 3}
        assert trial.figures["busiest_node_cores"] < trial.figures["broker_cores"]
        assert 1000 < trial.figures["wire_bytes_per_msg"] < 1400  # replication's own traffic is not in it
