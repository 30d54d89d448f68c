import os
import signal
import subprocess
from contextlib import suppress

import pytest

import container_engine
import needs
from fairlane.results.lock import running_pid
from runs import Run, fairlane, until


@pytest.fixture(params=["process", pytest.param("docker", marks=pytest.mark.containers)])
def runtime(request):
    if request.param == "docker":
        container_engine.require_engine()
    return request.param


@pytest.fixture
def run(tmp_path):
    """A run's folder. Whatever a failing test leaves of the run is ended."""
    needs.program("javac")
    found = Run(tmp_path / "results" / "run")
    yield found
    if pid := running_pid(found.folder):
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
        until(lambda: running_pid(found.folder) is None)
    if found.folder.manifest.exists():
        fairlane("clean", found.path)


@pytest.fixture
def mount_tmpfs():
    mounted = []

    def mount(path, size):
        path.mkdir(parents=True)
        if subprocess.run(
            ["mount", "-t", "tmpfs", "-o", f"size={size}", "test", path], capture_output=True
        ).returncode:
            pytest.skip("mounting a small file system needs root")
        mounted.append(path)

    yield mount
    for path in mounted:
        subprocess.run(["umount", "--lazy", path], check=True)
