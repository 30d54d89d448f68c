"""A service's own file, read as its own program reads it."""

import json
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from fairlane.clients import builtin_libraries, load_library
from fairlane.common.errors import BadValueError
from fairlane.connection.cluster_file import read_cluster_file
from fairlane.connection.reading import read_settings_file
from fairlane.study.expand.service_file import settings_in
from study_files import load, one_scenario, refusal

INPUTS = Path(__file__).parent / "inputs"
PLAIN = "org.apache.kafka.common.security.plain.PlainLoginModule required"
CONNECTS_OWN = {"acks": "all", "enable.idempotence": "false", "max.in.flight.requests.per.connection": "1"}
in_one_folder = settings(suppress_health_check=[HealthCheck.function_scoped_fixture], deadline=None)


def saved(content, name="s.properties"):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return Path(name)


def study_text(path, library):
    clients = json.dumps({"mine": {"library": library, "properties": str(path)}})
    return one_scenario("kind: latency, rate: 100, match: false", clients)


def applied(path, library="java"):
    """The producer's and the consumer's settings, and the notes."""
    study = load(study_text(path, library))
    (entry,) = study.scenarios[0].entries
    assert entry.skip is None
    return entry.settings["produce"], entry.settings["consume"], " ".join(study.notes)


@pytest.mark.parametrize(
    ("name", "producer", "consumer", "listed"),
    [
        ("var-default-acks.properties", {"acks": "all"}, {}, None),
        ("var-dotted.properties", {"batch.size": "65536"}, {}, "shop.batch (not under spring.kafka)"),
        (
            "spring-roles.yml",
            {"request.timeout.ms": "9000"},
            {"request.timeout.ms": "70000"},
            "billing.http.retries",
        ),
        (
            "spring-precedence.properties",
            {"batch.size": "200000"},
            {},
            "batch-size (another key overrides it)",
        ),
        ("spring-brackets.properties", {"linger.ms": "35", "batch.size": "131072"}, {}, None),
        ("spring-fetch.properties", {}, {"fetch.min.bytes": "65536", "fetch.max.wait.ms": "40"}, None),
        ("spring-enum.properties", {}, {"isolation.level": "read_committed"}, None),
        (
            "connect-override.properties",
            CONNECTS_OWN | {"batch.size": "400000", "linger.ms": "15"},
            {},
            "name, batch.size (Connect gives",
        ),
        (
            "kafka-python.properties",
            {"acks": "all", "linger.ms": "20", "batch.size": "131072", "compression.type": "lz4"},
            {"max.poll.records": "100"},
            "bootstrap_servers",
        ),
        (
            "librdkafka-own.conf",
            {"compression.type": "zstd", "compression.zstd.level": "9"},
            {"max.partition.fetch.bytes": "4000000"},
            "linger.ms, queued.max.messages.kbytes, partitioner (it has no counterpart in java)",
        ),
        ("librdkafka-zero.conf", {"delivery.timeout.ms": "2147483647"}, {}, None),
    ],
)
def test_what_java_gets_from_each_dialect(name, producer, consumer, listed):
    *found, notes = applied(INPUTS / name)
    assert found == [producer, consumer]
    assert listed in notes if listed else notes == ""


@pytest.mark.parametrize(
    ("name", "library", "consumers"),
    [
        ("kafka-python.properties", "kafka-python", {"max_poll_records"}),
        ("librdkafka-own.conf", "confluent-kafka", {"queued.max.messages.kbytes", "fetch.message.max.bytes"}),
        ("librdkafka-zero.conf", "rust-rdkafka", set()),
        ("backoff-librdkafka.conf", "confluent-kafka", {"retry.backoff.ms"}),
    ],
)
def test_a_library_takes_its_own_keys_as_they_are(name, library, consumers):
    written = dict(line.split("=") for line in (INPUTS / name).read_text().split() if "bootstrap" not in line)
    producer, consumer, _ = applied(INPUTS / name, library)
    assert (producer | consumer, consumer.keys()) == (written, consumers)


def test_a_key_for_both_roles_goes_to_the_one_that_has_it():
    assert applied(saved("retry.backoff.ms=250"), "sarama")[:2] == ({"Producer.Retry.Backoff": "250"}, {})


SPRING = """
spring:
  profiles.active: ${STAGE:dev}
  kafka:
    properties: {linger.ms: 1, fetch.min.bytes: 7}
    producer:
      batch_size: 1kb
      linger-ms: 99
      properties:
        "[max.request.size]": ${a.b:${NOT_SET:2000000}}
---
spring.config.activate.on-profile: prod
spring.kafka:
  producer.properties.linger.ms: 2
  consumer: {fetchMaxWait: PT1.5S, fetch-min-size: 8}
"""


def test_spring_profiles_count_only_when_active(monkeypatch):
    path = saved(SPRING, "application.yml")
    saved("spring.kafka.producer.batch-size=2KB", "application-prod.properties")
    producer, consumer, notes = applied(path)
    assert producer == {"linger.ms": "1", "batch.size": "1024", "max.request.size": "2000000"}
    assert consumer == {"fetch.min.bytes": "7"}
    assert "spring.kafka.producer.linger-ms (Spring has no such property" in notes
    assert "fetch-min-size (its profile is not active" in notes
    monkeypatch.setenv("STAGE", "prod")
    monkeypatch.setenv("A_B", "3000000")
    producer, consumer, _ = applied(path)
    assert producer == {"linger.ms": "2", "batch.size": "2048", "max.request.size": "3000000"}
    assert consumer == {"fetch.min.bytes": "8", "fetch.max.wait.ms": "1500"}


@pytest.mark.parametrize(
    ("name", "text", "producer", "consumer"),
    [
        (
            "a.env",
            "SPRING_KAFKA_PRODUCER_BATCH_SIZE=9\nSPRING_KAFKA_PROPERTIES_LINGER_MS=3",
            {"batch.size": "9", "linger.ms": "3"},
            {},
        ),
        ("yaml.txt", "spring:\n  kafka:\n    producer:\n      acks: 0\nother:\n  acks: 1", {"acks": "0"}, {}),
        (
            "k.conf",
            "[default]\ntopic.request.required.acks=1\n[consumer]\nfetch.wait.max.ms=9",
            {"acks": "1"},
            {"fetch.max.wait.ms": "9"},
        ),
        (
            "c.json",
            '{"name": "x", "config": {"connector.class": "X", "consumer.override.fetch.min.bytes": 5}}',
            CONNECTS_OWN,
            {"fetch.min.bytes": "5"},
        ),
        (
            "streams.properties",
            "application.id=a\nmain.consumer.fetch.min.bytes=3\nconsumer.fetch.min.bytes=2\nfetch.min.bytes=1\n"
            "restore.consumer.max.poll.records=5\nprocessing.guarantee=exactly_once_v2",
            {"linger.ms": "100", "enable.idempotence": "true"},
            {"fetch.min.bytes": "3", "max.poll.records": "1000", "isolation.level": "read_committed"},
        ),
    ],
)
def test_other_shapes_of_file(name, text, producer, consumer):
    assert applied(saved(text, name))[:2] == (producer, consumer)


@pytest.mark.parametrize("name", ["spring-roles.yml", "spring-fetch.properties", "librdkafka-own.conf"])
@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace("\n", " \r\n").encode("utf-8-sig"),
        lambda text: text.replace("\n", "\r").encode("utf-16"),
        lambda text: f"# Größe\n{text.strip()}".encode("latin-1"),
        lambda text: f"# 設定\n\n{text.replace('=', ' = ')}\n\n".encode(),
    ],
)
def test_however_it_was_saved(name, save):
    assert applied(saved(save((INPUTS / name).read_text()), name)) == applied(INPUTS / name)


@pytest.mark.parametrize(
    ("name", "text", "said"),
    [
        (
            "s",
            "acks=${ACKS:-1}",
            "s:1: clients.mine.properties: acks: ACKS is not set, and its default is 1 to a shell",
        ),
        ("s", "spring.kafka.producer.acks=${a}\na=${b}\nb=${a}", "go round in a circle"),
        ("s", "spring.kafka.producer.acks=${shop.acks}", "spring.kafka.producer.acks: shop.acks is not set"),
        ("s", "spring.kafka.producer.batch-size=16KiB", "write it like 16384 or 16KB"),
        ("s", "spring.kafka.producer.batch-size=1\nspring.kafka.producer.batchSize=2", "another spelling"),
        ("s", "linger_ms=20 # fast", "linger_ms: takes a plain number"),
        ("s", "acks=all sasl.password=HUSH", "producer.acks"),
        (
            "s.yml",
            "spring:\n  kafka:\n    password: *HUSH",
            "s.yml:3: clients.mine.properties: not valid YAML",
        ),
        ("s.yml", "spring:\n  a: {{ HUSH }}", "template"),
        (
            "s.yml",
            "a: &a {x: 1, y: 1}\n"
            + "".join(f"{b}: &{b} [{f'*{a},' * 9}]\n" for a, b in zip("abcdefgh", "bcdefghi", strict=True)),
            "limit",
        ),
        ("s", "# exported\n", "holds no setting"),
        ("s", "a=x\\\n" + "  x\\\n" * 20_000 + "y\nacks=most", "s:20003: producer.acks"),
        ("s", "a=1\n" * 20_001, "limit of 20,000 keys"),
        ("s", "#" * (4 * 2**20 + 1), "limit of 4 MiB"),
    ],
    ids=range(14),
)
def test_what_is_unclear_is_refused_by_its_key(name, text, said):
    message = refusal(study_text(saved(text, name), "java"))
    assert said in message
    assert "HUSH" not in message


NAMES = [
    "acks",
    "retries",
    "linger.ms",
    "batch.size",
    "batch-size",
    "linger_ms",
    "queue.buffering.max.ms",
    "odd.one",
]
NAMES += [
    "fetch.min.bytes",
    "fetch-min-size",
    "group.id",
    "sasl.password",
    "Producer.Retry.Max",
    "properties[acks]",
]
PREFIXES = [
    "",
    "producer.",
    "consumer.",
    "kafka.",
    "producer.override.",
    "main.consumer.",
    "admin.",
    "other.",
]
PREFIXES += [f"spring.kafka.{part}" for part in ("", "producer.", "consumer.properties.", "listener.")]
generated_keys = st.lists(
    st.builds(str.__add__, st.sampled_from(PREFIXES), st.sampled_from(NAMES)), max_size=12
)


@in_one_folder
@given(
    generated_keys, st.sampled_from(builtin_libraries()), st.sampled_from(["f.properties", "f.conf", "f.yml"])
)
def test_every_key_of_a_service_is_used_or_listed_by_name(keys, library, name):
    keys, is_yaml = list(dict.fromkeys(keys)), name.endswith(".yml")
    path = saved("".join(f'"{key}": 1\n' if is_yaml else f"{key}=1\n" for key in keys), name)
    pairs, unused = settings_in(read_settings_file(path), load_library(library))
    used = {pair.place.line for pair in pairs} - {0}
    listed = {each.pair.place.line: each.pair.label for each in unused if each.reason}
    assert listed == {line: key for line, key in enumerate(keys, 1) if line not in used}


@in_one_folder
@given(generated_keys)
def test_every_other_key_of_a_cluster_is_listed(keys):
    prefix = "spring.kafka.properties." if any(key.startswith("spring") for key in keys) else ""
    lines = [
        f"{prefix}bootstrap.servers=h:1",
        f"{prefix}security.protocol=SSL",
        *(f"{key}=1" for key in keys),
    ]
    connection, unused = read_cluster_file(saved("\n".join(lines)))
    assert connection.protocol == "SSL"
    assert sorted(each.pair.place.line for each in unused) == list(range(3, len(lines) + 1))


def test_a_line_that_may_be_the_rest_of_a_password_is_listed_by_number():
    notes = applied(saved("ssl.key.password=abc\nHUSHrest=x\nMIIEvQIBADANBgkq9w0HUSH==\nacks=1\nmyKey=2"))[2]
    assert "line 2, line 3, myKey" in notes
    assert "HUSH" not in notes


def login_of(path):
    found = read_cluster_file(path)[0]
    return found.protocol, found.username, found.password


def test_spring_and_connect_logins():
    assert login_of(INPUTS / "spring-brackets-login.properties") == ("SASL_SSL", "ann", "made-up")
    assert login_of(INPUTS / "connect-three-logins.properties") == ("SASL_SSL", "worker", "made-up-1")
    unused = read_cluster_file(INPUTS / "connect-three-logins.properties")[1]
    assert [each.pair.label for each in unused] == ["producer.sasl.jaas.config", "consumer.sasl.jaas.config"]


def test_a_config_provider_is_resolved_or_refused():
    text = (INPUTS / "var-provider-login.properties").read_text()
    with pytest.raises(BadValueError, match=r"sasl\.jaas\.config: /run/vault/login\.txt is not a file"):
        login_of(saved(text))
    saved('user=ann\npass=a"b', "login.txt")
    assert login_of(saved(text.replace("/run/vault/", ""))) == ("SASL_PLAINTEXT", "ann", 'a"b')
    with pytest.raises(BadValueError, match="not one of Kafka's own"):
        login_of(saved(text.replace("file", "vault")))


@pytest.mark.parametrize(
    "text",
    [
        "bootstrap_servers=h:1\nsecurity_protocol=SASL_SSL\nsasl_mechanism=PLAIN\nsasl_plain_username=me\nsasl_plain_password=pw",
        f"bootstrap.servers=h:1\nproducer.security.protocol=SASL_SSL\n"
        f'producer.sasl.jaas.config={PLAIN} username=me password="pw";',
        "spring:\n  kafka:\n    bootstrap-servers:\n      - h:1\n      - i:2\n"
        "    security.protocol: SASL_SSL\n"
        "    properties.sasl.mechanism: PLAIN\n"
        "    jaas: {enabled: true, options: {username: me, password: pw}}",
    ],
)
def test_other_spellings_of_a_login(text):
    assert login_of(saved(text)) == ("SASL_SSL", "me", "pw")


@pytest.mark.parametrize(
    ("lines", "said"),
    [
        ("bootstrap.servers=h:1\nSECURITY.PROTOCOL=SSL", "SECURITY.PROTOCOL: this asks for security"),
        ("bootstrap.servers=SASL_SSL://h:1", "asks for security"),
        ("bootstrap.servers=h:1\nssl.ca.location=ca.pem", "asks for security"),
        ("spring.kafka.bootstrap-servers=h:1\nspring.kafka.security-protocol=SSL", "asks for security"),
        (
            "spring.kafka.bootstrap-servers=h:1\n#---\nspring.config.activate.on-profile=prod\n"
            "spring.kafka.security.protocol=SSL",
            "asks for security",
        ),
        (
            "bootstrap.servers=h:1\nsecurity.protocol=SSL\nproducer.ssl.x=1\nconsumer.bootstrap.servers=i:1",
            "different ways",
        ),
    ],
)
def test_security_is_never_dropped(lines, said):
    with pytest.raises(BadValueError, match=said):
        read_cluster_file(saved(lines))
