"""client.properties as people really have them."""

from pathlib import Path

import javaproperties
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from fairlane.clients import connection_settings, load_library
from fairlane.common.errors import BadValueError
from fairlane.connection.cluster_file import read_cluster_file
from fairlane.kafka.certificates import Authority
from fairlane.study import load_study
from key_stores import KEY_PASSWORD, STORE_PASSWORD, write_stores
from study_files import entries, load, one_scenario, refusal

ADDRESS = "bootstrap.servers=127.0.0.1:9\n"
LOGIN = f"{ADDRESS}security.protocol=SASL_SSL\nsasl.mechanism=PLAIN\n"
EXTERNAL = "broker: {external: {properties: c.properties}}"
PLAIN = "org.apache.kafka.common.security.plain.PlainLoginModule required"


def read(content, folder=Path()):
    path = folder / "c.properties"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_cluster_file(path)[0]


@pytest.mark.parametrize(
    "content",
    [
        f'{LOGIN}sasl.jaas.config={PLAIN} username="me" password="a=b;c$d";',
        f"{LOGIN}sasl.jaas.config : {PLAIN} \\  \n  username='me' \\\n  password = 'a=b;c$d' ;  \n",
        f'\ufeff{LOGIN}sasl.jaas.config={PLAIN} username=me password="a=b;c$d";\n'.replace("\n", " \r\n"),
        f'{LOGIN}sasl.jaas.config={PLAIN} username="me" password="${{SECRET}}";'.encode("utf-16"),
        f"# caf\xe9\n{LOGIN}sasl.jaas.config=${{env:JAAS}}".encode("latin-1"),
        "metadata.broker.list=SASL_SSL://127.0.0.1:9\nsecurity.protocol=sasl_ssl\nsasl.mechanisms=PLAIN\nsasl.username=me\nsasl.password=a=b;c$d",
        "spring.kafka.bootstrap-servers=${NOWHERE:127.0.0.1:9}\nspring.kafka.properties.security.protocol=SASL_SSL\n"
        f'spring.kafka.properties.sasl.jaas.config={PLAIN} username="me" password="a=b;c$d";',
    ],
    ids=range(7),
)
def test_spellings_of_one_login(content, monkeypatch):
    monkeypatch.setenv("SECRET", "a=b;c$d")
    monkeypatch.setenv("JAAS", f'{PLAIN} username="me" password="a=b;c$d";')
    found = read(content)
    assert (found.bootstrap, found.protocol, found.mechanism) == ("127.0.0.1:9", "SASL_SSL", "PLAIN")
    assert (found.username, found.password) == ("me", "a=b;c$d")
    assert "a=b" not in repr(found)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.text(st.characters(categories=["L", "N", "P", "S"]) | st.sampled_from("\\\"' ;="), min_size=1))
def test_any_password_survives_the_way_to_java_and_back(password):
    first = read(f"{LOGIN}sasl.username=me\nsasl.password=x")
    sent = connection_settings(
        load_library("java"), "produce", type(first)(**vars(first) | {"password": password})
    )
    assert read(javaproperties.dumps(sent).replace("${", "$${")).password == password


@pytest.fixture(scope="module")
def stores(tmp_path_factory):
    folder, authority = tmp_path_factory.mktemp("stores"), Authority()
    return folder, (authority.certificate, *write_stores(folder, authority))


@pytest.mark.parametrize(
    "lines",
    [
        f"ssl.truststore.location=trust.jks\nssl.keystore.location=client.jks\nssl.keystore.password={STORE_PASSWORD}\nssl.key.password={KEY_PASSWORD}",
        f"ssl.truststore.location=trust.p12\nssl.truststore.password={STORE_PASSWORD}\nssl.keystore.location=file:client.p12\nssl.keystore.password={STORE_PASSWORD}",
        f"ssl.truststore.location=ca.pem\nssl.keystore.location=client.pem\nssl.key.password={STORE_PASSWORD}",
        "ssl.ca.location=ca.pem\nssl.certificate.location=client.crt\nssl.key.location=client.key",
        "ssl.truststore.certificates={0}\nssl.keystore.certificate.chain={1}\nssl.keystore.key={2}",
    ],
    ids=["jks", "pkcs12", "pem", "librdkafka", "inline"],
)
def test_every_kind_of_store_gives_the_same_pem(stores, lines):
    folder, pems = stores
    inline = [pem.strip().replace("\n", " \\\n  ") for pem in pems]
    found = read(f"{ADDRESS}security.protocol=SSL\n{lines.format(*inline)}", folder)
    assert (found.ca, found.certificate, found.key) == pems


@pytest.mark.parametrize("store", ["client.jks", "client.p12", "client.pem", "trust.jks", "ca.pem"])
def test_a_store_that_gives_no_key_names_the_passwords(stores, store):
    with pytest.raises(BadValueError, match=r"ssl\.keystore\.location: .*ssl\.key\.password"):
        read(
            f"{ADDRESS}security.protocol=SSL\nssl.keystore.location={store}\nssl.key.password=wrong",
            stores[0],
        )


@pytest.mark.parametrize(
    ("content", "said"),
    [
        ("acks=all", "bootstrap.servers is missing"),
        (
            'bootstrap.servers="me:HUSH@host"',
            "c.properties:1: broker.external.properties: bootstrap.servers: write host:port",
        ),
        (f"{ADDRESS}security.protocol=TLS", "choose from PLAINTEXT"),
        (f"{ADDRESS}security.protocol=SASL_SSL\nsasl.mechanism=GSSAPI", "can log in by PLAIN"),
        (f'{LOGIN}sasl.jaas.config={PLAIN} username="me"\n  password="HUSH";', "has no password"),
        (f"{LOGIN}sasl.username=me\nsasl.password=HUSH${{NOWHERE}}", "NOWHERE is not set"),
        (f"{ADDRESS}security.protocol=SSL\nssl.truststore.location=absent.jks", "is not a file"),
        (f"{ADDRESS}x=HUSH\\user", "c.properties:2"),
    ],
)
def test_a_mistake_names_its_line_and_no_value(content, said):
    Path("c.properties").write_text(content)
    message = refusal(one_scenario("kind: produce, rate: 1k", top=EXTERNAL))
    assert said in message
    assert "HUSH" not in message


def test_other_keys_are_listed_and_nothing_private_is_in_the_study():
    read(f"{LOGIN}sasl.username=me\nsasl.password=HUSH\nschema.registry.url=https://HUSH\nHUSH/rest+of=it")
    study = load(one_scenario("kind: latency, rate: 1k", top=EXTERNAL))
    assert study.notes == (
        "Ignored in c.properties: schema.registry.url, line 7 (no part of the connection).",
    )
    assert "HUSH" not in study.model_dump_json()
    assert "127.0.0.1" not in study.model_dump_json()
    assert study.scenarios[0].workload.replication is None


@pytest.mark.parametrize("kind", ["produce", "consume", "capacity"])
def test_unpaced_load_on_an_existing_cluster_needs_leave(kind):
    read(ADDRESS)
    assert "allow_unpaced: true" in refusal(one_scenario(f"kind: {kind}", top=EXTERNAL))
    assert load(one_scenario(f"kind: {kind}, broker.external.allow_unpaced: true", top=EXTERNAL)).scenarios


def test_a_built_in_study_can_be_pointed_at_a_file_in_the_current_folder():
    read(ADDRESS)
    study = load_study(
        "quick", overrides=["broker.external.properties=c.properties", "broker.external.allow_unpaced=true"]
    )
    assert study.scenarios[0].broker.external.properties == str(Path.cwd() / "c.properties")


def test_a_services_file_is_translated_and_yields_to_a_sweep():
    Path("s.properties").write_text(
        "producer.acks=1\nacks=0\nkafka.producer.batch.size=32768\n"
        "queue.buffering.max.ms=7\nlinger.ms = 9\n"
        "fetch.wait.max.ms=40\nsasl.password=${NOWHERE}\ninterceptor.classes=x\nenable.auto.commit=true"
    )
    clients = "{java: {properties: s.properties}, confluent-kafka: {extends: java, library: confluent-kafka}}"
    text = one_scenario("kind: latency, rate: 1k, match: false, sweep: {producer.linger.ms: [3]}", clients)
    found = entries(text)
    assert found["java"].settings == {
        "produce": {"acks": "1", "batch.size": "32768", "linger.ms": "3"},
        "consume": {"fetch.max.wait.ms": "40"},
    }
    assert found["confluent-kafka"].settings["consume"] == {"fetch.wait.max.ms": "40"}
    assert load(text).notes == (
        "Ignored in s.properties: acks, queue.buffering.max.ms (another key overrides it); "
        "sasl.password (the connection comes from `broker`); "
        "interceptor.classes (not among the settings that fairlane carries over); "
        "enable.auto.commit (the scenario decides it).",
    )
    Path("s.properties").write_text("\nacks=most")
    assert "s.properties:2: producer.acks:" in refusal(text)
