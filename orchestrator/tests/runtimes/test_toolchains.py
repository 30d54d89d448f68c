import base64
import hashlib
import io
import json
import sys
import tarfile
from pathlib import Path

import pytest

import needs
from fairlane.common.errors import HostError
from fairlane.runtimes.base import Toolchain
from fairlane.runtimes.builds import Recipe, ensure_build
from fairlane.runtimes.toolchains import find_toolchain, jdk, maven
from runtime_programs import PYTHON, SMALL_TMPFS, read_output, serving, shell


@pytest.fixture
def bare_host(tmp_path, monkeypatch):
    """No tools on PATH, an empty home, and an empty folder for JDKs."""
    for name in ("bin", "home/.m2", "jvm"):
        (tmp_path / name).mkdir(parents=True)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    for name in ("JAVA_HOME", "CARGO_HOME"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(jdk, "INSTALL_FOLDERS", (str(tmp_path / "jvm"),))
    with serving(b"", status=503) as adoptium:
        monkeypatch.setattr(jdk, "RELEASES", adoptium.url)
        yield tmp_path


def script(path, text=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)


def fake_jdk(home, version, programs=("java", "javac")):
    for name in programs:
        script(home / "bin" / name)
    (home / "release").write_text(f'IMPLEMENTOR="Acme"\nJAVA_VERSION="{version}"\n')
    return home


def test_java_home_wins_then_path_then_the_newest_installed(bare_host, monkeypatch):
    for version in ("1.8.0_402", "17.0.2", "21.0.1"):
        fake_jdk(bare_host / "jvm" / version, version)
    fake_jdk(bare_host / "jvm/jre", "25", programs=["java"])
    assert jdk.find_jdk(None, print).title == "Acme 21.0.1"
    script(bare_host / "bin/java", f"echo '    java.home = {fake_jdk(bare_host / 'managed', '19')}' >&2")
    assert jdk.find_jdk(None, print).major == 19
    monkeypatch.setenv("JAVA_HOME", str(bare_host / "jvm/17.0.2"))
    assert (jdk.find_jdk(None, print).major, jdk.find_jdk(21, print).major) == (17, 21)
    monkeypatch.setenv("JAVA_HOME", str(bare_host / "jvm/1.8.0_402"))
    assert jdk.find_jdk(None, print).major == 19


def test_no_jdk_and_no_download_gives_the_install_command(bare_host):
    fake_jdk(bare_host / "jvm/jre", "21", programs=["java"])
    with pytest.raises(HostError, match=r"(?s)JRE is not enough.*503.*install openjdk-21.*--runtime docker"):
        jdk.find_jdk(None, print)


@pytest.fixture
def adoptium(bare_host, monkeypatch):
    """Lists one release, whose archive is on a second server."""
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w:gz") as tar:
        tar.add(fake_jdk(bare_host / "packed", "21.0.1"), "jdk-21.0.1+12")
    with serving(archive.getvalue()) as files, serving(b"") as releases:
        package = {"link": f"{files.url}/jdk.tar.gz", "checksum": hashlib.sha256(files.body).hexdigest()}
        releases.body, releases.files = json.dumps([{"binary": {"package": package}}]).encode(), files
        monkeypatch.setattr(jdk, "RELEASES", releases.url)
        yield releases


def test_a_jdk_is_fetched_once(adoptium):
    fetched = jdk.find_jdk(21, print)
    assert (fetched.title, jdk.find_jdk(21, print)) == ("Acme 21.0.1", fetched)
    [(path, _)] = adoptium.requests
    assert path.startswith("/21/hotspot?os=linux&architecture=")


def test_a_jdk_with_another_checksum_is_not_unpacked(adoptium, cache):
    adoptium.files.body += b"\0"
    with pytest.raises(HostError, match=r"(?s)jdk.tar.gz has the wrong checksum.*install openjdk-21"):
        jdk.find_jdk(21, print)
    assert not list(cache.rglob("java"))


@pytest.mark.parametrize("listing", [b"[]", b'[{"binary": {"package": {"link": "x"}}}]', b"<html>", b"null"])
def test_a_jdk_with_no_checksum_is_not_fetched(adoptium, listing):
    adoptium.body = listing
    with pytest.raises(HostError, match="fetching one failed"):
        jdk.find_jdk(21, print)
    assert adoptium.files.requests == []


@pytest.mark.parametrize("language", ["rust", "c"])
def test_missing_compilers_are_all_named_with_the_install_command(bare_host, language):
    script(bare_host / "bin/make", "echo GNU Make 4")
    script(bare_host / "bin/cargo", "echo rustup has no default toolchain >&2; exit 1")
    expected = r"(?s)lacks cargo, rustc, cc\..*install build-essential.*rustup.*--runtime docker"
    with pytest.raises(HostError, match=expected):
        find_toolchain(Toolchain(language), print)


@pytest.fixture
def mirror(bare_host, monkeypatch):
    """Serves a stand-in for Maven's archive, and is named in settings.xml with a login."""
    script(bare_host / "mvn", "echo fetched")
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w:gz") as tar:
        tar.add(bare_host / "mvn", f"apache-maven-{maven.VERSION}/bin/mvn")
    monkeypatch.setenv("MIRROR_PASSWORD", "hunter2")
    with serving(archive.getvalue()) as server:
        (bare_host / "home/.m2/settings.xml").write_text(f"""<settings xmlns="urn:maven"><mirrors>
            <mirror><id>other</id><mirrorOf>*,!central</mirrorOf><url>{server.url}/other</url></mirror>
            <mirror><id>ours</id><mirrorOf>external:*</mirrorOf><url>{server.url}/ours/</url></mirror>
            </mirrors><servers><server><id>ours</id><username>me</username>
            <password>${{env.MIRROR_PASSWORD}}</password></server></servers></settings>""")
        yield server


def test_maven_comes_once_from_the_users_mirror(mirror, monkeypatch):
    monkeypatch.setattr(maven, "SHA512", hashlib.sha512(mirror.body).hexdigest())
    assert "fetched" in (maven.find_maven(print) / "mvn").read_text()
    maven.find_maven(print)
    [(path, headers)] = mirror.requests
    assert path.startswith("/ours/org/apache/maven/apache-maven/")
    assert headers["Authorization"] == f"Basic {base64.b64encode(b'me:hunter2').decode()}"


def test_maven_with_another_checksum_is_not_unpacked(mirror, cache):
    with pytest.raises(HostError, match=r"(?s)wrong checksum.*install maven.*--runtime docker"):
        maven.find_maven(print)
    assert not list(cache.rglob("mvn"))


def test_proxy_in_mavens_settings_is_used_unless_the_host_is_exempt(tmp_path):
    def proxy(exempt):
        (tmp_path / "settings.xml").write_text(f"""<settings><proxies><proxy><host>proxy.example</host>
            <port>3128</port><username>a@b</username><nonProxyHosts>{exempt}</nonProxyHosts></proxy></proxies>
            </settings>""")
        return maven.central_repository(tmp_path / "settings.xml").proxy

    assert (proxy("localhost"), proxy("localhost|*.org")) == ("http://a%40b:@proxy.example:3128", None)


def test_finished_java_build_needs_no_maven(process, open_for_test, tmp_path, monkeypatch):
    needs.program("javac")
    (tmp_path / "src").mkdir()
    recipe = Recipe(
        "demo", "1", Toolchain("java"), tmp_path / "src", ("sh", "-c", "command -v mvn java javac")
    )
    built = ensure_build(process, recipe, print)
    monkeypatch.setattr("fairlane.runtimes.process.find_maven", lambda _: pytest.fail("it looked for Maven"))
    assert ensure_build(open_for_test("process", "later"), recipe, print) == built


def test_python_is_the_orchestrators_without_its_packages(process, log):
    worker = process.start_worker(
        shell("python3 -c 'import sys; print(sys.version); print(sys.prefix)'", log)
    )
    version, prefix = read_output(worker).decode().splitlines()
    worker.kill()
    assert (version, Path(prefix).resolve()) == (sys.version, Path(sys.base_prefix).resolve())
    assert sys.version.split()[0] in process.prepare(PYTHON).versions["python"]


def test_a_folder_that_is_no_tmpfs_is_not_passed_off_as_one(process, log, monkeypatch):
    monkeypatch.setenv("FAIRLANE_TMPFS", "/proc")
    with pytest.raises(HostError, match="/proc is not a folder on a tmpfs"):
        process.start_service(shell("true", log), SMALL_TMPFS)
