"""The certificate authorities that the host trusts, as PEM and as a Java trust store."""

import hashlib
import re
import ssl
import struct
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from requests.utils import DEFAULT_CA_BUNDLE_PATH

_SYSTEM_BUNDLES = (
    "/etc/ssl/certs/ca-certificates.crt",
    "/etc/pki/tls/certs/ca-bundle.crt",
    "/etc/ssl/cert.pem",
)
_CERTIFICATE = re.compile(r"-----BEGIN CERTIFICATE-----[A-Za-z0-9+/=\s]+-----END CERTIFICATE-----")
_JKS_MAGIC, _JKS_VERSION, _JKS_TRUSTED_ENTRY = 0xFEEDFEED, 2, 2


def trusted_certificates(named: Iterable[Path]) -> str:
    """Certificates alone, even where a file also holds a key."""
    found: list[str] = []
    for bundle in dict.fromkeys([*named, *map(Path, _SYSTEM_BUNDLES)]):
        with suppress(OSError):
            found += _CERTIFICATE.findall(bundle.read_text(errors="replace"))
    return "\n".join(dict.fromkeys(found)) + "\n" if found else Path(DEFAULT_CA_BUNDLE_PATH).read_text()


def java_trust_store(certificates: str) -> bytes:
    """In the JKS format. The host may have no keytool, which would also take a JVM start a certificate."""
    entries = [
        struct.pack(">I", _JKS_TRUSTED_ENTRY) + _text(f"ca{number}") + struct.pack(">Q", 0) + _text("X.509")
        + struct.pack(">I", len(der)) + der
        for number, der in enumerate(map(ssl.PEM_cert_to_DER_cert, _CERTIFICATE.findall(certificates)))
    ]  # fmt: skip
    body = struct.pack(">III", _JKS_MAGIC, _JKS_VERSION, len(entries)) + b"".join(entries)
    # The format ends in this digest of Java's default password, a fixed phrase and the body.
    keyed = "changeit".encode("utf-16-be") + b"Mighty Aphrodite" + body
    return body + hashlib.sha1(keyed, usedforsecurity=False).digest()


def _text(value: str) -> bytes:
    return struct.pack(">H", len(value)) + value.encode()
