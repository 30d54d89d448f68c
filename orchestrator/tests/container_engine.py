"""A real container engine for the tests."""

import os
import shlex
import subprocess
import tarfile
from pathlib import Path

import needs
from fairlane.runtimes.containers.engine import Engine
from fairlane.runtimes.toolchains import node

SCRIPT = Path(__file__).resolve().parents[2] / "scripts" / "test-engine.sh"


def require_engine():
    """Points DOCKER_HOST at an engine that answers, for this process and its children."""
    needs.beyond_the_demo("a container engine")
    # Asked every time: it is quick once the engine runs, and the tests' Podman ends when it is idle.
    started = subprocess.run([SCRIPT], capture_output=True, text=True, timeout=850)
    if started.returncode != 0:
        needs.absent(started.stderr.strip().splitlines()[-1])
    for line in started.stdout.splitlines():
        name, _, value = shlex.split(line)[1].partition("=")
        os.environ[name] = value


def use_this_hosts_node(monkeypatch, scratch):
    """In place of its makers' image, so that no registry is needed. Not if it lies among other programs."""
    home, name = node.folder().parent, "localhost/fairlane-test-node"
    if home.is_relative_to("/usr"):
        return
    client = Engine().client
    if not client.images.list(name):
        with tarfile.open(scratch / "node.tar", "w") as archive:
            archive.add(home, "usr/local")
        client.api.import_image_from_file(str(scratch / "node.tar"), repository=name, tag="latest")
    monkeypatch.setenv("FAIRLANE_NODE_IMAGE", name)
