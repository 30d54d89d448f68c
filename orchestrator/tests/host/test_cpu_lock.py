import stat
import subprocess
import sys
from pathlib import Path

import pytest

from fairlane.common.errors import HostError
from fairlane.host.cpu_lock import hold_cpus

# Its forked child outlives it, until the test closes their input.
HOLDER = """
import os, pathlib, sys
from fairlane.host.cpu_lock import hold_cpus
with hold_cpus({2, 3}, pathlib.Path("/runs/first")):
    if os.fork() == 0:
        print(flush=True)
    sys.stdin.read()
"""


@pytest.fixture(autouse=True)
def locks(tmp_path, monkeypatch):
    monkeypatch.setenv("FAIRLANE_LOCK_DIR", str(tmp_path / "locks"))
    return tmp_path / "locks"


@pytest.fixture
def holder():
    with subprocess.Popen(
        [sys.executable, "-c", HOLDER], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as run:
        run.stdout.readline()
        yield run


def holder_of(cpus):
    try:
        with hold_cpus(cpus, Path("second")):
            return None
    except HostError as error:
        return str(error)


def test_a_second_run_is_refused_by_name_and_keeps_nothing(holder):
    assert f"CPU 2 is held by the run in /runs/first (pid {holder.pid})" in holder_of({0, 1, 2})
    assert holder_of({0, 1}) is None


def test_kill_frees_the_cpus_though_a_child_lives(holder):
    holder.kill()
    holder.wait()
    assert holder_of({2, 3}) is None


def test_other_users_can_take_the_locks(locks):
    holder_of({0})
    assert stat.S_IMODE(locks.stat().st_mode) == 0o1777
    assert stat.S_IMODE((locks / "cpu0.lock").stat().st_mode) == 0o666


def test_a_garbled_lock_still_refuses(holder, locks):
    (locks / "cpu2.lock").write_text("{")
    assert "held by another run" in holder_of({2})


@pytest.mark.parametrize("link", [Path.symlink_to, Path.hardlink_to])
def test_a_link_is_not_written_through(locks, tmp_path, link):
    locks.mkdir()
    (tmp_path / "precious").write_text("kept")
    link(locks / "cpu0.lock", tmp_path / "precious")
    assert "FAIRLANE_LOCK_DIR" in holder_of({0})
    assert (tmp_path / "precious").read_text() == "kept"
