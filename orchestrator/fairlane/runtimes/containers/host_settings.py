"""The host's CA files, proxies and mirrors, for builds in containers.

They can hold logins, so they travel as files in a private folder that lasts as long as one container,
never in an image or in a container's environment, which `docker inspect` shows.
"""

import configparser
import json
import os
import re
import shlex
import shutil
import tempfile
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from fairlane.common.errors import HostError
from fairlane.runtimes.containers.trust import java_trust_store, trusted_certificates
from fairlane.runtimes.toolchains.found import output_of

MOUNT = "/run/fairlane-host"
WITH_SETTINGS = ("/bin/sh", "-c", f'. {MOUNT}/env.sh && exec "$@"', "with-settings")

_PROXY = re.compile(r"(https?|all|no)_proxy", re.IGNORECASE)
_PIP_KEYS = ("index-url", "extra-index-url", "trusted-host", "proxy", "timeout", "default-timeout", "retries")
_CARGO_VARIABLE = re.compile(r"CARGO_(REGISTRIES_.+|NET_(RETRY|OFFLINE)|HTTP_(PROXY|TIMEOUT|MULTIPLEXING))")
_CARGO_TABLES = ("source", "registries", "http")  # the others name the host's linkers, flags and folders
_GO_VARIABLES = ("GOPROXY", "GONOPROXY", "GOPRIVATE", "GOSUMDB", "GONOSUMDB", "GOINSECURE")
_CA_VARIABLES = (
    "SSL_CERT_FILE",
    "REQUESTS_CA_BUNDLE",
    "CURL_CA_BUNDLE",
    "PIP_CERT",
    "CARGO_HTTP_CAINFO",
    "NODE_EXTRA_CA_CERTS",
)
_NPM_VARIABLE = re.compile(r"npm_config_(registry|https?_proxy|proxy|noproxy)", re.IGNORECASE)


@contextmanager
def staged_settings(parent: Path) -> Iterator[Path]:
    """A folder to mount at MOUNT, as the home of a command that starts with WITH_SETTINGS."""
    folder = Path(tempfile.mkdtemp(prefix="host-settings-", dir=parent))
    try:
        for name, content in _files().items():
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / name).write_bytes(content)
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def _files() -> dict[str, bytes]:
    certificates = ca_certificates()
    exports = "".join(f"export {name}={shlex.quote(value)}\n" for name, value in _variables().items())
    files = {
        "env.sh": os.fsencode(exports),
        "ca.crt": certificates.encode(),
        "ca.jks": java_trust_store(certificates),
        ".cargo/config.toml": "".join(_toml_lines(_cargo_settings())).encode(),
    }
    for name in (".m2/settings.xml", ".m2/settings-security.xml", ".npmrc"):
        if (Path.home() / name).is_file():
            files[name] = (Path.home() / name).read_bytes()
    return files


def ca_certificates() -> str:
    named: list[str | None] = [
        *(os.environ.get(name) for name in _CA_VARIABLES),
        _pip_settings().get("cert"),
        _cargo_settings().get("http", {}).get("cainfo"),
    ]
    return trusted_certificates([Path(name).expanduser() for name in named if name])


def proxies() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if _PROXY.fullmatch(name)}


def _variables() -> dict[str, str]:
    java_options = " ".join(os.environ.get(name, "") for name in ("JAVA_TOOL_OPTIONS", "MAVEN_OPTS")).split()
    java_proxies = [
        option for option in java_options if re.match(r"-D(https?\.(non)?|socks)[Pp]roxy", option)
    ]
    trust = [f"-Djavax.net.ssl.trustStore={MOUNT}/ca.jks", f"-Duser.home={MOUNT}"]
    pip = _pip_settings()
    return {
        **_named_in_maven_settings(),
        **proxies(),
        **{name: value for name, value in os.environ.items() if _CARGO_VARIABLE.fullmatch(name)},
        **{name: value for name, value in os.environ.items() if _NPM_VARIABLE.fullmatch(name)},
        **_go_settings(),
        **{_pip_variable(key): pip[key] for key in _PIP_KEYS if key in pip},
        **dict.fromkeys((*_CA_VARIABLES, "GIT_SSL_CAINFO", "npm_config_cafile"), f"{MOUNT}/ca.crt"),
        "HOME": MOUNT,
        "PIP_NO_CACHE_DIR": "1",
        "JAVA_TOOL_OPTIONS": " ".join(trust),
        # Not in JAVA_TOOL_OPTIONS, which the JVM prints.
        "MAVEN_OPTS": " ".join(java_proxies),
    }


def _named_in_maven_settings() -> dict[str, str]:
    settings = Path.home() / ".m2/settings.xml"
    text = settings.read_text(errors="replace") if settings.is_file() else ""
    names = set(re.findall(r"\$\{env\.([A-Za-z_]\w*)\}", text, re.ASCII)) - {"PATH", "JAVA_HOME"}
    return {name: os.environ[name] for name in sorted(names) if name in os.environ}


def _go_settings() -> dict[str, str]:
    """What `go env -w` has stored, under the environment."""
    stored = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config") / "go" / "env"
    lines = stored.read_text(errors="replace") if stored.is_file() else ""
    settings = dict(re.findall(r"^(\w+)=(.*)$", lines, re.MULTILINE)) | dict(os.environ)
    return {name: settings[name] for name in _GO_VARIABLES if name in settings}


def _pip_variable(key: str) -> str:
    return "PIP_" + key.upper().replace("-", "_")


def _pip_settings() -> dict[str, str]:
    """In pip's own order: later files win, and the environment wins over all."""
    user_folder = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
    folders: list[str | Path] = [
        "/etc/xdg/pip",
        "/etc",
        Path.home() / ".pip",
        Path.home() / "Library/Application Support/pip",
    ]
    files = [Path(folder, "pip.conf") for folder in (*folders, user_folder / "pip")]
    parser = configparser.RawConfigParser()
    try:
        parser.read([*files, os.environ.get("PIP_CONFIG_FILE", "")])
    except (configparser.Error, UnicodeError) as error:
        raise HostError("A pip.conf cannot be read. `pip config debug` says which.") from error
    sections = [parser[name] for name in ("global", "install") if name in parser]
    settings = {key.replace("_", "-"): value for section in sections for key, value in section.items()}
    return settings | {key: value for key in _PIP_KEYS if (value := os.environ.get(_pip_variable(key)))}


def _cargo_settings() -> dict[str, Any]:
    home = Path(os.environ.get("CARGO_HOME") or Path.home() / ".cargo")
    for path in filter(Path.is_file, (home / "config", home / "config.toml")):
        try:
            settings = tomllib.loads(path.read_text())
        except (OSError, ValueError) as error:
            raise HostError(f"Cannot read cargo's settings in {path}: {error}.") from error
        return {table: settings[table] for table in _CARGO_TABLES if table in settings}
    return {}


def _toml_lines(table: Mapping[str, Any], prefix: str = "") -> Iterator[str]:
    for key, value in table.items():
        if isinstance(value, dict):
            yield from _toml_lines(value, f"{prefix}{json.dumps(key)}.")
        else:
            yield f"{prefix}{json.dumps(key)} = {json.dumps(value, ensure_ascii=False)}\n"


def apt_mirror() -> str:
    """The host's Debian mirror, if any. It ends up in the image's history, so without its login."""
    if (mirror := os.environ.get("FAIRLANE_APT_MIRROR")) is None:
        listed = output_of(["apt-get", "indextargets", "--no-release-info", "--format", "$(REPO_URI)"])
        mirror = next(iter(re.findall(r"^https?://\S+/debian/?$", listed, re.MULTILINE)), "")
    return re.sub(r"(?<=://)[^/]*@", "", mirror)


def apt_proxies() -> dict[str, str]:
    listed = re.findall(
        r'^Acquire::(https?)::Proxy "(http\S+)";', output_of(["apt-config", "dump"]), re.MULTILINE
    )
    lower_case = {name.lower(): value for name, value in proxies().items()}  # the only case that apt reads
    return lower_case | {f"{scheme}_proxy": url for scheme, url in listed}
