"""The conformance kit: whether a harness can be trusted, shown on a real broker."""

import secrets
import shutil
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from tempfile import mkdtemp

from fairlane.conformance import (
    audit,
    batches,
    equal_work,
    protocol,
    service,
    settings,
    timing,
    transactions,
    tuning,
    work,
)
from fairlane.conformance.checker import CheckedLibrary, Checker, Result
from fairlane.host.cpu_lock import hold_cpus
from fairlane.host.layout import plan_cpus
from fairlane.host.topology import read_topology
from fairlane.results.folder import RunFolder
from fairlane.results.journal import Journal
from fairlane.runner.control.leftovers import registered
from fairlane.runtimes import open_runtime
from fairlane.runtimes.base import Say
from fairlane.runtimes.cache import scratch_dir
from fairlane.trials.run_context import RunContext, build_all

__all__ = ["CheckedLibrary", "Checker", "Result", "check_library", "run_checks"]


_PARTS = (protocol, work, equal_work, timing, service, audit, settings, batches, transactions, tuning)


def run_checks(checker: Checker) -> Iterator[Result]:
    first = protocol.check_greeting(checker)
    yield first
    if first.outcome != "failed":  # or every other check would wait to fail in the same way
        for part in _PARTS:
            yield from part.run(checker)


def check_library(ref: str, runtime_name: str, say: Say) -> Iterator[Result]:
    """The logs are kept when a check fails."""
    subject, run_id, cpus = CheckedLibrary.find(ref), secrets.token_hex(6), plan_cpus(read_topology(), None)
    folder, has_failed = RunFolder(Path(mkdtemp(prefix="fairlane-check-"))), False
    with ExitStack() as stack:
        stack.callback(lambda: None if has_failed else shutil.rmtree(folder.path, ignore_errors=True))
        folder.logs.mkdir()
        stack.enter_context(hold_cpus(cpus.in_use, folder.path))
        runtime = open_runtime(runtime_name, run_id, say)
        stack.enter_context(registered(runtime, run_id))
        study = subject.study({"kind": subject.library.roles[0]}, folder.path)
        builds, spec = build_all(study, runtime, say), study.scenarios[0].broker
        run_context = RunContext(runtime, cpus, builds, folder, Journal(folder), scratch_dir(run_id), run_id)
        say(f"Starting Kafka {spec.version}.")
        has_failed = True  # a broker that does not start points to its log
        cluster, has_failed = run_context.start_cluster(spec, logs_requests=True), False
        stack.callback(cluster.stop)
        for result in run_checks(Checker(subject, run_context, cluster)):
            has_failed |= result.outcome == "failed"
            yield result
    if has_failed:
        say(f"The logs are under {folder.path}.")
