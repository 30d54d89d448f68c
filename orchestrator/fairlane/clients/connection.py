"""How to reach a cluster, and that in each library's own settings. It lives in memory alone."""

import re
from dataclasses import dataclass, fields

from fairlane.clients.library import Library
from fairlane.common.redaction import redact
from fairlane.model.study import Security
from fairlane.model.workload import Role

_LOGIN_MODULES = {
    "PLAIN": "org.apache.kafka.common.security.plain.PlainLoginModule",
    "SCRAM-SHA-256": "org.apache.kafka.common.security.scram.ScramLoginModule",
    "SCRAM-SHA-512": "org.apache.kafka.common.security.scram.ScramLoginModule",
}
MECHANISMS = tuple(_LOGIN_MODULES)


@dataclass(frozen=True, repr=False)
class Connection:
    bootstrap: str
    protocol: str = "PLAINTEXT"
    ca: str = ""  # PEM text, as are the next two
    certificate: str = ""
    key: str = ""  # PKCS#8, not encrypted
    any_host: bool = False
    mechanism: str = ""
    username: str = ""
    password: str = ""

    @property
    def security(self) -> tuple[Security, ...]:
        present: dict[Security, object] = {
            "protocol": self.protocol != "PLAINTEXT",
            "ca": self.ca,
            "identity": self.key,
            "any_host": self.any_host,
            "sasl": self.mechanism,
        }
        return tuple(name for name, value in present.items() if value)

    @property
    def jaas(self) -> str:
        return (
            f"{_LOGIN_MODULES.get(self.mechanism)} required "
            f'username="{_escaped(self.username)}" password="{_escaped(self.password)}";'
        )

    @property
    def secrets(self) -> tuple[str, ...]:
        key_lines = [line for line in self.key.splitlines() if not line.startswith("-")]
        return tuple(filter(None, (self.password, *key_lines)))

    def hide_secrets(self, text: str) -> str:
        return redact(text, self.secrets)


def connection_settings(
    library: Library, role: Role, connection: Connection, group: str = "fairlane"
) -> dict[str, str]:
    """`group` is for a library that needs a group's name even where it joins none."""
    fixed = library.settings.of(role).connection
    return address_settings(library, connection) | {
        name: value.replace("{group}", group) for name, value in fixed.items()
    }


def address_settings(library: Library, connection: Connection) -> dict[str, str]:
    values = {field.name: str(getattr(connection, field.name)) for field in fields(connection)}
    values["jaas"] = connection.jaas
    return {library.settings.bootstrap: connection.bootstrap} | {
        name: re.sub(r"\{(\w+)\}", lambda found: values.get(found[1], found[0]), template)
        for part in connection.security
        for name, template in library.settings.security[part].items()
    }


def _escaped(text: str) -> str:
    return text.replace("\\", "\\\\").replace('"', '\\"')
