"""All that a run starts or waits for. Tests pass in a fake, and the rest of the runner works for real."""

import subprocess
import sys
import time

from fairlane.kafka.cluster import Cluster
from fairlane.kafka.external import connect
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
            subprocess.run(
                [*command, "--", str(folder.path)],
                stdin=subprocess.DEVNULL,
                capture_output=True,
                check=True,
                timeout=_REPORT_TIMEOUT_S,
            )
        except (OSError, subprocess.SubprocessError) as error:
            output = (getattr(error, "stderr", None) or str(error).encode()).decode(errors="replace")
            say(f"Could not write {folder.report}: {output.strip().splitlines()[-1]}")


REAL = Backend()
