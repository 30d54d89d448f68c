"""A broker on loopback that stands in for someone's own cluster, with every kind of listener and ACLs."""

import subprocess
from contextlib import contextmanager
from pathlib import Path

from confluent_kafka import admin

from fairlane.kafka import launch
from fairlane.kafka.certificates import Authority
from fairlane.runtimes import open_runtime
from runs import until
from shared_broker import new_run_id, shared_broker
from studies import PRODUCE, write_study

PASSWORD = 'pa$$=w;o"r\\d-7f3a9c'
JAAS_PASSWORD = PASSWORD.replace("\\", "\\\\").replace('"', '\\"')
PLAIN_MODULE = "org.apache.kafka.common.security.plain.PlainLoginModule"
SCRAM_MODULE = "org.apache.kafka.common.security.scram.ScramLoginModule"
LISTENERS = {"TLS": "SSL", "MUTUAL": "SSL", "LOGIN": "SASL_PLAINTEXT", "BOTH": "SASL_SSL"}
# alice may do anything, bob only what starts with team-, and slow has a quota.
USERS = ("alice", "bob", "slow")


class SecuredBroker:
    def __init__(self, broker, authority, ports):
        self.authority = authority
        self.ports = ports
        self.bootstrap = broker.cluster.connection.bootstrap
        self.admin = admin.AdminClient({"bootstrap.servers": self.bootstrap})
        self._libraries = broker.run_context.builds.brokers[broker.cluster.spec.version].path / "lib"

    def topics(self):
        return {name for name in self.admin.list_topics(timeout=10).topics if not name.startswith("__")}

    def set_quota(self, bytes_per_s):
        program = Path(__file__).with_name("SetQuota.java")
        command = ["java", "-cp", f"{self._libraries}/*", program, self.bootstrap, "slow", str(bytes_per_s)]
        subprocess.run(command, check=True, capture_output=True)

    def login_file(self, folder, user="alice", password=JAAS_PASSWORD, listener="BOTH", mechanism="PLAIN"):
        (folder / "ca.pem").write_text(self.authority.certificate)
        module = PLAIN_MODULE if mechanism == "PLAIN" else SCRAM_MODULE
        in_properties = password.replace("\\", "\\\\")
        return self.file(
            folder,
            listener,
            f"sasl.mechanism={mechanism}",
            f'sasl.jaas.config={module} required \\\n  username="{user}" \\\n  password="{in_properties}";',
            "ssl.truststore.location=ca.pem",
        )

    def file(self, folder, listener, *lines):
        path = folder / "client.properties"
        address = f"bootstrap.servers = 127.0.0.1:{self.ports[listener]}"
        path.write_text("\n".join([address, f"security.protocol={LISTENERS[listener]}", *lines]))
        return path

    def _add_users(self):
        scram = admin.ScramCredentialInfo(admin.ScramMechanism.SCRAM_SHA_512, 4096)
        changes = self.admin.alter_user_scram_credentials(
            [admin.UserScramCredentialUpsertion("alice", scram, PASSWORD.encode())]
        )
        rights = [
            admin.AclBinding(kind, "team-", "prefixed", "User:bob", "*", "all", "allow")
            for kind in ("topic", "group")
        ]
        for future in (*changes.values(), *self.admin.create_acls(rights).values()):
            future.result(20)
        until(lambda: not self.topics())


@contextmanager
def secured_broker(folder, **broker_keys):
    authority = Authority()
    certificate, key = authority.issue("broker")
    ports = dict(zip(LISTENERS, launch.free_ports(len(LISTENERS)), strict=True))
    logins = " ".join(f'user_{user}="{JAAS_PASSWORD}"' for user in USERS)
    settings = {
        "listener.security.protocol.map": ",".join(
            f"{name}:{protocol}"
            for name, protocol in (LISTENERS | {"CLIENT": "PLAINTEXT", "CONTROLLER": "PLAINTEXT"}).items()
        ),
        "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
        "super.users": "User:ANONYMOUS;User:alice;User:slow;User:CN=client",
        "quota.window.num": "2",
        "log.retention.bytes": str(32 << 20),
        "log.segment.bytes": str(16 << 20),
    }
    # No study may give these, so they go straight into the node's file.
    security = {
        "ssl.keystore.type": "PEM",
        "ssl.keystore.certificate.chain": certificate,
        "ssl.keystore.key": key,
        "ssl.truststore.type": "PEM",
        "ssl.truststore.certificates": authority.certificate,
        "listener.name.mutual.ssl.client.auth": "required",
        "sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-512",
    }
    for listener in ("login", "both"):
        security[f"listener.name.{listener}.plain.sasl.jaas.config"] = f"{PLAIN_MODULE} required {logins};"
        security[f"listener.name.{listener}.scram-sha-512.sasl.jaas.config"] = f"{SCRAM_MODULE} required;"
    more = "".join(f",{name}://127.0.0.1:{port}" for name, port in ports.items())
    usual = launch.node_settings

    def with_secured_listeners(*arguments):
        own = usual(*arguments)
        return own | security | {name: own[name] + more for name in ("listeners", "advertised.listeners")}

    run_id, study = new_run_id(), write_study(folder, ["confluent-kafka"], [PRODUCE], **broker_keys)
    launch.node_settings = with_secured_listeners
    try:
        with shared_broker(open_runtime("process", run_id, print), run_id, study, settings) as broker:
            launch.node_settings = usual
            secured = SecuredBroker(broker, authority, ports)
            secured._add_users()
            yield secured
    finally:
        launch.node_settings = usual
