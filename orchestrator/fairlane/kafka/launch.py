"""Starts a KRaft cluster on loopback. Every node is both broker and controller."""

import secrets
import socket
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import NamedTemporaryFile

import javaproperties

from fairlane.clients import Connection, load_library
from fairlane.clients.connection import address_settings
from fairlane.clients.spelling import quoted, suggest
from fairlane.common.clock import wait_until
from fairlane.common.errors import HostError, InputError
from fairlane.common.sizes import MIB
from fairlane.kafka.certificates import Authority
from fairlane.kafka.cluster import Cluster, Node
from fairlane.kafka.errors import BrokerLostError
from fairlane.kafka.issuer import NAME as ISSUER_NAME
from fairlane.kafka.issuer import Issuer
from fairlane.kafka.link import Link, relay_program
from fairlane.kafka.metrics import LINK_LISTENER, LISTENER
from fairlane.model.study import Broker
from fairlane.runtimes.base import Program, Runtime, Storage, Toolchain
from fairlane.runtimes.builds import Build, Recipe

_START_TIMEOUT_S = 120  # for each node, since they may share one core
_START_TRIES = 3
_USER = "fairlane"
_SETTINGS = {
    "process.roles": "broker,controller",
    "controller.listener.names": "CONTROLLER",
    "inter.broker.listener.name": LISTENER,
    "auto.create.topics.enable": "false",
    "offsets.topic.num.partitions": "1",
    "transaction.state.log.num.partitions": "1",
    # At Kafka's 10 s, chance would decide how long a dead producer's transaction outlasts its timeout.
    "transaction.abort.timed.out.transaction.cleanup.interval.ms": "1000",
    "group.initial.rebalance.delay.ms": "0",
    # After a fault it would move leaders back, at a time that no study chose.
    "auto.leader.rebalance.enable": "false",
    # A killed consumer's fetch session stays for two minutes, and a full cache gives the next client none.
    "max.incremental.fetch.session.cache.slots": "100000",
    # At Kafka's defaults, rolled segments and deleted topics would hold their space for minutes.
    "log.retention.check.interval.ms": "200",
    "log.initial.task.delay.ms": "100",
    "log.segment.delete.delay.ms": "100",
}
# On saturated CPUs a node can miss its heartbeats, and an election would then disturb a trial.
_PATIENT_QUORUM = {"controller.quorum.fetch.timeout.ms": "10000", "broker.session.timeout.ms": "30000"}
# Kafka's own authorizer and metrics reporters read these, and the broker does not know of them.
_PLUGIN_SETTINGS = ("super.users", "allow.everyone.if.no.acl.found", "metrics.jmx.", "kafka.csv.metrics.")
_REQUEST_LOG = "-Dorg.slf4j.simpleLogger.log.kafka.request.logger=debug"


def broker_recipe(version: str) -> Recipe:
    source = Path(__file__).parent / "broker"
    return Recipe("broker", version, Toolchain("java"), source, ("sh", "{source}/build.sh"))


@dataclass(frozen=True)
class BrokerSite:
    """Where a run's brokers live."""

    runtime: Runtime
    cpus: frozenset[int]
    scratch: Path
    log: Path
    logs_requests: bool = False  # slow: for checking a harness, never for measuring


def start_cluster(site: BrokerSite, spec: Broker, build: Build, relay: Build | None = None) -> Cluster:
    """`relay` is needed if the set-up has a link."""
    # Another program can take a port between our finding it free and the broker's binding it.
    for _ in range(_START_TRIES):
        log_start = site.log.stat().st_size if site.log.exists() else 0
        try:
            return _start_once(site, spec, build, relay if spec.link else None)
        except BrokerLostError as error:
            cause = str(error)
        log = site.log.read_bytes()[log_start:].decode(errors="replace").splitlines()
        if refusal := next((line for line in log if "ConfigException" in line), None):
            raise InputError(
                f"The broker refused its settings; fix broker.settings in the study.\n  {refusal}"
            )
    ending = "\n".join(f"  {line}" for line in [line for line in log if not line.startswith("\t")][-8:])
    raise HostError(f"The broker did not start: {cause}. The end of {site.log}:\n{ending}")


def _start_once(site: BrokerSite, spec: Broker, build: Build, relay: Build | None) -> Cluster:
    ports = free_ports(5 * spec.nodes)
    client_ports, controller_ports, metrics_ports = ports[0::5], ports[1::5], ports[2::5]
    routes = dict(zip(ports[3::5], ports[4::5], strict=True))
    cluster_id = "f" + secrets.token_hex(10) + "A"  # 16 bytes in base64, with no dash in front
    connection, security = _security(spec, ",".join(f"127.0.0.1:{port}" for port in client_ports))
    # The files hold the TLS key and the login, and go as soon as the nodes have read them.
    with ExitStack() as files, ExitStack() as started:
        nodes, issuer, flags = [], None, [_REQUEST_LOG] * site.logs_requests
        if spec.token_life_s:
            issuer, keys = Issuer(spec.token_life_s), site.scratch / f"keys-{cluster_id}.json"
            started.callback(issuer.stop)
            keys.write_text(issuer.public_keys)
            security |= _token_settings(keys.as_uri(), spec.token_life_s)
            flags.append(f"-Dorg.apache.kafka.sasl.oauthbearer.allowed.urls={keys.as_uri()}")
        for index, metrics_port in enumerate(metrics_ports):
            settings = node_settings(spec, index, client_ports, controller_ports) | security | spec.settings
            settings |= _link_listener(settings, *list(routes.items())[index]) if relay else {}
            file = files.enter_context(NamedTemporaryFile("w", dir=site.scratch, suffix=".properties"))
            file.write(javaproperties.dumps(settings, timestamp=False))
            file.flush()
            name = "broker" if spec.nodes == 1 else f"broker {index + 1}"
            arguments = (file.name, cluster_id, str(spec.heap // MIB * MIB), str(metrics_port))
            script = "{source}/supervise.sh" if spec.restartable else "{source}/run.sh"
            command = (*build.fill(("sh", script, "{build}")), *arguments)
            handle = site.runtime.start_service(
                Program(
                    name,
                    build.toolchain,
                    command,
                    site.cpus,
                    site.log,
                    {"JAVA_TOOL_OPTIONS": " ".join(flags)} if flags else {},
                    secrets=connection.secrets,
                ),
                Storage(spec.storage, spec.storage_size // spec.nodes),
            )
            started.callback(handle.kill)
            nodes.append(Node(name, handle, metrics_port))
        link = Link(site.runtime, relay_program(relay, site.cpus, site.log), routes) if relay else None
        cluster = Cluster(spec, issuer.with_login(connection) if issuer else connection, nodes, link, issuer)
        _await_answer(cluster, cluster_id)
        _refuse_unknown_settings(cluster)
        started.pop_all()
    return cluster


def _security(spec: Broker, bootstrap: str) -> tuple[Connection, dict[str, str]]:
    """What clients need, and the nodes' own settings. Replication takes the clients' listener."""
    sasl = "SASL_" if spec.login or spec.token_life_s else ""
    connection = Connection(bootstrap, sasl + ("SSL" if spec.tls else "PLAINTEXT"))
    protocols = [f"{name}:{connection.protocol}" for name in (LISTENER, LINK_LISTENER)]
    settings = {"listener.security.protocol.map": ",".join([*protocols, f"CONTROLLER:{sasl}PLAINTEXT"])}
    if spec.tls:
        authority = Authority()
        connection = replace(connection, ca=authority.certificate)
        settings |= _key_stores(authority)
    if sasl:
        connection = replace(connection, mechanism="PLAIN", username=_USER, password=secrets.token_hex(16))
        settings |= _login_settings(connection)
    return connection, settings


def _key_stores(authority: Authority) -> dict[str, str]:
    certificate, key = authority.issue("broker")
    own = address_settings(
        load_library("java"), Connection("", ca=authority.certificate, certificate=certificate, key=key)
    )
    return {name: value for name, value in own.items() if name.startswith("ssl.")}


def _login_settings(connection: Connection) -> dict[str, str]:
    """Also for the controller's listener, where a stranger could change the broker's logins."""
    jaas = connection.jaas.removesuffix(";") + f' user_{_USER}="{connection.password}";'
    return {
        "sasl.enabled.mechanisms": "PLAIN",
        "sasl.mechanism.inter.broker.protocol": "PLAIN",
        "sasl.mechanism.controller.protocol": "PLAIN",
        "sasl.client.callback.handler.class": "fairlane.PasswordCallbacks",  # in broker/
        **{
            f"listener.name.{name.lower()}.plain.sasl.jaas.config": jaas
            for name in (LISTENER, LINK_LISTENER, "CONTROLLER")
        },
    }


def _token_settings(keys_url: str, life_s: float) -> dict[str, str]:
    """For clients. The nodes keep their password among themselves."""
    package = "org.apache.kafka.common.security.oauthbearer"
    own = {
        "sasl.jaas.config": f"{package}.OAuthBearerLoginModule required;",
        "sasl.server.callback.handler.class": f"{package}.OAuthBearerValidatorCallbackHandler",
        # Without this, a connection would outlive its token.
        "connections.max.reauth.ms": f"{1000 * (life_s + 1):.0f}",
    }
    listeners = [f"listener.name.{name.lower()}" for name in (LISTENER, LINK_LISTENER)]
    return {
        "sasl.oauthbearer.jwks.endpoint.url": keys_url,
        "sasl.oauthbearer.expected.audience": ISSUER_NAME,
        "sasl.oauthbearer.expected.issuer": ISSUER_NAME,
        "sasl.oauthbearer.clock.skew.seconds": "0",
        **{f"{each}.sasl.enabled.mechanisms": "PLAIN,OAUTHBEARER" for each in listeners},
        **{f"{each}.oauthbearer.{name}": value for each in listeners for name, value in own.items()},
    }


def _link_listener(settings: Mapping[str, str], relay_port: int, own_port: int) -> dict[str, str]:
    """A client leaves its first address for the advertised one, which must be the relay's too."""
    ports = {"listeners": own_port, "advertised.listeners": relay_port}
    return {name: f"{settings[name]},{LINK_LISTENER}://127.0.0.1:{port}" for name, port in ports.items()}


def node_settings(
    spec: Broker, index: int, client_ports: Sequence[int], controller_ports: Sequence[int]
) -> dict[str, str]:
    listener = f"{LISTENER}://127.0.0.1:{client_ports[index]}"
    voters = (f"{number}@127.0.0.1:{port}" for number, port in enumerate(controller_ports, 1))
    return {
        **_SETTINGS,
        **(_PATIENT_QUORUM if spec.nodes > 1 and not spec.restartable else {}),
        "node.id": str(index + 1),
        "listeners": f"{listener},CONTROLLER://127.0.0.1:{controller_ports[index]}",
        "advertised.listeners": listener,
        "controller.quorum.voters": ",".join(voters),
        "offsets.topic.replication.factor": str(spec.usual_replication),
        "transaction.state.log.replication.factor": str(spec.usual_replication),
        "transaction.state.log.min.isr": "2" if spec.usual_replication == 3 else "1",
    }


def _await_answer(cluster: Cluster, cluster_id: str) -> None:
    def is_ours() -> bool:
        """The id proves that the brokers on these ports are ours, before any load goes to them."""
        cluster.check_running()
        return cluster.admin.describe(timeout_s=0.5) == (cluster_id, len(cluster.nodes))

    timeout_s = _START_TIMEOUT_S * len(cluster.nodes)
    if not wait_until(is_ours, timeout_s, 0.1):
        raise BrokerLostError(f"it answered no request within {timeout_s} s")


def _refuse_unknown_settings(cluster: Cluster) -> None:
    """Kafka would ignore one, and a sweep over it would then show that it makes no difference."""
    names = [name for name in cluster.spec.settings if not name.startswith(_PLUGIN_SETTINGS)]
    known = cluster.admin.setting_names(node_id=1) if names else set()
    for name in names:
        if name not in known:
            raise InputError(
                f"Kafka {cluster.spec.version} has no setting {quoted(name)}, and would ignore it. "
                f"Fix broker.settings in the study: {suggest(name, sorted(known))}"
            )


def free_ports(count: int) -> list[int]:
    with ExitStack() as stack:
        sockets = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [each.getsockname()[1] for each in sockets]
