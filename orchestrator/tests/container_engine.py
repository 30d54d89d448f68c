"""A real container engine for the tests."""

import os
import shlex
import subprocess
from pathlib import Path

import needs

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
