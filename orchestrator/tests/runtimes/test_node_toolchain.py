import hashlib
import io
import platform
import tarfile

import pytest

from fairlane.common.errors import HostError
from fairlane.runtimes.toolchains import found, node
from runtime_programs import serving

ARCHIVE = "node-v24.9.0-linux-x64.tar.gz"


def fake_node(home, version):
    (home / "bin").mkdir(parents=True)
    (home / "bin/node").write_text(f'#!/bin/sh\necho "{version} $0"\n')
    (home / "bin/node").chmod(0o755)
    (home / "bin/npm").touch()
    return home / "bin"


@pytest.fixture
def releases(tmp_path, monkeypatch, cache):
    """A host with Node.js 20 alone, and a server in the place of nodejs.org."""
    monkeypatch.setenv("PATH", str(fake_node(tmp_path / "old", "20.20.2")))
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(platform, "machine", lambda: "x86_64")
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as tar:
        tar.add(fake_node(tmp_path / "packed", "24.9.0").parent, ARCHIVE.removesuffix(".tar.gz"))
    listing = f"{hashlib.sha256(packed.getvalue()).hexdigest()}  {ARCHIVE}\n".encode()
    with serving(listing) as server, serving(packed.getvalue()) as server.files:
        download = found.download
        monkeypatch.setattr(node, "RELEASES", server.url)
        monkeypatch.setattr(found, "download", lambda url: download(server.files.url))
        yield server


def test_a_version_managers_node_is_taken_over_an_old_one_on_the_path(releases, tmp_path):
    fake_node(tmp_path / ".nvm/versions/node/v24.5.0", "24.5.0")
    wanted = fake_node(tmp_path / ".asdf/installs/nodejs/24.6.0", "24.6.0")
    assert (node.folder(), releases.requests) == (wanted, [])


def test_a_node_is_fetched_once(releases, cache):
    assert node.folder() == node.folder() == cache / "toolchains/node/official/bin"
    assert len(releases.files.requests) == 1


def test_a_node_with_another_checksum_is_not_unpacked(releases, cache):
    releases.files.body += b"\0"
    with pytest.raises(HostError, match=r"No Node.js 24.6 or later.*wrong checksum"):
        node.folder()
    assert not list(cache.rglob("npm"))


def test_a_node_with_no_checksum_is_not_fetched(releases):
    releases.body = b"<html>"
    with pytest.raises(HostError, match="no build for x64 with a checksum"):
        node.folder()
    assert releases.files.requests == []
