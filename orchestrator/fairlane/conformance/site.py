"""Where checks run: a temporary folder, the host's CPUs, and brokers that last as long as a block."""

import secrets
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import mkdtemp

from fairlane.conformance.checker import CheckedLibrary, Checker, Keys
from fairlane.host.cpu_lock import hold_cpus
from fairlane.host.layout import plan_cpus
from fairlane.host.topology import read_topology
from fairlane.results.folder import RunFolder
from fairlane.results.journal import Journal
from fairlane.runner.control.leftovers import registered
from fairlane.runtimes import open_runtime
from fairlane.runtimes.base import Say
from fairlane.runtimes.cache import scratch_dir
from fairlane.trials.run_context import Builds, RunContext, build_all


@dataclass
class Site:
    run_context: RunContext
    say: Say
    keeps_logs: bool = False

    def build(self, subject: CheckedLibrary) -> None:
        self._builds(subject, {"kind": subject.library.roles[0]})

    @contextmanager
    def checker(self, subject: CheckedLibrary, scenario: Keys, *, logs_requests: bool) -> Iterator[Checker]:
        """On the broker that this scenario needs."""
        run_context = replace(self.run_context, builds=self._builds(subject, scenario))
        spec = subject.study(scenario, run_context.scratch).scenarios[0].broker
        self.say(f"Starting Kafka {spec.version}.")
        kept, self.keeps_logs = self.keeps_logs, True  # a broker that does not start points to its log
        cluster, self.keeps_logs = run_context.start_cluster(spec, logs_requests=logs_requests), kept
        try:
            yield Checker(subject, run_context, cluster)
        finally:
            cluster.stop()

    def _builds(self, subject: CheckedLibrary, scenario: Keys) -> Builds:
        return build_all(
            subject.study(scenario, self.run_context.scratch), self.run_context.runtime, self.say
        )


@contextmanager
def open_site(runtime_name: str, say: Say) -> Iterator[Site]:
    run_id, cpus = secrets.token_hex(6), plan_cpus(read_topology(), None)
    folder, site = RunFolder(Path(mkdtemp(prefix="fairlane-check-"))), None
    with ExitStack() as stack:
        stack.callback(
            lambda: None if site and site.keeps_logs else shutil.rmtree(folder.path, ignore_errors=True)
        )
        folder.logs.mkdir()
        stack.enter_context(hold_cpus(cpus.in_use, folder.path))
        runtime = open_runtime(runtime_name, run_id, say)
        stack.enter_context(registered(runtime, run_id))
        run_context = RunContext(
            runtime, cpus, Builds({}, {}), folder, Journal(folder), scratch_dir(run_id), run_id
        )
        yield (site := Site(run_context, say))
    if site.keeps_logs:
        say(f"The logs are under {folder.path}.")
