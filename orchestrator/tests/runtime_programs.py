"""Small programs for the runtimes' tests, and ways to watch them."""

import os
import select
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import psutil

from fairlane.runtimes.base import Program, Storage, Toolchain

PYTHON = Toolchain("python")
SMALL_TMPFS = Storage("tmpfs", 32 * 2**20)
ONE_CPU = frozenset({max(os.sched_getaffinity(0))})
PATIENCE_S = 60


def shell(script, log, **more):
    return Program("test", PYTHON, ("sh", "-c", script), ONE_CPU, log, **more)


def python(code, log, **more):
    return Program("test", PYTHON, ("python3", "-uc", code), ONE_CPU, log, **more)


def eventually(condition, patience_s=PATIENCE_S):
    deadline = time.monotonic() + patience_s
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return result


def read_output(worker, until=None):
    """To the end of its output, or until that holds `until`."""
    output = b""
    while until is None or until not in output:
        assert select.select([worker], [], [], PATIENCE_S)[0], "it fell silent"
        if (data := worker.read()) is None:
            break
        output += data
    return output


def text_of(log):
    return log.read_text() if log.exists() else ""


def sleepers(seconds):
    """The live `sleep SECONDS` processes, in containers too. Each test picks its own number."""
    found = []
    for pid in psutil.pids():
        with suppress(psutil.Error):
            if psutil.Process(pid).cmdline() == ["sleep", seconds]:
                found.append(psutil.Process(pid))
    return found


def start_orchestrator(code):
    """Another Python process, for tests that interrupt or kill it."""
    prelude = (
        "import pathlib, signal, time, runtime_programs as programs\n"
        "from fairlane.runtimes import base, builds, open_runtime\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
    )
    env = {**os.environ, "PYTHONPATH": os.pathsep.join(filter(None, sys.path))}
    return subprocess.Popen([sys.executable, "-c", prelude + code], env=env)


@contextmanager
def serving(body, status=200):
    """A web server on loopback that gives one answer to everything, and keeps each path and its headers."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.requests.append((self.path, self.headers))
            self.send_response(status)
            self.end_headers()
            self.wfile.write(server.body)

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.body, server.requests, server.url = body, [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
