"""Finds processes by a variable in their environment, which their descendants inherit."""

import os
from contextlib import suppress

import psutil

from fairlane.common.clock import wait_until

RUN_LABEL = "FAIRLANE_RUN_ID"
PROGRAM_LABEL = "FAIRLANE_PROGRAM_ID"
_PATIENCE_S = 20.0


def kill_labelled(label: str, value: str) -> list[str]:
    """Kills until none is left, since one may start another meanwhile. SIGKILL ends stopped ones too."""
    killed: dict[psutil.Process, str] = {}

    def is_none_left() -> bool:
        if any(map(_is_alive, killed)):
            return False
        for process in (found := _labelled(label, value)):
            with suppress(psutil.Error):
                name = process.name()
                process.kill()
                killed.setdefault(process, f"process {process.pid} ({name})")
        return not found

    wait_until(is_none_left, _PATIENCE_S, 0.005)
    return list(killed.values())


def _labelled(label: str, value: str) -> list[psutil.Process]:
    found = []
    for pid in set(psutil.pids()) - {os.getpid()}:
        with suppress(psutil.Error):
            process = psutil.Process(pid)
            if process.environ().get(label) == value:
                found.append(process)
    return found


def _is_alive(process: psutil.Process) -> bool:
    try:
        # A zombie with threads still holds its memory and ports.
        return process.is_running() and (
            process.status() != psutil.STATUS_ZOMBIE or process.num_threads() > 1
        )
    except psutil.Error:
        return False
