"""Logins by token, on a broker and an issuer of fairlane's own."""

import re
import time
from dataclasses import replace

import pytest

import needs
from fairlane.conformance import CheckedLibrary, Checker
from fairlane.conformance.table.experiments import EXPERIMENTS
from fairlane.kafka import tokens
from fairlane.runtimes import open_runtime
from runs import fairlane
from shared_broker import new_run_id, shared_broker
from studies import LATENCY, SMALL_BROKER, write_study

pytestmark = pytest.mark.broker
BROKER = SMALL_BROKER | {"login": "oauth", "token_life": "16s"}


@pytest.fixture(scope="module")
def broker(tmp_path_factory):
    needs.program("javac")
    run_id = new_run_id()
    study = write_study(tmp_path_factory.mktemp("oauth"), ["confluent-kafka"], [LATENCY], broker=BROKER)
    with shared_broker(open_runtime("process", run_id, print), run_id, study) as shared:
        yield shared


def hosted_study(folder, connection):
    (folder / "client.properties").write_text(
        f"bootstrap.servers={connection.bootstrap}\nsecurity.protocol=SASL_PLAINTEXT\n"
        f"sasl.mechanism=OAUTHBEARER\nsasl.oauthbearer.token.endpoint.url={connection.token_url}\n"
        "sasl.jaas.config=org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule required "
        f'clientId="{connection.username}" clientSecret="{connection.password}" '
        'extension_logicalCluster="lkc-1";'
    )
    scenario = LATENCY | {"rate": 100, "native.producer.debug": "security,conf"}
    return write_study(folder, ["confluent-kafka"], [scenario], broker={"external": "client.properties"})


@pytest.mark.slow
def test_a_clusters_file_works_as_it_is_and_no_secret_is_stored(broker, tmp_path):
    connection = broker.cluster.connection
    fairlane("run", hosted_study(tmp_path, connection), "--out", tmp_path / "run")
    secrets = re.compile(rb"eyJhbGci[\w-]+\.eyJ|" + connection.password.encode())
    assert [each for each in (tmp_path / "run").rglob("*.*") if secrets.search(each.read_bytes())] == []


@pytest.mark.slow
def test_a_wrong_secret_exits_3_with_the_cause(broker, tmp_path):
    study, began = (
        hosted_study(tmp_path, replace(broker.cluster.connection, password="wrong")),
        time.monotonic(),
    )
    assert "refused the login (invalid_client)" in fairlane("run", study, expect=3, cwd=tmp_path).stderr
    assert time.monotonic() - began < 15


def expiry_of(broker, name):
    return EXPERIMENTS["expiry"].run(Checker(CheckedLibrary.find(name), broker.run_context, broker.cluster))


@pytest.mark.lengthy
@pytest.mark.parametrize("name", [name for name in needs.LIBRARIES if name != "kafka-go"])
def test_a_library_runs_through_three_expiries(broker, name):
    needs.compiler_of(name)
    answer, seen = expiry_of(broker, name)
    assert answer == "yes", seen


@pytest.mark.lengthy
def test_a_client_that_gets_no_new_token_is_cut_off(broker, monkeypatch):
    broker.cluster.token_file(broker.run_context.scratch)
    monkeypatch.setattr(tokens.TokenFile, "_write", lambda *_: None)
    assert expiry_of(broker, "confluent-kafka")[0] != "yes"
