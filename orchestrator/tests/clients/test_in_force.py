"""Where a library acts otherwise than a setting's name suggests, or than its other versions do."""

import json

import pytest

import needs
from fairlane.clients import in_java_terms, load_library
from fairlane.clients.java_terms import BATCH_COUNTS, IDEMPOTENCE, IN_FLIGHT, IN_FLIGHT_PER_PARTITION
from fairlane.clients.translation import Request, translate
from fairlane.common.errors import InputError

GZIP = {"compression.type": "gzip"}
GZIP_LEVEL = "compression.gzip.level"
LONG_TIMEOUT = {"request.timeout.ms": "1200000"}


def library_and_version(client):
    name, _, version = client.partition("@")
    library = load_library(name)
    return library, version or library.default_version


def translated(client, java, role="produce", **rest):
    return translate(*library_and_version(client), Request(role, java, **rest))


def terms_of(client, java, role="produce", **rest):
    library, version = library_and_version(client)
    translation = translated(client, java, role, **rest)
    assert translation.obstacles == []
    return in_java_terms(library.at(version), role, translation.settings)


@pytest.mark.parametrize(
    ("client", "own"), [("sarama", "Producer.CompressionLevel"), ("franz-go", "WithLevel")]
)
def test_javas_default_gzip_level_is_given_to_go_as_6(client, own):
    assert translated(client, GZIP, match=True).settings[own] == "6"
    assert terms_of(client, GZIP, match=True)[GZIP_LEVEL] == "-1"


@pytest.mark.parametrize(
    ("client", "native", "level"),
    [
        ("sarama", {"Producer.CompressionLevel": "-1000"}, "5"),
        ("franz-go", {"WithLevel": "-1"}, "5"),
        ("franz-go@1.21.5", {"WithLevel": "-1"}, "-1"),
    ],
)
def test_gos_default_gzip_level_is_reported_as_what_it_is(client, native, level):
    assert terms_of(client, GZIP, native=native)[GZIP_LEVEL] == level


@pytest.mark.parametrize(
    ("client", "idempotent", "per_partition"),
    [
        ("java", "true", "5"),
        ("franz-go", "true", "5"),
        ("sarama", "false", "1"),
        ("sarama@1.47.0", "false", "5"),
        ("kafka-python", "true", "1"),
        ("kafka-python", "false", "5"),
        ("librdkafka", "true", "1"),
        ("librdkafka", "false", "5"),
    ],
)
def test_five_in_flight_can_be_one_for_each_partition(client, idempotent, per_partition):
    terms = terms_of(client, {IDEMPOTENCE: idempotent, IN_FLIGHT: "5"})
    assert (terms[IN_FLIGHT], terms[IN_FLIGHT_PER_PARTITION]) == ("5", per_partition)


def test_batch_size_says_which_bytes_it_counts():
    counts = {name: terms_of(name, GZIP, match=True)[BATCH_COUNTS] for name in needs.LIBRARIES}
    assert {name for name in counts if counts[name] == "compressed bytes"} == {"java", "franz-go"}
    assert terms_of("franz-go", GZIP)[BATCH_COUNTS] == "uncompressed bytes"
    assert terms_of("franz-go@1.21.5", GZIP, match=True)[BATCH_COUNTS] == "uncompressed bytes"
    assert BATCH_COUNTS not in terms_of("franz-go", {}, match=True)


def test_a_limit_on_records_is_not_reported_as_one_on_requests():
    limit = {"max.request.size": "65536"}
    assert terms_of("aiokafka", limit)["max.request.size"] == "unlimited"
    (obstacle,) = translated("aiokafka", limit, record_size=70000).obstacles
    assert "larger than its max.request.size, 65536 bytes" in obstacle


@pytest.mark.parametrize(
    ("client", "acks", "idempotent"),
    [
        ("java@2.8.2", "1", "false"),
        ("java@3.0.0", "all", "false"),
        ("java@3.0.1", "all", "true"),
        ("java@3.1.0", "all", "false"),
        ("java@3.1.1", "all", "true"),
        ("kafka-python@2.0.2", "1", "false"),
        ("kafka-python@2.3.0", "1", "false"),
        ("kafka-python", "all", "true"),
    ],
)
def test_the_default_guarantees_are_those_of_the_version(client, acks, idempotent):
    terms = terms_of(client, {})
    assert (terms["acks"], terms[IDEMPOTENCE]) == (acks, idempotent)


@pytest.mark.parametrize("name", needs.LIBRARIES)
def test_every_guarantee_is_known_and_acks_agree_with_idempotence(name):
    assert terms_of(name, {}).keys() >= {"acks", IDEMPOTENCE, "compression.type"}
    assert terms_of(name, {}, "consume").keys() >= {"isolation.level", "check.crcs"}
    assert terms_of(name, {"acks": "1"})[IDEMPOTENCE] == "false"
    if name == "kafka-go":
        assert "cannot honour" in translated(name, {IDEMPOTENCE: "true"}).obstacles[0]
    else:
        assert terms_of(name, {IDEMPOTENCE: "true"})["acks"] == "all"


@pytest.mark.parametrize(
    ("client", "lacking"),
    [
        ("confluent-kafka@2.4.0", set()),
        ("confluent-kafka@2.3.0", {"group.protocol"}),
        ("librdkafka@2.1.1", {"group.protocol", "fetch.queue.backoff.ms"}),
    ],
)
def test_an_old_librdkafka_is_given_no_key_that_it_lacks(client, lacking):
    new, old = (translated(each, {}, "consume", match=True).settings for each in ("librdkafka", client))
    assert new.keys() - old.keys() == lacking
    assert terms_of(client, {"group.protocol": "classic"}, "consume")["group.protocol"] == "classic"


def own_library(folder, **keys):
    usual = {"name": "x", "default_version": "0.1", "toolchain": "python", "build": [], "run": ["x"]}
    (folder / "library.yaml").write_text(json.dumps(usual | keys))
    return load_library(str(folder))


def test_a_binding_follows_the_librdkafka_that_it_is_built_on(tmp_path):
    options = {"core": {"use": "build", "default": "2.12.1"}}
    binding = own_library(tmp_path, settings="librdkafka", settings_version="core", options=options)
    request = Request("consume", match=True)
    assert "group.protocol" in translate(binding, "0.1", request).settings
    assert "group.protocol" not in translate(binding.at("0.1", {"core": "2.3.0"}), "0.1", request).settings


def test_the_version_of_a_users_binding_is_not_taken_for_librdkafkas(tmp_path):
    library = own_library(tmp_path, settings="librdkafka")
    assert translate(library, "0.1", Request("consume", {"group.protocol": "consumer"})).obstacles == []


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({"settings_version": "verson"}, "did you mean 'version'"),
        ({"settings": {"before": {"2.0": {"produse": {}}}}}, "did you mean 'produce'"),
        ({"settings": {"before": {"2.0": {"produce": {"rules": {"acks": {"fixd": 1}}}}}}}, "'fixed'"),
        ({"settings": ["java", {"consume": {"rules": {"check.crcs": {"fixd": 1}}}}]}, "'fixed'"),
    ],
)
def test_a_mistake_in_a_maps_changes_is_named(tmp_path, keys, said):
    with pytest.raises(InputError, match=said):
        own_library(tmp_path, **keys)


@pytest.mark.parametrize(
    ("name", "role"),
    [
        (name, role)
        for name in needs.LIBRARIES
        for role in ("produce", "consume")
        if (name, role) != ("kafka-go", "consume")  # its Reader has no such timeout
    ],
)
def test_a_timeout_of_twenty_minutes_leaves_out_no_library(name, role):
    in_force = terms_of(name, LONG_TIMEOUT, role)["request.timeout.ms"]
    assert int(in_force) >= 300000
    assert bool(translated(name, LONG_TIMEOUT, role).warnings) == (in_force != "1200000")


def test_what_must_outlast_a_timeout_is_raised_with_it_but_never_over_the_study():
    assert translated("kafka-python", LONG_TIMEOUT).settings["delivery_timeout_ms"] == "1200000"
    assert (
        translated("kafka-python", LONG_TIMEOUT, "consume").settings["connections_max_idle_ms"] == "1200001"
    )
    assert "delivery_timeout_ms" not in translated("kafka-python@2.0.2", LONG_TIMEOUT).settings
    (obstacle,) = translated("kafka-python", LONG_TIMEOUT, native={"delivery_timeout_ms": "5000"}).obstacles
    assert "raise it to 1200000" in obstacle


def test_a_version_that_the_harness_cannot_drive_is_refused_with_one_that_it_can():
    library = load_library("kafka-python")
    assert "choose 2.0.2 or later" in library.version_refusal("2.0.1")
    assert [library.version_refusal(each) for each in ("2.0.2", "2.0.10", "3.0.13")] == [None] * 3
