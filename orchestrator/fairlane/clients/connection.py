"""How to reach a cluster, and that in each library's own settings. It lives in memory alone."""

import re
from dataclasses import dataclass, fields, replace

from fairlane.clients.library import Library
from fairlane.common.redaction import redact
from fairlane.model.study import Security
from fairlane.model.workload import Role

_LOGIN_MODULES = {
    "PLAIN": "org.apache.kafka.common.security.plain.PlainLoginModule",
    "SCRAM-SHA-256": "org.apache.kafka.common.security.scram.ScramLoginModule",
    "SCRAM-SHA-512": "org.apache.kafka.common.security.scram.ScramLoginModule",
}
OAUTHBEARER = "OAUTHBEARER"
MECHANISMS = (*_LOGIN_MODULES, OAUTHBEARER)


@dataclass(frozen=True, repr=False)
class Connection:
    bootstrap: str
    protocol: str = "PLAINTEXT"
    ca: str = ""  # PEM text, as are the next two
    certificate: str = ""
    key: str = ""  # PKCS#8, not encrypted
    any_host: bool = False
    mechanism: str = ""
    username: str = ""  # or an OAuth client's id
    password: str = ""  # or its secret
    token_url: str = ""
    scope: str = ""
    extensions: str = ""  # as librdkafka writes them: name=value,name=value
    aws_region: str = ""  # with one, Amazon's signer makes the tokens
    aws_profile: str = ""
    aws_role: str = ""

    @property
    def has_tokens(self) -> bool:
        return self.mechanism == OAUTHBEARER

    @property
    def security(self) -> tuple[Security, ...]:
        present: dict[Security, object] = {
            "protocol": self.protocol != "PLAINTEXT",
            "ca": self.ca,
            "identity": self.key,
            "any_host": self.any_host,
            "sasl": self.mechanism and not self.has_tokens,
            "oauth": self.has_tokens,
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
    if connection.has_tokens:  # no harness may hold what gets them
        connection = replace(connection, username="", password="", token_url="")
    values = {field.name: str(getattr(connection, field.name)) for field in fields(connection)}
    values["jaas"] = connection.jaas
    return {library.settings.bootstrap: connection.bootstrap} | {
        name: re.sub(r"\{(\w+)\}", lambda found: values.get(found[1], found[0]), template)
        for part in connection.security
        for name, template in library.settings.security[part].items()
    }


def _escaped(text: str) -> str:
    return text.replace("\\", "\\\\").replace('"', '\\"')
