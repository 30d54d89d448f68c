"""`fairlane translate`, and the same sheet for a client with `properties`."""

import json
from itertools import product
from pathlib import Path

import pytest
from typer.testing import CliRunner

import needs
from fairlane.cli.app import app
from fairlane.common.errors import InputError
from fairlane.study.migration import translate_file
from study_files import entries, load, one_scenario

HASHES = {
    **dict.fromkeys(("librdkafka", "rust-rdkafka", "confluent-kafka"), "crc32"),
    **dict.fromkeys(("confluent-kafka-go", "confluent-kafka-javascript"), "crc32"),
    "sarama": "fnv1a",
    "kafka-go": "round-robin",
    "platformatic-kafka": "murmur2 with its sign bit",
}
PYTHON_SERVICE = """
bootstrap_servers=kafka.example:9092
sasl_plain_password=HUSH
group_id=orders
linger_ms=20
compression_type=lz4
max_block_ms=5000
max_poll_records=100
fetch_max_wait_ms=50
"""


def sheet(text, source, target, name="service.properties"):
    Path(name).write_text(text)
    return translate_file(Path(name), source, target)


def shifts(of_role):
    return {
        each.setting: (each.before, each.after, each.keep)
        for each in of_role.shifts
        if "with a" not in each.only
    }


def test_a_move_from_kafka_python_to_confluent_kafka():
    found = sheet(PYTHON_SERVICE, "kafka-python", "confluent-kafka")
    producer, consumer = found.roles
    assert producer.settings == {"linger.ms": "20", "compression.type": "lz4"}
    assert consumer.settings == {"fetch.wait.max.ms": "50"}
    assert ([*producer.no_equivalent], [*consumer.no_equivalent]) == (["max_block_ms"], ["max_poll_records"])
    assert shifts(producer)["partitioner"] == ("murmur2", "crc32", {"partitioner": "murmur2_random"})
    assert shifts(producer)["enable.idempotence"] == ("true", "false", {"enable.idempotence": "true"})
    assert shifts(producer)["batch.size"] == ("16384", "1000000", {"batch.size": "16384"})
    assert shifts(consumer)["check.crcs"] == ("true", "false", {"check.crcs": "true"})
    assert not shifts(producer).keys() & {"acks", "linger.ms", "retries"}
    assert list(found.left_out.values()) == ["bootstrap_servers, sasl_plain_password", "group_id"]


def test_what_the_command_prints_is_a_settings_file_with_no_secret():
    Path("service.properties").write_text(PYTHON_SERVICE)
    result = CliRunner().invoke(app, "translate service.properties --from kafka-python --to sarama")
    assert result.exit_code == 0
    assert "partitioner: murmur2 becomes fnv1a, so keys go to other partitions" in result.output
    assert "HUSH" not in result.output
    assert "kafka.example" not in result.output
    back = sheet(result.output, "sarama", "kafka-python")
    assert back.roles[0].settings == {"linger_ms": "20", "compression_type": "lz4"}


@pytest.mark.parametrize(("source", "target"), list(product(needs.LIBRARIES, repeat=2)))
def test_a_change_of_partitioner_is_named_for_every_pair(source, target):
    producer, consumer = sheet("acks=all", source, target).roles
    before, after = (HASHES.get(name, "murmur2") for name in (source, target))
    assert shifts(producer).get("partitioner", (before, before))[:2] == (before, after)
    assert source != target or producer.shifts + consumer.shifts == ()


@pytest.mark.parametrize(
    ("target", "settings"),
    [("java", {}), ("kafka-python", {"partitioner": "DefaultPartitioner"})],
)
def test_a_chosen_partitioner_keeps_its_hash(target, settings):
    found = sheet("partitioner=murmur2_random", "librdkafka", target)
    assert (found.roles[0].settings, found.left_out) == (settings, {})
    assert "partitioner" not in shifts(found.roles[0])


def test_a_service_without_idempotence_stays_so_where_the_new_default_would_refuse_it():
    producer, _ = sheet("max.in.flight=10", "librdkafka", "java").roles
    assert producer.settings == {"enable.idempotence": "false", "max.in.flight.requests.per.connection": "10"}


def test_a_value_that_the_new_library_would_refuse_is_left_out_with_the_reason():
    producer, _ = sheet("message.timeout.ms=5000\nlinger.ms=1", "librdkafka", "java").roles
    assert producer.settings == {"linger.ms": "1"}
    assert "must cover linger.ms and request.timeout.ms" in producer.no_equivalent["message.timeout.ms"]


def test_two_versions_of_one_library():
    assert shifts(sheet("acks=all", "java@3.9.1", "java").roles[0]) == {
        "linger.ms": ("0", "5", {"linger.ms": "0"})
    }


@pytest.mark.parametrize(
    ("text", "source", "said"),
    [
        ("acks=1", "kafka-pyton", "--from: there is no library 'kafka-pyton'; did you mean 'kafka-python'"),
        ("acks=1", "java@1.0.0", "--from: the harness of java cannot drive"),
        ("# nothing", "java", "service.properties: holds no setting"),
        ("acks=1\nlinger.ms=soon", "java", "service.properties:2: linger.ms: "),
    ],
)
def test_bad_input_is_named(text, source, said):
    with pytest.raises(InputError, match=said):
        sheet(text, source, "sarama")


def sharing(text, *libraries):
    Path("service.properties").write_text(text)
    clients = {name: {"properties": "service.properties"} for name in libraries}
    return one_scenario("kind: produce", json.dumps(clients))


def test_a_key_of_a_shared_file_that_a_client_lacks_is_listed_and_skips_nobody():
    study = load(sharing("retries=7\nlinger.ms=20", "java", "aiokafka"))
    java, aiokafka = study.scenarios[0].entries
    assert (java.settings["produce"]["retries"], aiokafka.skip) == ("7", None)
    assert aiokafka.settings["produce"]["linger_ms"] == "20"
    assert study.sheets["aiokafka"].roles[0].no_equivalent == {"retries": "it has no such setting"}
    assert "aiokafka runs without these keys of service.properties: producer.retries=7" in study.notes[0]


def test_a_guarantee_or_a_file_of_its_own_still_skips_a_client():
    old = "kafka-python@2.0.2"
    assert "enable.idempotence" in entries(sharing("enable.idempotence=true", "java", old))[old].skip
    assert "retries=7" in entries(sharing("retries=7", "aiokafka"))["aiokafka"].skip


def test_one_librarys_partitioner_is_not_given_to_another():
    found = entries(sharing("partitioner=DefaultPartitioner\nlinger_ms=1", "kafka-python", "confluent-kafka"))
    assert found["kafka-python"].settings["produce"]["partitioner"] == "DefaultPartitioner"
    assert "partitioner" not in found["confluent-kafka"].settings["produce"]
