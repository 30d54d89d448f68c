"""Signals and `stop`, against small programs that hold a run as the orchestrator does."""

import secrets
import signal
import subprocess
import sys
import textwrap
from contextlib import contextmanager

import pytest

from fairlane.results.reading import read_manifest
from fairlane.results.writing import write_whole
from fairlane.runner.control import detaching
from generated import generate_run
from runs import fairlane

PRELUDE = """
import os, signal, sys, time
from pathlib import Path
from fairlane.results.folder import RunFolder
from fairlane.results.journal import Journal
from fairlane.results.lock import hold_run
from fairlane.runner.signals import Interrupts

def send(number=signal.SIGTERM):
    os.kill(os.getpid(), number)
    time.sleep(0.01)

class Gone:
    def __del__(self):
        send()

interrupts = Interrupts()
"""


def program(body):
    inside = textwrap.indent(textwrap.dedent(body), " " * 8)
    return [
        sys.executable,
        "-uc",
        f"{PRELUDE}try:\n    with interrupts.caught():\n{inside}\n"
        "except KeyboardInterrupt:\n    time.sleep(0.25)\n    print('stopped')\n"
        "time.sleep(0.25)",  # no timer is left to go off
    ]


@pytest.mark.parametrize(
    ("body", "printed"),
    [
        pytest.param(
            """
            Gone()
            for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
                send(number)
            print("still running")
            """,
            "",
            id="dropped in a finalizer, and sent again",
        ),
        pytest.param("Gone(); time.sleep(60); print('still running')", "", id="dropped in a finalizer"),
        pytest.param(
            """
            try:
                send()
            except BaseException:
                pass
            time.sleep(60)
            print("still running")
            """,
            "",
            id="dropped by a library",
        ),
        pytest.param(
            """
            try:
                send()
            finally:
                send(signal.SIGINT)
                try:
                    raise OSError
                except OSError:
                    time.sleep(0.25)
                print("cleaned")
            """,
            "cleaned\n",
            id="sent again during the clean-up",
        ),
        pytest.param(
            """
            with interrupts.held():
                send()
                time.sleep(0.25)
                print("written")
            print("still running")
            """,
            "written\n",
            id="held",
        ),
    ],
)
def test_a_signal_always_stops_the_work_and_never_its_clean_up(body, printed):
    done = subprocess.run(program(body), capture_output=True, text=True)
    assert (done.stdout, done.stderr, done.returncode) == (f"{printed}stopped\n", "", 0)


@pytest.fixture
def folder(tmp_path):
    folder = generate_run(tmp_path, scenarios=1, rounds=1, series=False)
    own = {"runtime": "process", "run_id": secrets.token_hex(6)}
    write_whole(folder.manifest, read_manifest(folder).model_copy(update=own))
    return folder


@contextmanager
def running(folder, work):
    body = "folder = RunFolder(Path(sys.argv[1]))\nwith hold_run(folder):\n" + textwrap.indent(work, "    ")
    with subprocess.Popen([*program(body), folder.path], stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout.readline() == "ready\n"
            yield process
        finally:
            process.kill()


def test_stop_ends_a_run_that_was_in_a_finalizer(folder):
    work = "class Slow:\n    def __del__(self): print('ready'); time.sleep(600)\nSlow()\ntime.sleep(600)"
    with running(folder, work) as process:
        assert "Stopped" in fairlane("stop", folder.path).stderr
        assert process.stdout.read() == "stopped\n"


def test_stop_does_not_claim_a_run_that_finished(folder):
    work = """with interrupts.held():
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
    print("ready")
    signal.sigwait([signal.SIGTERM])
    Journal(folder).write("finished")"""
    with running(folder, work):
        assert not detaching.stop(folder, print)


def test_stop_kills_a_run_that_hangs(folder, monkeypatch):
    monkeypatch.setattr(detaching, "_STOP_TIMEOUT_S", 2)
    said = []
    with running(folder, "with interrupts.held(): print('ready'); time.sleep(600)") as process:
        assert detaching.stop(folder, said.append)
        assert process.wait() == -signal.SIGKILL
    assert "is killed" in said[0]
