"""Detaching a run, and following and stopping one from outside."""

import codecs
import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import suppress

from fairlane.common.clock import wait_until
from fairlane.common.errors import Exit, HostError
from fairlane.host.logout import survive_logout
from fairlane.model.explanation import VerifyRequest
from fairlane.results.folder import RunFolder
from fairlane.results.follow_ups import FollowUps
from fairlane.results.journal import Journal
from fairlane.results.lock import hold_run, running_pid
from fairlane.results.writing import writing_to
from fairlane.runner.control.leftovers import clean_run
from fairlane.runtimes.base import Say

_STOP_TIMEOUT_S = 120
_POLL_S = 0.1


def detach(folder: RunFolder, say: Say, inquiry: VerifyRequest | None = None) -> int:
    """Returns when the run is past its preflight, with 0, or else with the exit code that it ended with.

    With an inquiry it is the run's follow-up trials that go on in the background.
    """
    with hold_run(folder), writing_to(folder.run_log):
        folder.make_logs()
        if inquiry:
            FollowUps(folder).save_inquiry(inquiry)
        log = folder.run_log.open("ab")
    program = [sys.executable, "-P", "-m", "fairlane.runner.control.background", str(folder.path.absolute())]
    command, note = survive_logout([*program, "explain"] if inquiry else program)
    if note:
        say(note)
    journal = Journal(folder)
    earlier_events, log_start = len(journal.read()), log.tell()
    with log:
        child = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True
        )

    def is_starting() -> bool:
        return child.poll() is None and all(
            event.event not in ("ready", "explain-ready") for event in journal.read()[earlier_events:]
        )

    try:
        for text in follow_log(folder, is_starting, log_start):
            say(text.rstrip("\n"))
    except KeyboardInterrupt:
        child.terminate()
        child.wait()
        raise
    code = child.poll() or Exit.OK
    return Exit.TRIAL_FAILED if code < 0 else code


def follow_log(folder: RunFolder, keep_going: Callable[[], bool], start: int = 0) -> Iterator[str]:
    decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")
    with suppress(FileNotFoundError), folder.run_log.open("rb") as log:
        log.seek(start)
        while True:
            is_last_look = not keep_going()
            if text := decoder.decode(log.read()):
                yield text
            if is_last_look:
                return
            time.sleep(2 * _POLL_S)


def stop(folder: RunFolder, say: Say) -> bool:
    """Returns once the run has ended. False when it was not running, or finished by itself meanwhile.

    The pid comes from the lock's holder, so it is never a stranger's.
    """
    journal = Journal(folder)
    earlier_events = len(journal.read())
    if (pid := running_pid(folder)) is None:
        return False
    if not _ends_on(folder, pid, signal.SIGTERM):
        say(f"Process {pid} has not ended after {_STOP_TIMEOUT_S} s, and is killed. Its trials are kept.")
        if not _ends_on(folder, pid, signal.SIGKILL):
            raise HostError(f"Process {pid} outlives `kill -9`, as on a disk that hangs. Check `dmesg`.")
        for leftover in clean_run(folder, say):
            say(f"Removed {leftover}.")
    return all(each.event not in ("finished", "explain-finished") for each in journal.read()[earlier_events:])


def _ends_on(folder: RunFolder, pid: int, number: signal.Signals) -> bool:
    try:
        os.kill(pid, number)
        os.kill(pid, signal.SIGCONT)
    except ProcessLookupError:
        pass
    except PermissionError as error:
        raise HostError(
            f"{folder.path} runs as another user's process {pid}. Stop it as that user."
        ) from error
    return wait_until(lambda: running_pid(folder) != pid, _STOP_TIMEOUT_S, _POLL_S)
