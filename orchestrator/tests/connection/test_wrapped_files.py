"""Settings in a .env file, a manifest or a Compose file, and files from which none can be read."""

import json
import shlex
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fairlane.common.errors import BadValueError, InputError
from fairlane.connection.cluster_file import read_cluster_file
from fairlane.connection.env_file import env_document
from fairlane.connection.reading import read_settings_file
from fairlane.study.migration import translate_file
from study_files import entries, one_scenario, refusal

INPUTS = Path(__file__).parent / "inputs"
ACKS, LINGER = "SPRING_KAFKA_PRODUCER_ACKS", "SPRING_KAFKA_PRODUCER_PROPERTIES_LINGER_MS"
WANTED = {"acks": "1", "linger.ms": "12"}
CONFIG_MAP = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: shop}\ndata:\n"
POD = "apiVersion: v1\nkind: Pod\nspec:\n  containers:\n  - name: app\n"
BROKER = "  kafka:\n    image: kafka\n    environment: {KAFKA_NODE_ID: 1, KAFKA_COMPRESSION_TYPE: lz4}\n"


def saved(name, text):
    Path(name).write_text(text)
    return Path(name)


def study_with(path):
    return one_scenario("kind: produce, match: false", json.dumps({"java": {"properties": str(path)}}))


def producer_of(path):
    """The same from `translate` and in a study."""
    found = translate_file(path, "java", "java").roles[0].settings
    assert entries(study_with(path))["java"].settings["produce"] == found
    return found


def refused(path):
    with pytest.raises(InputError) as error:
        translate_file(path, "java", "confluent-kafka")
    assert str(error.value).split(": ", 1)[1] in refusal(study_with(path))
    return str(error.value)


def test_the_sample_files():
    assert producer_of(INPUTS / "configmap.yaml") == WANTED
    assert producer_of(INPUTS / "dotenv-export.env") == {"acks": "1", "linger.ms": "25"}
    assert "seems to be Python source code; copy the Kafka client's" in refused(INPUTS / "python-dict.py")
    said = refused(INPUTS / "quarkus-prod.properties")
    assert "quarkus-prod.properties:3: %prod.kafka.linger.ms: this seems to be a Quarkus file" in said


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (".env", f"{ACKS}=\"1\" # the leader\n\n{LINGER}='12'\n"),
        (".env.production", f"{ACKS}=all\n{ACKS}=1\nWAIT=12\n{LINGER}=$WAIT\nOTHER=$(date)"),
        ("variables.txt", f'{ACKS}=${{NOT_SET:-1}}\n{LINGER}="${{NOT_SET-12}}"'),
        ("start.sh", f"#!/bin/sh\nexport {ACKS}=1\nexport {LINGER}=12"),
        ("app.env", 'acks="1"\nlinger_ms=12'),
        ("m.yaml", CONFIG_MAP + f"  {ACKS}: '1'\n  {LINGER}: '12'\n  LOG: debug"),
        ("m.yaml", CONFIG_MAP + "  acks: '1'\n  linger.ms: '12'"),
        (
            "m.yaml",
            CONFIG_MAP + "  log.xml: <kafka/>\n  list.json: '[1]'\n  application.yml: |\n    spring.kafka:\n"
            "      producer: {acks: 1, properties: {linger.ms: 12}}\n---\napiVersion: v1\nkind: Service",
        ),
        (
            "m.json",
            '{"apiVersion": "v1", "kind": "List", "items": '
            '[{"apiVersion": "v1", "kind": "ConfigMap", "data": {"client": "acks=1\\nlinger.ms=12"}}]}',
        ),
        (
            "pod.yaml",
            POD + f"    env:\n    - {{name: {ACKS}, value: '1'}}\n    - {{name: {LINGER}, value: '12'}}\n"
            "    - {name: DB, valueFrom: {secretKeyRef: {name: db}}}",
        ),
        ("compose.yaml", f"services:\n{BROKER}  app:\n    environment:\n      {ACKS}: 1\n      {LINGER}: 12"),
        ("compose.yaml", f"services:\n  app:\n    environment:\n    - {ACKS}=${{A:-1}}\n    - {LINGER}=12"),
        (
            "compose.yaml",
            f"x-all: &all {{{ACKS}: 1}}\nservices:\n  app:\n    environment: {{<<: *all, {LINGER}: 12}}",
        ),
    ],
    ids=range(13),
)
def test_settings_are_read_where_there_is_one_clear_choice(name, text):
    assert producer_of(saved(name, text)) == WANTED


def test_compose_takes_its_env_files_and_fills_in_variables(monkeypatch):
    saved("app.env", f"{ACKS}=1\n{LINGER}=99")
    saved(".env", "WAIT=12")
    text = "services:\n  app:\n    env_file: [app.env, {path: none.env, required: false}]\n"
    path = saved("compose.yaml", text + f"    environment: ['{LINGER}=${{WAIT}}']")
    assert producer_of(path) == WANTED
    assert read_settings_file(path).also_read == [Path(".env"), Path("app.env")]
    assert translate_file(path, "java", "java").file == "compose.yaml (service app)"
    monkeypatch.setenv("WAIT", "3")
    assert producer_of(path)["linger.ms"] == "3"


@pytest.mark.parametrize(
    ("name", "text", "said"),
    [
        (
            "m.yaml",
            CONFIG_MAP + "  a.properties: acks=1\n  b.properties: acks=0",
            "in 2 places: a.properties in ConfigMap shop, b.properties in ConfigMap shop; save the one",
        ),
        (
            "c.yml",
            f"services:\n  a: {{environment: [{ACKS}=1]}}\n  b: {{environment: [{ACKS}=0]}}",
            "a Compose file with Kafka settings in 2 places: service a, service b",
        ),
        ("c.yml", f"services:\n{BROKER}", "no setting was read. This seems to be a Compose file"),
        ("c.yml", f"services:\n  a: {{extends: b, environment: [{ACKS}=1]}}", "service a extends another"),
        ("c.yml", "services:\n  a: {env_file: gone.env}", "gone.env is not a file"),
        ("m.yaml", CONFIG_MAP + "  LOG: debug", "seems to be a Kubernetes ConfigMap"),
        ("m.yaml", "apiVersion: v1\nkind: Secret\ndata: {a: HUSH}", "seems to be a Kubernetes Secret"),
        ("m.yaml", CONFIG_MAP + "  a.properties: |\n    acks=1\n    linger.ms=soon", "m.yaml:7: "),
        ("m.yaml", CONFIG_MAP + "  a.properties: '%prod.kafka.acks=1'", "a Quarkus file"),
        ("p.yaml", POD + f"    env: [{{name: {ACKS}, valueFrom: {{a: b}}}}]", "known only in the cluster"),
        (".env", "KAFKA_LINGER_MS=5\nDB=HUSH", "environment variables, with KAFKA_LINGER_MS (only the"),
        (".env", f"A=1\n\n{ACKS}='1\nB=HUSH", ".env:3: write NAME=value"),
        (".env", f"{ACKS}=${{NOT_SET}}", "the variable NOT_SET is not set"),
        (".env", f"{ACKS}=pa$HUSH", "the variable after its $ is not set"),
        (".env", "A=xx\n" + "A=$A$A$A$A\n" * 8 + f"{ACKS}=$A$A$A$A", "passes the limit"),
        ("kafka.js", "module.exports = {\n  acks: 1,\n};", "JavaScript source code"),
        ("pasted.txt", "producer = KafkaProducer(\n  linger_ms=5\n)", "source code"),
        ("a.conf", "kafka-clients {\n  linger.ms = 5\n}", "HOCON"),
        ("notes.txt", "Remember to call the office", "no setting was read"),
        ("a.yml", "kafka:\n  bootstrap.servers: h:1\n  producers.default.linger.ms: 5", "default.linger.ms"),
        ("a.yml", "spring.cloud.stream.kafka.binder.configuration.acks: 1", "a Spring Boot file"),
        ("a.properties", "kafka.acks=all\nmp.messaging.outgoing.a.topic=a", "SmallRye's defaults"),
        (
            "a.properties",
            "quarkus.x=1\nwait=9\nkafka.linger.ms=${wait:2}",
            "wait: this seems to be a Quarkus",
        ),
    ],
    ids=range(23),
)
def test_a_file_that_gives_no_clear_settings_is_refused_with_the_cause(name, text, said):
    message = refused(saved(name, text))
    assert said in message
    assert "HUSH" not in message


def test_a_client_that_is_left_on_its_defaults_still_has_a_sheet():
    path = saved("a.properties", "bootstrap.servers=h:1\ngroup.id=a\nkey.serializer=S\nhttp.timeout=5")
    assert producer_of(path) == {}


def test_a_quarkus_file_is_read_for_what_its_rules_leave_alone():
    text = "quarkus.http.port=1\n%dev.kafka.bootstrap.servers=h:1\nkafka.acks=1\nkafka.linger.ms=12"
    assert producer_of(saved("a.properties", text)) == WANTED
    with pytest.raises(BadValueError, match="Quarkus"):
        read_cluster_file(Path("a.properties"))
    text = "kafka.bootstrap.servers=h:1\nmp.messaging.outgoing.a.acks=1"
    assert read_cluster_file(saved("b.properties", text))[0].bootstrap == "h:1"


def test_a_login_in_a_env_file_keeps_its_signs():
    text = (
        "bootstrap_servers=h:1\nsecurity_protocol=SASL_SSL\nsasl_mechanism=PLAIN\n"
        "sasl_plain_username=\"a b\"\nsasl_plain_password='$x ${y} #z'"
    )
    found = read_cluster_file(saved(".env", text))[0]
    assert (found.username, found.password) == ("a b", "$x ${y} #z")


@settings(derandomize=True, deadline=None)
@given(st.text('ab1 #$="{}:;', min_size=1).map(str.strip), st.sampled_from(["", "export "]))
def test_a_value_that_is_quoted_for_a_shell_is_read_as_it_was(value, prefix):
    (pair,) = env_document(f"# first\n\n{prefix}NAME={shlex.quote(value)} # last\n", "f")
    assert (pair.key, pair.text, pair.place.line, pair.problem) == ("NAME", value, 3, None)
