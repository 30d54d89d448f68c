"""Which scenarios take turns."""

import pytest

from fairlane.study import HostSize
from study_files import load, one_scenario, refusal

HOST = HostSize(client_cores=1, broker_cores=1, memory_bytes=16 * 1024**3)
FIVE = "[java, confluent-kafka, sarama, franz-go, librdkafka]"


def scenario_of(keys, clients="[java, confluent-kafka]"):
    (scenario,) = load(one_scenario(keys, clients), host=HOST).scenarios
    return scenario


@pytest.mark.parametrize("keys", ["kind: produce", "kind: consume", "kind: latency, rate: 2k, groups: 1"])
def test_turns_are_the_default(keys):
    assert scenario_of(keys).how_measured == "in turns"
    assert scenario_of(f"{keys}, interleave: false").how_measured == "one at a time"
    assert not scenario_of(keys, "[java]").workload.interleave


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ("kind: latency, rate: 2k, duration: 60s", "tail latency"),
        ("kind: produce, duration: 0.5s", "shorter than a turn"),
        ("kind: produce, warmup: 0s", "without a warm-up"),
        ("kind: consume, commit: sync", "does not poll"),
        ("kind: produce, broker.storage: disk", "written to disk"),
        ("kind: produce, partitions: 500", "storage_size"),
        ("kind: latency, rate: 500k", "storage_size"),
        ("kind: produce, per_client.java.options.jvm_flags: [-Xmx12g]", "memory"),
    ],
)
def test_auto_takes_none_where_they_would_change_the_result_or_not_fit(keys, cause):
    assert cause in scenario_of(keys).how_measured
    assert scenario_of(f"{keys}, interleave: true").workload.interleave


def test_many_waiting_consumers_would_show_in_a_latency():
    assert "polls" in scenario_of("kind: latency, rate: 2k", FIVE).how_measured
    assert scenario_of("kind: produce", FIVE).workload.interleave


@pytest.mark.parametrize(
    ("keys", "clients", "cause"),
    [
        ("kind: produce, messages: 1000", "[java, sarama]", "from the first to the last"),
        ("kind: capacity, limit.e2e_p99_ms: 50", "[java, sarama]", "a rate of its own"),
        ("kind: produce", "[java, kafka-perf-test]", "kafka-perf-test is a stock tool"),
    ],
)
def test_where_turns_are_impossible_true_is_refused(keys, clients, cause):
    assert cause in scenario_of(keys, clients).how_measured
    told = refusal(one_scenario(f"{keys}, interleave: true", clients))
    assert "study.yaml:" in told
    assert f"{cause}; write auto or false" in told


def test_only_the_chosen_clients_count():
    study = load(one_scenario("kind: produce", "[java, sarama, kafka-perf-test]"), clients=["java", "sarama"])
    assert study.scenarios[0].workload.interleave
