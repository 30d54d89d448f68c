"""Finds processes by a variable in their environment, which their descendants inherit."""

import os
import time
from contextlib import suppress

import psutil

RUN_LABEL = "FAIRLANE_RUN_ID"
PROGRAM_LABEL = "FAIRLANE_PROGRAM_ID"
_PATIENCE_S = 20.0


def kill_labelled(label: str, value: str) -> list[str]:
    """Kills until none is left, since one may start another meanwhile. SIGKILL ends stopped ones too."""
    killed: dict[psutil.Process, str] = {}
    deadline = time.monotonic() + _PATIENCE_S
    while (found := _labelled(label, value)) and time.monotonic() < deadline:
        for process in found:
            with suppress(psutil.Error):
                killed.setdefault(process, f"process {process.pid} ({process.name()})")
                process.kill()
        while any(map(_is_alive, found)) and time.monotonic() < deadline:
            time.sleep(0.005)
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
