import random
import uuid

import pytest

import container_engine
from fairlane.runtimes import open_runtime


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    """Only its owner can enter it, as under root's home."""
    folder = tmp_path / "my cache"
    folder.mkdir(mode=0o700)
    monkeypatch.setenv("FAIRLANE_CACHE", str(folder))
    return folder


@pytest.fixture
def run_id():
    return f"test-{uuid.uuid4().hex[:12]}"


@pytest.fixture
def log(tmp_path):
    return tmp_path / "logs" / "program.log"


@pytest.fixture
def nap():
    """A number of seconds to sleep that no other process on the host has."""
    return f"600.{random.SystemRandom().randrange(10**9)}"


@pytest.fixture
def open_for_test():
    opened = []

    def open_one(name, run_id):
        if name == "docker":
            container_engine.require_engine()
        opened.append(open_runtime(name, run_id, print))
        return opened[-1]

    yield open_one
    for runtime in opened:
        runtime.remove_leftovers()


@pytest.fixture(params=["process", pytest.param("docker", marks=pytest.mark.containers)])
def runtime(request, open_for_test, run_id):
    return open_for_test(request.param, run_id)


@pytest.fixture
def process(open_for_test, run_id):
    return open_for_test("process", run_id)


@pytest.fixture
def docker(open_for_test, run_id):
    return open_for_test("docker", run_id)
