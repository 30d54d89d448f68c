"""Key stores as Java's own keytool writes them."""

import subprocess

from cryptography import x509
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.serialization import pkcs12

import needs

STORE_PASSWORD = "store-5d1e88"
KEY_PASSWORD = "key-90b2c4"


def keytool(*arguments):
    command = [needs.program("keytool"), "-J-XX:TieredStopAtLevel=1", "-noprompt", *map(str, arguments)]
    subprocess.run(command, check=True, capture_output=True)


def write_stores(folder, authority):
    """Gives the client's certificate and key, in PEM."""
    certificate, key = authority.issue("client")
    for name, text in {"ca.pem": authority.certificate, "client.crt": certificate, "client.key": key}.items():
        (folder / name).write_text(text)
    loaded = serialization.load_pem_private_key(key.encode(), None)
    lock = serialization.BestAvailableEncryption(STORE_PASSWORD.encode())
    own = x509.load_pem_x509_certificate(certificate.encode())
    (folder / "client.p12").write_bytes(pkcs12.serialize_key_and_certificates(b"me", loaded, own, None, lock))
    locked = loaded.private_bytes(serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, lock)
    (folder / "client.pem").write_bytes(locked + certificate.encode())
    for name, kind in (("trust.jks", "JKS"), ("trust.p12", "PKCS12")):
        keytool(
            "-importcert",
            "-file",
            folder / "ca.pem",
            "-keystore",
            folder / name,
            "-storetype",
            kind,
            "-storepass",
            STORE_PASSWORD,
        )
    keytool(
        *(
            "-importkeystore",
            "-srckeystore",
            folder / "client.p12",
            "-srcstorepass",
            STORE_PASSWORD,
            "-srcalias",
            "me",
        ),
        *("-destkeystore", folder / "client.jks", "-deststoretype", "JKS", "-deststorepass", STORE_PASSWORD),
        *("-destkeypass", KEY_PASSWORD),
    )
    return certificate, key
