"""All that a run starts or waits for. Tests pass in a fake, and the rest of the runner works for real."""

import subprocess
import sys
import time

from pydantic import TypeAdapter

from fairlane.common.errors import HostError
from fairlane.kafka.cluster import Cluster
from fairlane.kafka.external import connect
from fairlane.model.sequential import Stops
from fairlane.model.study import Broker
from fairlane.results.folder import RunFolder
from fairlane.runtimes.base import Say
from fairlane.trials.block import BlockRunner
from fairlane.trials.broker_warmup import warm_broker
from fairlane.trials.run_context import RunContext, build_all

_REPORT_TIMEOUT_S = 600


class Backend:
    now_s = staticmethod(time.monotonic)
    build = staticmethod(build_all)
    warm = staticmethod(warm_broker)
    block_runner = BlockRunner

    def open_cluster(self, run_context: RunContext, spec: Broker) -> Cluster:
        return connect(spec) if spec.external else run_context.start_cluster(spec)

    def write_report(self, folder: RunFolder, say: Say) -> None:
        """In a process of its own, so that pandas never swells the orchestrator and its faults end no run."""
        command = [sys.executable, "-P", "-m", "fairlane", "report", f"--out={folder.report}"]
        try:
            _output_of([*command, "--", str(folder.path)])
        except (OSError, subprocess.SubprocessError) as error:
            say(f"Could not write {folder.report}: {_last_words(error)}")

    def stops_after(self, folder: RunFolder, round_: int) -> Stops:
        """In a process of its own too."""
        command = [
            sys.executable,
            "-P",
            "-m",
            "fairlane.analysis.verdicts.looks",
            str(folder.path),
            str(round_),
        ]
        try:
            return TypeAdapter(Stops).validate_json(_output_of(command))
        except (OSError, subprocess.SubprocessError) as error:
            raise HostError(
                f"Could not judge round {round_}: {_last_words(error)}. "
                "Finished trials are safe; use `fairlane resume`."
            ) from error


def _output_of(command: list[str]) -> bytes:
    return subprocess.run(
        command, stdin=subprocess.DEVNULL, capture_output=True, check=True, timeout=_REPORT_TIMEOUT_S
    ).stdout


def _last_words(error: Exception) -> str:
    output: str = (getattr(error, "stderr", None) or str(error).encode()).decode(errors="replace")
    return output.strip().splitlines()[-1]


REAL = Backend()
