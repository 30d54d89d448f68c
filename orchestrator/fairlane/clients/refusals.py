"""Settings that no study may give, whatever the library."""

import re

_SECRET = re.compile(
    r"passw|passphrase|secret|jaas|token|credential|user\.?info|(?:^|\.)(?:api|private|access)\.?key|key\.pem"
    r"|jwt|bearer|authorization|cookie|(?:^|\.)(?:pwd|pass|auth)$"
)
_SECURITY = re.compile(r"(?:^|\.)(?:ssl|sasl)(?:\.|$)|security\.")
_ADDRESS = re.compile(
    r"bootstrap\.(?:servers?|controllers)|metadata\.broker\.list|^(?:seed\.)?brokers$|^test\.mock"
)
_TRANSACTIONS = re.compile(r"transaction(?:al)?\.?id$")
_BROKER_PLACE = re.compile(
    r"listener|^(?:metadata\.)?log\.dirs?$|^controller\.quorum\.(?:voters|bootstrap)|^zookeeper\."
    r"|^(?:process\.roles|node\.id|broker\.id)$"
)


def _plain(name: str) -> str:
    return re.sub(r"[_-]", ".", name.strip().lower())


def holds_secret(name: str) -> bool:
    return bool(_SECRET.search(_plain(name)))


def is_address(name: str) -> bool:
    return bool(_ADDRESS.search(_plain(name)))


def client_refusal(name: str) -> str | None:
    if is_address(name):
        return "an existing cluster's address belongs in the file of broker.external.properties; remove it"
    if holds_secret(name) or _SECURITY.search(_plain(name)):
        return "it would be stored with the results; remove it, and use broker.tls or broker.external"
    return None


def native_refusal(name: str) -> str | None:
    if _TRANSACTIONS.search(_plain(name)):
        return "fairlane gives each producer its id; remove it, and add `transaction: {records: 100}`"
    return client_refusal(name)


def broker_refusal(name: str) -> str | None:
    if _BROKER_PLACE.search(_plain(name)):
        return "fairlane chooses the broker's identity, listeners and folders; remove this setting"
    return client_refusal(name)
