"""Tells the files that may hold a secret. Naming a folder as a whole is no consent for those in it."""

import re
from pathlib import Path

from fairlane.common.errors import InputError

_BY_NAME = re.compile(
    r"""
    (^|/)(
        \.env[^/]* | \.(ssh|aws|azure|kube|docker|gnupg|m2)
        | \.(netrc|npmrc|yarnrc(\.yml)?|pypirc|pgpass|git-credentials)
        | id_(rsa|dsa|ecdsa|ed25519) | kubeconfig | \.?(credentials|secrets?)(\.(json|toml|ya?ml|txt))?
    )(/|$)
    | \.(env|jks|jceks|bks|bcfks|p8|p12|pfx|pk8|pkcs8|pkcs12|pem|der|ppk|key|keytab|tfvars|tfstate|\w*store)
      (\.(bak|old|orig|local))?$
    """,
    re.IGNORECASE | re.VERBOSE,
)
# A Java key store, a PKCS #12 file, or a private key with its body, also as a string of JSON.
_BY_CONTENT = re.compile(
    rb"\A(\xfe\xed\xfe\xed|\xce\xce\xce\xce|\x30(\x82..|\x80)\x02\x01\x03\x30)"
    rb"|-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(\s|\\[rn]?)*([A-Za-z0-9+/]{40}|Proc-Type)",
    re.DOTALL,
)
_SETTINGS_SUFFIXES = (".properties", ".conf", ".config", ".cfg", ".ini")
_LOGIN = re.compile(rb"(?i)(password|secret|token|user\.info)[ \t]*[=:][ \t]*[^\s$]")
_MOST_BYTES = 1_000_000


def may_hold_secret(folder: Path, name: Path) -> bool:
    path = folder / name
    if _BY_NAME.search(str(name)) or _BY_NAME.search(path.resolve().name):
        return True
    try:
        with path.open("rb") as file:
            content = file.read(_MOST_BYTES)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    return bool(_BY_CONTENT.search(content) or (name.suffix in _SETTINGS_SUFFIXES and _LOGIN.search(content)))
