"""Runs fairlane as a user does, and looks at what it leaves on the host."""

import json
import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import docker
import psutil

from fairlane.common.files import cache_dir
from fairlane.results.folder import RunFolder
from fairlane.results.journal import Journal
from fairlane.results.lock import running_pid
from fairlane.results.reading import read_manifest, read_run
from fairlane.runner.planning.plan import plan_blocks
from fairlane.runtimes.labels import RUN_LABEL

COMMAND = [sys.executable, "-m", "fairlane"]


def fairlane(*arguments, expect=0, **options):
    done = subprocess.run([*COMMAND, *map(str, arguments)], capture_output=True, text=True, **options)
    assert "Traceback" not in done.stderr, done.stderr
    assert done.returncode == expect, done.stdout + done.stderr
    return done


def until(condition, timeout_s=180):
    deadline = time.monotonic() + timeout_s
    while not (found := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.05)
    return found


class Run:
    """A run's folder, seen from outside."""

    def __init__(self, path):
        self.path = path
        self.folder = RunFolder(path)

    @property
    def run_id(self):
        return read_manifest(self.folder).run_id

    def status(self):
        return json.loads(fairlane("status", self.path, "--json").stdout)

    def stored(self):
        return read_run(self.folder)

    def events(self, *kinds):
        return [event for event in Journal(self.folder).read() if event.event in kinds]

    def await_trials(self, more):
        """Returns just after that many more trials are on record."""

        def count():
            return (
                self.folder.trials.read_text().count('"purpose":"measure"')
                if self.folder.trials.exists()
                else 0
            )

        wanted = count() + more
        self.while_running(lambda: count() >= wanted)

    def while_running(self, condition):
        """Waits for a condition, and shows the log if the run ends first."""

        def holds():
            has_ended = running_pid(self.folder) is None
            found = condition()
            assert found or not has_ended, f"the run ended first:\n{self.folder.run_log.read_text()}"
            return found

        return until(holds)

    def await_end(self):
        until(lambda: running_pid(self.folder) is None, timeout_s=600)

    def processes(self):
        """From /proc alone: a container engine can take longer to answer than a worker lives."""
        run_id, found = self.run_id, []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                variables = process.environ()
                # A container starts in the run's scratch folder, which the broker's script then leaves.
                if any(run_id in variables.get(name, "") for name in (RUN_LABEL, "PWD", "OLDPWD")):
                    found.append(process)
        return found

    def containers(self):
        return docker.from_env().api.containers(all=True, filters={"label": f"fairlane.run={self.run_id}"})

    def running(self, word):
        """The run's own process whose command line holds this word."""
        for process in self.processes():
            with suppress(psutil.Error):
                if word in process.cmdline():
                    return process
        return None

    def broker(self):
        return self.while_running(lambda: self.running("kafka.Kafka"))

    def worker(self):
        return self.while_running(lambda: self.running("fairlane_harness"))

    def leftovers(self):
        tmpfs = Path(os.environ.get("FAIRLANE_TMPFS", "/dev/shm"))
        found = [*self.processes(), *tmpfs.glob(f"*{self.run_id}*"), *cache_dir().glob(f"*/*{self.run_id}*")]
        return found + (self.containers() if read_manifest(self.folder).runtime == "docker" else [])

    def assert_is_exactly_its_plan(self):
        stored = self.stored()
        blocks = plan_blocks(stored.manifest.study, stored.manifest.seed)
        planned = [
            (block.round, block.scenario.id, slot.entry.client) for block in blocks for slot in block.slots
        ]
        assert [(trial.round, trial.scenario, trial.client) for trial in stored.trials] == planned
        as_written = [trial for trial in stored.records if any(trial is kept for kept in stored.trials)]
        assert as_written == list(stored.trials)
        assert (stored.problems, self.leftovers()) == ((), [])
