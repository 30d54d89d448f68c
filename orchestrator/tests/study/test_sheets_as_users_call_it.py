"""A sheet is about each library as a service calls it, and starts from the study's own client."""

import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import needs
from fairlane.clients import load_library
from fairlane.clients.java_terms import JAVA_SETTINGS
from fairlane.common.errors import InputError
from fairlane.report.sheets import sheet_lines
from fairlane.study.expand.users_terms import milliseconds
from fairlane.study.migration import translate_file
from study_files import entries, load, one_scenario

INPUTS = Path(__file__).parents[1] / "connection" / "inputs"
JAVASCRIPT = "confluent-kafka-javascript"
PYTHON_SERVICE = "linger_ms=5\nacks=all\ncompression_type=gzip\nmax_poll_records=200"


def sheet(text, source, target, name="service.properties"):
    Path(name).write_text(text)
    return translate_file(Path(name), source, target)


def lines_of(found):
    return "\n".join(sheet_lines(found))


def study_of(text, *libraries, name="service.properties"):
    Path(name).write_text(text)
    clients = {each: {"properties": name} for each in libraries}
    return one_scenario("kind: produce, match: false", json.dumps(clients))


def test_go_durations_in_nanoseconds_and_as_text():
    producer, consumer = translate_file(INPUTS / "sarama-nanoseconds.yaml", "sarama", "java").roles
    assert producer.settings == {"linger.ms": "8", "metadata.max.age.ms": "120000"}
    assert consumer.settings == {"fetch.max.wait.ms": "200", "metadata.max.age.ms": "120000"}
    found = translate_file(INPUTS / "go-duration-text.yaml", "kafka-go", "java")
    assert found.roles[0].settings == {"linger.ms": "15"}


@pytest.mark.parametrize(
    ("library", "name"),
    [("sarama", "Producer.Flush.Frequency"), ("franz-go", "ProducerLinger"), ("kafka-go", "BatchTimeout")],
)
def test_a_go_duration_reaches_every_client_of_a_study_and_a_sheet_gives_its_unit(library, name):
    for value in ("1.5s", 1_500_000_000):
        found = entries(study_of(json.dumps({name: value}), library, "java", name="s.json"))
        assert found[library].settings["produce"][name] == "1500"
        assert found["java"].settings["produce"]["linger.ms"] == "1500"
    assert sheet("linger.ms=20", "java", library).roles[0].settings == {name: "20ms"}
    assert sheet(f"{name}=20", library, "java").roles[0].settings == {"linger.ms": "20"}


@pytest.mark.parametrize(
    ("name", "text", "said"),
    [
        ("s.yaml", "BatchTimeout: 10", "s.yaml:1: BatchTimeout: Go reads 10 as nanoseconds.*10ns or 10ms"),
        ("s.json", '{"BatchTimeout": 500000}', "write 500000ns or 500000ms"),
        ("s.properties", "MetadataTTL=3600000", "write 3600000ns or 3600000ms"),
        ("s.yaml", "BatchTimeout: 15 * time.Millisecond", "takes a Go duration"),
    ],
)
def test_a_duration_whose_unit_is_unclear_is_a_question(name, text, said):
    with pytest.raises(InputError, match=said):
        sheet(text, "kafka-go", "java", name)


@settings(derandomize=True, deadline=None)
@given(st.integers(0, 99), st.integers(0, 59), st.integers(0, 59), st.integers(0, 999))
def test_a_duration_as_go_prints_it_equals_its_nanoseconds(hours, minutes, seconds, ms):
    total = ((hours * 60 + minutes) * 60 + seconds) * 1000 + ms
    for text in (f"{hours}h{minutes}m{seconds}.{ms:03}s", f"{total * 1000}µs", str(total * 10**6)):
        assert milliseconds(text, could_be_unmarshalled=True) == str(total)


@pytest.mark.parametrize("name", ["franz-go", "sarama", "kafka-go"])
def test_just_the_times_of_a_go_library_are_durations(name):
    library = load_library(name)
    for role, known in JAVA_SETTINGS.items():
        for java_name, setting in known.items():
            for own in library.settings.native_names(role, java_name):
                assert library.usage.is_go_duration(own) == (setting.type == "ms"), own


@pytest.mark.parametrize(("wait", "max_wait"), [("375", "500ms"), ("750", "1750ms"), ("9000", "10000ms")])
def test_kafka_go_is_read_and_written_by_its_own_fields(wait, max_wait):
    there = sheet(f"retries=4\nfetch.max.wait.ms={wait}", "java", "kafka-go")
    assert [each.settings for each in there.roles] == [{"MaxAttempts": "5"}, {"MaxWait": max_wait}]
    back = sheet(lines_of(there), "kafka-go", "java")
    assert [each.settings for each in back.roles] == [{"retries": "4"}, {"fetch.max.wait.ms": wait}]


def test_a_zero_of_kafka_go_is_its_default():
    found = sheet('{"BatchTimeout": 0, "MaxAttempts": 0}', "kafka-go", "java", "s.json")
    assert found.roles[0].settings == {"linger.ms": "1000", "retries": "9"}


def test_both_apis_of_confluents_javascript_client():
    found = sheet("acks=-1", "kafkajs", JAVASCRIPT)
    by_api = {(each.setting, each.only): each.after for each in found.roles[0].shifts}
    assert [key for key in by_api if key[0] in ("partitioner", "retries")] == [
        ("partitioner", "without a kafkaJS block"),
        ("retries", "without a kafkaJS block"),
    ]
    said = lines_of(found)
    assert "murmur2 becomes crc32 without a kafkaJS block, so keys go to other partitions" in said
    assert "10485760 with a kafkaJS block. To keep it: fetch.message.max.bytes=1048576" in said


def test_a_file_with_a_kafkajs_block_has_that_blocks_defaults():
    text = '{"retries": 9, "kafkaJS": {"brokers": ["h:1"], "retry": {"retries": 2}, "readUncommitted": true}}'
    found = sheet(text, JAVASCRIPT, "java", "s.json")
    producer, consumer = found.roles
    assert (producer.settings["retries"], producer.settings["retry.backoff.ms"]) == ("9", "300")
    assert consumer.settings["isolation.level"] == "read_uncommitted"
    assert not [each for each in producer.shifts if each.setting == "partitioner" or each.only]
    study = load(study_of(text, JAVASCRIPT, name="s.json"))
    assert study.scenarios[0].entries[0].settings["produce"]["partitioner"] == "murmur2_random"
    assert any(note.startswith("Its kafkaJS block adds to s.json") for note in study.notes)


@pytest.mark.parametrize("today", ["kafka-python", "aiokafka", "kafka-python@2.0.2"])
def test_a_studys_sheets_start_from_its_own_client(today):
    study = load(study_of(PYTHON_SERVICE, "confluent-kafka", today))
    for client in ("confluent-kafka", today):
        assert study.sheets[client] == translate_file(Path("service.properties"), today, client)


@pytest.mark.parametrize(
    ("text", "clients", "source"),
    [
        ("linger.ms=5", ("confluent-kafka", "java"), "confluent-kafka"),
        ("spring.kafka.producer.acks=1", ("confluent-kafka", "java@3.9.1"), "java 3.9.1"),
        ("linger.ms=5", ("aiokafka",), "java"),
        ("Producer.Flush.Frequency=5ms", ("java",), "sarama"),
    ],
)
def test_whose_file_it_is_taken_to_be(text, clients, source):
    assert all(each.source.startswith(source) for each in load(study_of(text, *clients)).sheets.values())
    assert len(load(study_of(text, *clients)).sheets) == len(clients)


def test_no_sheet_is_made_from_a_guess():
    study = load(study_of("linger_ms=5", "java"))
    assert study.sheets == {}
    assert any("has no migration sheet" in note for note in study.notes)


def test_a_sheet_says_what_each_side_has():
    found = sheet("acks=all", "kafka-python@2.0.2", "kafka-go")
    assert found.abilities["transactions"] == ("no, until 2.2.0", "no")
    assert found.abilities["zstd"] == ("with the package zstandard", "yes")
    assert ["#", "OAUTHBEARER", "yes", "no"] in [line.split() for line in sheet_lines(found)]


@pytest.mark.parametrize("name", needs.LIBRARIES)
def test_what_a_library_is_said_to_have_agrees_with_its_settings_map(name):
    library = load_library(name)
    for version in filter(None, (library.oldest_version, library.default_version)):
        known = library.at(version).settings
        can_be_idempotent = known.rule("produce", "enable.idempotence").fixed != "false"
        assert (library.usage.has("idempotence", version) == "yes") == can_be_idempotent
        only = known.rule("produce", "compression.type").only
        for codec in ("gzip", "snappy", "lz4", "zstd"):
            assert not (only and codec not in only and library.usage.has(codec, version) == "yes")


def test_a_harnesss_own_values_are_no_part_of_a_sheet():
    found = translate_file(INPUTS / "kafkajs-in-flight.json", "kafkajs", "java")
    assert found.roles[0].settings["max.in.flight.requests.per.connection"] == "1"
    assert not {"linger.ms", "batch.size", "buffer.memory"} & {each.setting for each in found.roles[0].shifts}
    for target in ("kafkajs", "platformatic-kafka", "sarama"):
        assert sheet("batch.size=65536\nacks=all", "java", target).roles[0].settings.get("batch.size") is None
