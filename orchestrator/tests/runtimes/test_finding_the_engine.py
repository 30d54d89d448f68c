"""Each way of having no usable engine, on sockets of the test's own."""

import hashlib
import json
import os
import socket
import tempfile
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from socketserver import ThreadingUnixStreamServer

import pytest

from fairlane.common.errors import HostError
from fairlane.runner.doctor import examine
from fairlane.runtimes import open_runtime
from fairlane.runtimes.containers import engine, images
from runtime_programs import PYTHON, serving


@pytest.fixture(autouse=True)
def folder(monkeypatch):
    """Short enough for a socket's name, and the home of an empty Docker configuration."""
    with tempfile.TemporaryDirectory() as name:
        Path(name).chmod(0o755)
        Path(name, "config.json").write_text("{}")
        monkeypatch.setenv("DOCKER_CONFIG", name)
        monkeypatch.delenv("DOCKER_HOST", raising=False)
        monkeypatch.delenv("DOCKER_CONTEXT", raising=False)
        yield Path(name)


def test_no_engine(folder, monkeypatch):
    monkeypatch.setenv("DOCKER_HOST", f"unix://{folder}/none.sock")
    with pytest.raises(HostError, match=r"No container engine answers at .*none.sock.*Start Docker"):
        open_runtime("docker", "run", print)


def test_no_permission_on_the_socket(folder, monkeypatch):
    monkeypatch.setenv("DOCKER_HOST", f"unix://{folder}/engine.sock")
    user = os.geteuid()
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(f"{folder}/engine.sock")
        listener.listen()
        (folder / "engine.sock").chmod(0)
        os.seteuid(user or 65534)
        try:
            with pytest.raises(HostError, match=r"may not use .*engine.sock.*usermod"):
                engine.Engine()
        finally:
            os.seteuid(user)


def test_engine_on_the_network_is_refused_without_a_request(monkeypatch):
    with serving(b"{}") as server:
        monkeypatch.setenv("DOCKER_HOST", f"tcp://127.0.0.1:{server.server_port}")
        with pytest.raises(HostError, match="may be another host"):
            open_runtime("docker", "run", print)
    assert server.requests == []


@contextmanager
def engine_that_says(path, name, version, *, rootless, **facts):
    """Gives one answer, which serves for both its version and its facts."""
    answer = {"ApiVersion": "1.44", "Version": version, "Components": [{"Name": name}], **facts}
    answer |= {"KernelVersion": os.uname().release, "SecurityOptions": ["name=rootless"] * rootless}

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response_only(200)
            self.end_headers()
            self.wfile.write(json.dumps(answer).encode())

    with ThreadingUnixStreamServer(str(path), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield
        finally:
            server.shutdown()


@pytest.mark.parametrize(
    ("name", "version", "rootless", "serves"),
    [
        ("Engine", "29.4.3", True, False),
        ("Engine", "26.1.5+dfsg1", True, False),
        ("Engine", "29.10.0", True, True),
        ("Engine", "29.5.0-rc.1", True, True),
        ("Engine", "26.1.5", False, True),
        ("Podman Engine", "4.3.1", True, True),
    ],
)
def test_old_rootless_docker_is_found_before_any_build(folder, monkeypatch, name, version, rootless, serves):
    monkeypatch.setenv("DOCKER_HOST", f"unix://{folder}/engine.sock")
    with engine_that_says(folder / "engine.sock", name, version, rootless=rootless):
        found = examine()
        [finding] = [each for each in found.findings if each.topic == "engine"]
        assert (finding.level, "docker" in found.runtimes) == ("ok" if serves else "warning", serves)
        if not serves:
            assert "from 29.5 on: upgrade it" in finding.fix
            with pytest.raises(HostError, match=r"from 29\.5 on: upgrade it"):
                open_runtime("docker", "run", print).prepare(PYTHON)


def test_docker_host_wins_over_the_context_variable_over_the_active_context(folder, monkeypatch):
    for name in ("active", "named"):
        meta = folder / "contexts/meta" / hashlib.sha256(name.encode()).hexdigest() / "meta.json"
        meta.parent.mkdir(parents=True)
        endpoints = {"docker": {"Host": f"unix://{folder}/{name}.sock", "SkipTLSVerify": False}}
        meta.write_text(json.dumps({"Name": name, "Metadata": {}, "Endpoints": endpoints}))
    (folder / "config.json").write_text('{"currentContext": "active"}')
    assert engine.find_socket() == folder / "active.sock"
    monkeypatch.setenv("DOCKER_CONTEXT", "named")
    assert engine.find_socket() == folder / "named.sock"
    monkeypatch.setenv("DOCKER_CONTEXT", "gone")
    with pytest.raises(HostError, match="context 'gone' does not exist"):
        engine.find_socket()
    monkeypatch.setenv("DOCKER_HOST", f"unix://{folder}/set.sock")
    assert engine.find_socket() == folder / "set.sock"


@pytest.mark.parametrize(
    ("facts", "is_set"),
    [
        ({"OperatingSystem": "Ubuntu 24.04.1 LTS", "DockerRootDir": "/var/lib/docker"}, True),
        ({"DockerRootDir": "/var/snap/docker/common/var-lib-docker"}, False),
        ({"OperatingSystem": "Ubuntu Core 22", "DockerRootDir": "/data/docker"}, False),
    ],
)
def test_only_the_snaps_engine_goes_without_no_new_privileges(folder, facts, is_set):
    with engine_that_says(folder / "engine.sock", "Engine", "28.1.1", rootless=False, **facts):
        assert ("no-new-privileges" in engine.Engine(folder / "engine.sock").security_options) == is_set


@pytest.mark.parametrize("helper", [None, "echo the keyring is locked; exit 1", "echo no JSON"])
def test_a_broken_credential_helper_is_named(folder, monkeypatch, helper):
    (folder / "config.json").write_text('{"credsStore": "made-up"}')
    if helper:
        (folder / "docker-credential-made-up").write_text(f"#!/bin/sh\n{helper}\n")
        (folder / "docker-credential-made-up").chmod(0o755)
    monkeypatch.setenv("PATH", f"{folder}:{os.environ['PATH']}")
    monkeypatch.setattr(images, "_id_of", lambda *_: None)
    with (
        engine_that_says(folder / "engine.sock", "Engine", "28.1.1", rootless=False),
        pytest.raises(HostError, match=r"(?s)config\.json: credsStore .*remove that key"),
    ):
        images.toolchain_image(engine.Engine(folder / "engine.sock"), PYTHON, print)
