"""OAUTHBEARER in a cluster's file, and the tokens that it leads to. No issuer but fairlane's own is asked."""

import base64
import json
import os
import stat
from dataclasses import replace
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import pytest

from fairlane.clients import Connection, connection_settings, load_library
from fairlane.common.clock import wait_until
from fairlane.common.errors import BadValueError, HostError
from fairlane.common.redaction import Redactor
from fairlane.connection.cluster_file import read_cluster_file
from fairlane.kafka.issuer import Issuer
from fairlane.kafka.tokens import TokenFile, Tokens

START = "bootstrap.servers=127.0.0.1:9\nsecurity.protocol=SASL_SSL\n"
URL = "sasl.oauthbearer.token.endpoint.url=https://127.0.0.1:9/token\n"
OAUTH = f"{START}sasl.mechanism=OAUTHBEARER\n"
MODULE = "org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule required"
AMAZON = "bootstrap.servers=b-1.x.c2.kafka.eu-west-1.amazonaws.com:9098\nsecurity.protocol=SASL_SSL\n"


def read(content):
    Path("c.properties").write_text(content)
    return read_cluster_file(Path("c.properties"))


@pytest.fixture
def issuer():
    running = Issuer(token_life_s=1)
    yield running
    running.stop()


@pytest.mark.parametrize(
    "content",
    [
        f"{OAUTH}{URL}sasl.login.callback.handler.class=org.apache.kafka.OAuthBearerLoginCallbackHandler\n"
        f"sasl.jaas.config={MODULE} \\\n clientId='me' scope='kafka' clientSecret='s3=cret' \\\n"
        " extension_logicalCluster='lkc-1' extension_identityPoolId='pool-2';",
        f"{OAUTH}{URL}sasl.oauthbearer.client.credentials.client.id=me\nsasl.oauthbearer.scope=kafka\n"
        "sasl.oauthbearer.client.credentials.client.secret=s3=cret\n"
        f'sasl.jaas.config={MODULE} extension_logicalCluster="lkc-1" extension_identityPoolId="pool-2";',
        f"{START}{URL}sasl.mechanisms=OAUTHBEARER\nsasl.oauthbearer.method=oidc\nsasl.oauthbearer.client.id=me\n"
        "sasl.oauthbearer.client.secret=s3=cret\nsasl.oauthbearer.scope=kafka\n"
        "sasl.oauthbearer.extensions=logicalCluster=lkc-1, identityPoolId=pool-2",
    ],
    ids=["java", "java-4.1", "librdkafka"],
)
def test_spellings_of_client_credentials(content):
    found, unused = read(content)
    assert (found.username, found.password, found.scope, unused) == ("me", "s3=cret", "kafka", [])
    assert (found.extensions, found.security) == (
        "logicalCluster=lkc-1,identityPoolId=pool-2",
        ("protocol", "oauth"),
    )
    for name in ("java", "librdkafka", "aiokafka", "sarama", "kafkajs"):
        assert "s3=cret" not in repr(connection_settings(load_library(name), "produce", found))


@pytest.mark.parametrize(
    ("content", "fix"),
    [
        (OAUTH, "token.endpoint.url is missing"),
        (f"{OAUTH}{URL}sasl.oauthbearer.client.id=me", "client.secret is missing"),
        (f"{OAUTH}sasl.oauthbearer.token.endpoint.url=file:///token", "starting with https://"),
        (
            f"{OAUTH}{URL}sasl.jaas.config={MODULE} clientId=a clientSecret=b extension_a_b=c;",
            "a name of letters",
        ),
        (f"{START}sasl.mechanism=AWS_MSK_IAM", "set AWS_REGION"),
    ],
)
def test_a_login_that_is_not_whole_is_refused(content, fix, monkeypatch):
    for name in ("AWS_REGION", "AWS_DEFAULT_REGION"):
        monkeypatch.delenv(name, raising=False)
    with pytest.raises(BadValueError, match=fix):
        read(content)


@pytest.mark.parametrize(
    "login",
    [
        "sasl.mechanism=AWS_MSK_IAM\nsasl.jaas.config=software.amazon.msk.auth.iam.IAMLoginModule required;",
        "sasl.mechanism=OAUTHBEARER\n"
        "sasl.login.callback.handler.class=software.amazon.msk.auth.iam.IAMOAuthBearerLoginCallbackHandler",
    ],
)
def test_amazons_signer_signs_for_the_brokers_region(login, monkeypatch):
    """With fixed keys it looks nothing up, and signing sends nothing."""
    dummies = {"ACCESS_KEY_ID": "dummy-id", "SECRET_ACCESS_KEY": "dummy", "EC2_METADATA_DISABLED": "true"}
    for name, value in dummies.items():
        monkeypatch.setenv(f"AWS_{name}", value)
    token = Tokens(read(AMAZON + login)[0]).current()
    query = parse_qs(urlsplit(base64.urlsafe_b64decode(token.value + "==").decode()).query)
    assert query["Action"] == ["kafka-cluster:Connect"]
    assert query["X-Amz-Credential"][0].split("/")[::2] == ["dummy-id", "eu-west-1", "aws4_request"]


def test_the_file_is_private_holds_each_new_token_and_goes(issuer, tmp_path):
    connection = replace(issuer.with_login(Connection("")), extensions="logicalCluster=lkc-1")
    file = TokenFile(Tokens(connection), tmp_path)
    first = json.loads(file.path.read_bytes())
    assert (first["extensions"], stat.S_IMODE(file.path.stat().st_mode)) == (
        {"logicalCluster": "lkc-1"},
        0o600,
    )
    assert wait_until(lambda: json.loads(file.path.read_bytes())["expires_ms"] > first["expires_ms"], 20)
    file.stop()
    assert not list(tmp_path.iterdir())


@pytest.mark.skipif(os.geteuid() != 0, reason="only root runs containers as another user")
def test_a_new_token_belongs_to_the_containers_user_who_has_the_folder(issuer, tmp_path):
    file = TokenFile(Tokens(issuer.with_login(Connection(""))), tmp_path)
    os.chown(tmp_path, 60900, 60900)
    assert wait_until(lambda: file.path.stat().st_uid == 60900, 20)
    file.stop()


def test_a_log_hides_a_token_that_came_after_its_start(issuer):
    log = Redactor([])
    token = Tokens(issuer.with_login(Connection(""))).current().value.encode()
    assert log.feed(b"sent " + token[:30]) + log.feed(token[30:] + b"\n") == b"sent [hidden]\n"


def test_a_wrong_secret_is_named(issuer):
    with pytest.raises(HostError, match=r"refused the login \(invalid_client\)") as raised:
        Tokens(replace(issuer.with_login(Connection("")), password="not-this")).current()
    assert "not-this" not in str(raised.value)
