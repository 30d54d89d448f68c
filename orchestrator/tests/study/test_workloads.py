from pathlib import Path

from fairlane.study import HostSize, load_study
from study_files import entries, load, one_scenario


def notes(keys, **more):
    return " ".join(load(one_scenario(keys, **more)).notes)


def test_keys_that_would_land_in_different_partitions_are_noted():
    assert "java by murmur2, confluent-kafka by crc32" in notes("kind: produce, keys: 10")
    assert notes("kind: produce, keys: 10, partitioner: murmur2") == ""
    assert "keys choose no partition" in notes("kind: produce, keys: 10, match: true")


def test_a_small_sample_is_noted_where_it_is_compressed():
    Path("few.jsonl").write_text('{"a": 1}\n{"b": 2}\n' * 100_000)
    Path("many.jsonl").write_text("".join(f'{{"n": {n}}}\n' for n in range(100_000)))
    lz4 = "producer: {compression.type: lz4, batch.size: 16KiB}"
    assert "flatters compression" in notes(f"kind: produce, payload: {{file: few.jsonl}}, {lz4}")
    assert notes(f"kind: produce, payload: {{file: many.jsonl}}, {lz4}") == ""
    assert notes("kind: produce, payload: {file: few.jsonl}") == ""


def test_messages_set_a_paced_window_or_a_consumed_topic():
    paced = load(one_scenario("kind: latency, rate: 2k, messages: 5k")).scenarios[0].workload
    assert (paced.duration_s, paced.messages) == (2.5, None)
    read = (
        load(one_scenario("kind: consume, messages: 5k", top="defaults: {duration: 3s}"))
        .scenarios[0]
        .workload
    )
    assert (read.messages, read.prefill.size) == (5000, 5000 * 1024)
    assert (
        load(one_scenario("kind: produce, duration: 3s", top="defaults: {messages: 5}"))
        .scenarios[0]
        .workload.messages
        is None
    )


def test_a_library_that_lacks_a_feature_is_skipped_with_the_reason():
    clients = "[java, kafka-perf-test]"
    assert (
        "cannot join a group"
        in entries(one_scenario("kind: consume, consumers: 2", clients))["kafka-perf-test"].skip
    )
    assert (
        "fixed number" in entries(one_scenario("kind: produce, messages: 9", clients))["kafka-perf-test"].skip
    )


def test_the_consumer_client_stays_when_the_command_line_leaves_it_out():
    text = one_scenario("kind: latency, rate: 1k, consumer_client: confluent-kafka, commit: auto")
    study = load(text, clients=["java"])
    (entry,) = study.scenarios[0].entries
    assert [client.name for client in study.clients] == ["java", "confluent-kafka"]
    assert entry.of("consume").client == "confluent-kafka"
    assert entry.settings["consume"]["enable.auto.offset.store"] == "true"


def test_linger_keeps_each_producers_rate_on_any_host_and_says_what_it_scaled():
    small, large = (load_study("linger", host=HostSize(cores, cores, 128 << 30)) for cores in (1, 24))
    for study, topics in ((small, 1), (large, 20)):
        workload = study.scenario("high/4.3.0").workload
        assert (workload.topics, workload.instances, round(workload.rate / workload.instances)) == (
            topics,
            6 * topics,
            833,
        )
    assert large.notes == ()
    assert any(note.startswith("instances is scaled to 6, from 120") for note in small.notes)
