"""Finds Maven on the host, or fetches its own distribution."""

import os
import re
import shutil
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path
from urllib.parse import quote, urlsplit
from xml.etree import ElementTree

from fairlane.common.errors import HostError
from fairlane.runtimes.base import Say
from fairlane.runtimes.cache import cache_folder, cache_lock
from fairlane.runtimes.toolchains.found import install, missing, why_failed

VERSION = "3.9.9"
SHA512 = (
    "a555254d6b53d267965a3404ecb14e53c3827c09c3b94b5678835887ab404556"
    "bfaf78dcfe03ba76fa2508649dca8531c74bca4d5846513522404d48e8c4ac8b"
)
_CENTRAL = "https://repo.maven.apache.org/maven2"
_ARCHIVE = f"org/apache/maven/apache-maven/{VERSION}/apache-maven-{VERSION}-bin.tar.gz"


@dataclass(frozen=True)
class Repository:
    url: str = _CENTRAL
    login: tuple[str, str] | None = None
    proxy: str | None = None

    @property
    def request_options(self) -> dict[str, object]:
        proxies = dict.fromkeys(("http", "https"), self.proxy) if self.proxy else None
        return {"auth": self.login, "proxies": proxies}


def find_maven(say: Say) -> Path:
    """The folder that holds `mvn`."""
    if installed := shutil.which("mvn"):
        return Path(installed).parent
    home = cache_folder("toolchains") / f"apache-maven-{VERSION}"
    with cache_lock(home.name, "Maven", say):
        if not home.exists():
            say(f"Maven is not installed; fetching Maven {VERSION}")
            _fetch(central_repository(Path.home() / ".m2" / "settings.xml"), home)
    return home / "bin"


def central_repository(settings_file: Path) -> Repository:
    """Where, and how, the user's Maven would reach its standard repository."""
    try:
        settings = ElementTree.parse(settings_file)
    except FileNotFoundError:
        return Repository()
    except (OSError, ElementTree.ParseError) as error:
        raise HostError(f"Cannot read Maven's settings in {settings_file}: {error}.") from error
    mirrors = [mirror for mirror in _entries(settings, "mirror") if _mirrors_central(mirror)]
    # As in Maven, a mirror of exactly this repository wins over a pattern.
    mirror = min(mirrors, key=lambda entry: entry["mirrorOf"] != "central", default={"url": _CENTRAL})
    logins = {
        server.get("id"): (server["username"], server.get("password", ""))
        for server in _entries(settings, "server")
        if "username" in server
    }
    url = mirror["url"].rstrip("/")
    proxies = [_proxy_url(proxy) for proxy in _entries(settings, "proxy") if _serves(proxy, url)]
    return Repository(url, logins.get(mirror.get("id", "central")), next(iter(proxies), None))


def _entries(settings: "ElementTree.ElementTree[ElementTree.Element]", tag: str) -> list[dict[str, str]]:
    def expanded(text: str | None) -> str:
        return re.sub(r"\$\{env\.(\w+)\}", lambda name: os.environ.get(name[1], ""), (text or "").strip())

    return [
        {child.tag.rpartition("}")[2]: expanded(child.text) for child in entry}
        for entry in settings.iterfind(f"./*/{{*}}{tag}")
    ]


def _mirrors_central(mirror: dict[str, str]) -> bool:
    patterns = {pattern.strip() for pattern in mirror.get("mirrorOf", "").split(",")}
    return "url" in mirror and "!central" not in patterns and bool(patterns & {"central", "*", "external:*"})


def _serves(proxy: dict[str, str], url: str) -> bool:
    exempt = any(
        fnmatch(urlsplit(url).hostname or "", host) for host in proxy.get("nonProxyHosts", "").split("|")
    )
    return "host" in proxy and proxy.get("active") != "false" and not exempt


def _proxy_url(proxy: dict[str, str]) -> str:
    user, password = (quote(proxy.get(key, ""), safe="") for key in ("username", "password"))
    return f"http://{f'{user}:{password}@' if user else ''}{proxy['host']}:{proxy.get('port', '8080')}"


def _fetch(repository: Repository, home: Path) -> None:
    url = f"{repository.url}/{_ARCHIVE}"
    if failure := why_failed(lambda: install(url, "sha512", SHA512, home, **repository.request_options)):
        raise missing(f"Maven is not installed, and fetching it failed: {failure}", "maven")
