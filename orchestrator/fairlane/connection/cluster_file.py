"""The way to an existing cluster, from a settings file of any dialect."""

import os.path
import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from fairlane.clients.connection import MECHANISMS, OAUTHBEARER, Connection
from fairlane.common.errors import BadValueError, Place
from fairlane.connection import keystores
from fairlane.connection.files import read_small_file
from fairlane.connection.quarkus import refuse_quarkus_connection
from fairlane.connection.reading import read_settings_file
from fairlane.connection.settings import Setting, SettingsFile, Unused
from fairlane.connection.token_logins import AMAZON_MECHANISM, with_token_login
from fairlane.model.workload import Role

_PROTOCOLS = ("PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL")
_ADDRESS = re.compile(r"(?:\w+://)?((?:[\w.-]+|\[[0-9a-fA-F:.]+\])(?::([0-9]{1,5}))?)")
# The names of librdkafka and of the Python libraries.
_OTHER_NAMES = {
    "metadata.broker.list": "bootstrap.servers",
    "sasl.mechanisms": "sasl.mechanism",
    "bootstrap_servers": "bootstrap.servers",
    "security_protocol": "security.protocol",
    "sasl_mechanism": "sasl.mechanism",
    "sasl_plain_username": "sasl.username",
    "sasl_plain_password": "sasl.password",
    "ssl_cafile": "ssl.ca.location",
    "ssl_certfile": "ssl.certificate.location",
    "ssl_keyfile": "ssl.key.location",
    "ssl_password": "ssl.key.password",
}
_TRANSPORT = ("bootstrap.servers", "security.protocol", "ssl.")
_LOGIN = ("sasl.jaas.config", "sasl.password", "sasl.oauthbearer.token.endpoint.url")
_ABOUT_SECURITY = re.compile(
    r"(?!.*registry)(.*(security.{0,2}protocol|sasl|jaas)|(.*(kafka|producer|consumer).*)?ssl)", re.IGNORECASE
)
_STORE = re.compile(r"ssl\.(truststore|keystore|ca|key|certificate)\.location")
_STORE_SCHEME = re.compile(r"^(file:(//)?|classpath:/?)")


def read_cluster_file(path: Path) -> tuple[Connection, list[Unused]]:
    """The connection, and the keys that have no part in it. Raises BadValueError."""
    file = _read(path)
    common = _ClusterFileReader(path, file, None)
    roles = [_ClusterFileReader(path, file, role) for role in _roles_with_a_connection(file.settings)]
    if common.is_whole(roles):
        chosen, connection = [common], common.connection()
    else:
        chosen, connection = roles, roles[0].connection()
        if roles[-1].connection() != connection:
            raise BadValueError(
                "the producer and the consumer connect in different ways, and a run has one connection; "
                "remove one's keys, or give the address, protocol and login without a role",
                Place(str(path)),
            )
    used = {setting for reader in chosen for setting in reader.used}
    names = {setting.name for setting in used}
    return connection, file.unused + [
        Unused(each.pair, "another key gives this" if each.name in names else "no part of the connection")
        for each in file.settings
        if each not in used and not each.is_implied
    ]


def store_locations(path: Path) -> Iterable[Setting]:
    """For each role and key, the setting that counts."""
    return {
        (each.name, each.role): each for each in _read(path).settings if _STORE.fullmatch(each.name)
    }.values()


def location_of(store: Setting) -> str:
    return _STORE_SCHEME.sub("", store.value)


def _read(path: Path) -> SettingsFile:
    file = read_settings_file(path)
    refuse_quarkus_connection(file)
    file.settings = [replace(each, name=_OTHER_NAMES.get(each.name, each.name)) for each in file.settings]
    return file


def _roles_with_a_connection(settings: Iterable[Setting]) -> list[Role]:
    prefixes = (*_TRANSPORT, "sasl.")
    return sorted({each.role for each in settings if each.role and each.name.startswith(prefixes)})


_OPTION = re.compile(r"""(?<![\w.])([\w.]+)\s*=\s*(?:"((?:\\.|[^"\\])*)"|'((?:\\.|[^'\\])*)'|([^\s;"']+))""")


def jaas_options(jaas: Setting) -> dict[str, str]:
    """Variables are read last, so that a quote in one's value needs no escape."""
    if "LoginModule" not in jaas.pair.text or jaas.pair.text.startswith("${"):  # the whole line is a variable
        return _options_in(jaas.value)
    return {name: jaas.resolved(value) for name, value in _options_in(jaas.pair.text).items()}


def _options_in(text: str) -> dict[str, str]:
    return {
        found[1]: re.sub(r"\\(.)", r"\1", found[2] or found[3] or found[4] or "")
        for found in _OPTION.finditer(text)
    }


class _ClusterFileReader:
    """The connection of one role, or the one that the file gives for all."""

    def __init__(self, path: Path, file: SettingsFile, role: Role | None) -> None:
        self._path, self._file = path, file
        self._settings = [each for each in file.settings if each.role in (None, role)]
        self.used: set[Setting] = set()

    def is_whole(self, roles: list["_ClusterFileReader"]) -> bool:
        """True if the roles differ from it in no more than their logins."""
        has_login = self._has_login() or not any(each._has_login() for each in roles)
        return has_login and all(each._transport() == self._transport() for each in roles)

    def _has_login(self) -> bool:
        return any(each.name in _LOGIN and each.pair.text for each in self._settings)

    def _transport(self) -> dict[str, str]:
        return {each.name: each.pair.text for each in self._settings if each.name.startswith(_TRANSPORT)}

    def connection(self) -> Connection:
        connection = Connection(self._bootstrap(), self._protocol())
        if connection.protocol.endswith("SSL"):
            for name in ("ssl.truststore.type", "ssl.keystore.type"):
                self._take(name)  # a store's type is told from its content
            certificate, key = self._identity()
            check = self._take("ssl.endpoint.identification.algorithm", "ssl_check_hostname")
            any_host = check is not None and check.value.lower() in ("", "none", "false")
            connection = replace(
                connection, ca=self._ca(), certificate=certificate, key=key, any_host=any_host
            )
        return self._with_login(connection) if connection.protocol.startswith("SASL") else connection

    def _take(self, *names: str) -> Setting | None:
        found = next((each for each in reversed(self._settings) if each.name in names), None)
        self.used.update([found] if found else [])
        return found

    def _filled(self, *names: str) -> Setting | None:
        found = self._take(*names)
        return found if found and found.pair.text else None

    def _secret(self, name: str) -> str | None:
        found = self._take(name)
        return found.value if found else None

    def _missing(self, text: str) -> BadValueError:
        return BadValueError(text, Place(str(self._path)))

    def _bootstrap(self) -> str:
        if not (found := self._filled("bootstrap.servers")):
            raise self._missing("bootstrap.servers is missing; add it, like bootstrap.servers=host:9092")
        matches = [_ADDRESS.fullmatch(part) for part in re.split(r"[,\s]+", found.value) if part]
        addresses = [match[1] if match[2] else f"{match[1]}:9092" for match in matches if match]
        if not addresses or len(addresses) < len(matches):
            raise found.mistake("write host:port, or several with commas between, and no quotes")
        return ",".join(addresses)

    def _protocol(self) -> str:
        if not (found := self._filled("security.protocol")):
            self._check_plain_text_is_meant()
            return "PLAINTEXT"
        if found.value.upper() not in _PROTOCOLS:
            raise found.mistake(f"choose from {', '.join(_PROTOCOLS)}")
        return found.value.upper()

    def _check_plain_text_is_meant(self) -> None:
        pairs = [each.pair for each in self._file.settings] + [each.pair for each in self._file.unused]
        for pair in sorted(pairs, key=lambda pair: pair.place):
            names_scheme = "bootstrap" in pair.key and re.match(r"(SASL_\w+|SSL)://", pair.text.upper())
            if names_scheme or _ABOUT_SECURITY.match(pair.key[:200]):
                raise BadValueError(
                    f"{pair.label}: this asks for security, but the file sets no security.protocol that a "
                    f"client would use; set it to one of {', '.join(_PROTOCOLS)}",
                    pair.place,
                )

    def _content(self, found: Setting) -> bytes:
        if not found.name.endswith(".location"):
            return found.value.encode()
        path = os.path.expanduser(location_of(found))  # noqa: PTH111 (never raises)
        try:
            return read_small_file(self._path.parent / path)
        except ValueError as error:
            raise found.mistake(f"{error}. A relative path starts at this file's folder") from None

    def _ca(self) -> str:
        found = self._filled(
            "ssl.truststore.location", "ssl.truststore.certificates", "ssl.ca.location", "ssl.ca.pem"
        )
        if found is None or found.value == "probe":
            return ""
        content, password = self._content(found), self._secret("ssl.truststore.password")
        try:
            return keystores.trusted_certificates(content, password)
        except ValueError:
            raise found.mistake(
                "no certificate could be read from it; give JKS, PKCS#12 or PEM, "
                "and check ssl.truststore.password"
            ) from None

    def _identity(self) -> tuple[str, str]:
        key = self._filled("ssl.keystore.location", "ssl.keystore.key", "ssl.key.location", "ssl.key.pem")
        if key is None:
            return "", ""
        chain = self._filled(
            "ssl.keystore.certificate.chain", "ssl.certificate.location", "ssl.certificate.pem"
        )
        content = self._content(key) + (self._content(chain) if chain else b"")
        passwords = self._secret("ssl.keystore.password"), self._secret("ssl.key.password")
        try:
            return keystores.identity(content, *passwords)
        except ValueError:
            raise key.mistake(
                "no key with its certificate could be read from it; give JKS, PKCS#12 or PEM, "
                "and check ssl.keystore.password and ssl.key.password"
            ) from None

    def _with_login(self, connection: Connection) -> Connection:
        jaas, chosen = self._filled("sasl.jaas.config"), self._filled("sasl.mechanism")
        if chosen and (name := chosen.value.upper()) in (OAUTHBEARER, AMAZON_MECHANISM):
            options = jaas_options(jaas) if jaas else {}
            return with_token_login(connection, name, options, self._filled, self._missing)
        if chosen and chosen.value.upper() not in MECHANISMS:
            raise chosen.mistake(f"fairlane can log in by {', '.join(MECHANISMS)}; choose one of them")
        if chosen is None and not (jaas and "PlainLoginModule" in jaas.pair.text):
            raise self._missing(f"sasl.mechanism is missing; add one of {', '.join(MECHANISMS)}")
        login = jaas_options(jaas) if jaas else {}
        for name in ("username", "password"):
            if name not in login and (found := self._filled(f"sasl.{name}")):
                login[name] = found.value
            if not login.get(name):
                fix = (
                    'write `... required username="NAME" password="SECRET";`, ending a line with \\ to go on'
                )
                raise (
                    jaas.mistake(f"has no {name}; {fix}")
                    if jaas
                    else self._missing(
                        "sasl.jaas.config is missing; add it, or sasl.username and sasl.password"
                    )
                )
        mechanism = chosen.value.upper() if chosen else "PLAIN"
        return replace(
            connection, mechanism=mechanism, username=login["username"], password=login["password"]
        )
