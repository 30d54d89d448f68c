"""A cluster that fairlane did not start: gets in, or says at once why it cannot."""

import json
import re
import secrets
from functools import partial
from pathlib import Path

from confluent_kafka import KafkaError, KafkaException
from confluent_kafka.admin import AdminClient

from fairlane.clients import Connection
from fairlane.common.clock import wait_until
from fairlane.common.errors import BadValueError, HostError, InputError
from fairlane.common.files import POD_INPUTS
from fairlane.connection.cluster_file import read_cluster_file
from fairlane.kafka.admin import quiet_connection
from fairlane.kafka.cluster import Cluster
from fairlane.kafka.errors import BrokerLostError, RefusedError
from fairlane.kafka.tokens import tokens_of
from fairlane.model.study import Broker, External

_PATIENCE_S = 8
_REFUSED_CERTIFICATE = re.compile(r"certificate required|bad certificate|unknown ca|certificate unknown")


def run_prefix(spec: Broker, run_id: str) -> str:
    """What the name of every topic and group of a run starts with."""
    return f"{spec.external.prefix if spec.external else 'fairlane'}-{run_id}-"


def connect(spec: Broker) -> Cluster:
    assert spec.external is not None
    connection = read_connection(spec.external)
    if cause := _why_no_answer(connection):
        raise HostError(f"{spec.external.properties}: {connection.hide_secrets(cause)}")
    return Cluster(spec, connection)


def check_may_create(cluster: Cluster, run_id: str, replication: int | None) -> None:
    """Asks the cluster whether it would make a topic, and makes none."""
    assert cluster.spec.external is not None
    prefix = run_prefix(cluster.spec, run_id)
    try:
        cluster.admin.try_creating(prefix + secrets.token_hex(4), replication)
    except (RefusedError, BrokerLostError) as error:
        raise HostError(
            f"{cluster.spec.external.properties}: cannot create topics: {error}\nA run needs the rights to "
            f"create, write, read and delete topics, and to read groups, that start with "
            f"{cluster.spec.external.prefix}-. broker.external.prefix sets another start, "
            "and `replication` the number of replicas."
        ) from error


def read_connection(external: External) -> Connection:
    if Path(external.properties).parent == POD_INPUTS:  # a Secret, made of what the user's file gave
        return Connection(**json.loads(Path(external.properties).read_bytes()))
    try:
        connection, _ = read_cluster_file(Path(external.properties))
    except BadValueError as error:
        raise InputError(f"{error.place or 'broker.external.properties'}: {error}") from None
    if (connection.protocol, connection.security) != (external.protocol, external.security):
        raise InputError(
            f"{external.properties} secures the connection in another way than when the run began. "
            "Restore it, or run anew."
        )
    return connection


def _why_no_answer(connection: Connection) -> str | None:
    errors: list[KafkaError] = []
    try:
        if connection.has_tokens:
            tokens_of(connection).current()
    except HostError as error:
        return str(error)
    settings = quiet_connection(connection)
    settings["error_cb"] = errors.append
    try:
        client = AdminClient(settings)
    except KafkaException as error:
        return f"the connection cannot be set up: {error.args[0].str()}"
    refusal_in = partial(_refusal, has_tokens=connection.has_tokens)
    answer = client.describe_cluster(request_timeout=_PATIENCE_S)
    wait_until(lambda: answer.done() or any(map(refusal_in, errors)), _PATIENCE_S + 1, sleep=client.poll)
    if refusal := next(filter(None, map(refusal_in, errors)), None):
        return refusal
    if answer.done() and answer.exception() is None:
        return None
    told = [each.str() for each in errors if each.code() != KafkaError._ALL_BROKERS_DOWN]
    detail = f"\n  {told[0]}" if told else ""
    return (
        f"the cluster is unreachable: no broker answered within {_PATIENCE_S} s. Check bootstrap.servers, "
        f"the network, and that the listener takes {connection.protocol}.{detail}"
    )


def _refusal(error: KafkaError, *, has_tokens: bool) -> str | None:
    """What trying again would not fix."""
    text = error.str()
    if error.code() == KafkaError._AUTHENTICATION:
        login = "the scope, the extensions" if has_tokens else "the user name, the password"
        cause = f"authentication failed. Check {login} and sasl.mechanism"
    elif "certificate verify failed" in text:
        cause = (
            "the broker's certificate is not trusted, or is for another host name. "
            "Check ssl.truststore.location and bootstrap.servers"
        )
    elif _REFUSED_CERTIFICATE.search(text):
        cause = "the broker wants a client certificate that it trusts. Check ssl.keystore.location"
    else:
        return None
    return f"{cause}.\n  {text}"
