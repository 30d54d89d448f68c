"""Runs a trial's workers under a profiler, and keeps the stacks of its window."""

import shutil
from collections.abc import Sequence
from pathlib import Path

from fairlane.common.clock import wait_until
from fairlane.model.workload import Role
from fairlane.results.stacks import Stack, as_folded
from fairlane.results.writing import writing_to
from fairlane.trials.context import TrialContext
from fairlane.trials.measure.stacks import stacks_in
from fairlane.trials.outcome import TrialError
from fairlane.trials.workers.worker import Worker

_EXIT_S = 10  # V8 writes its profile as the process exits


def profiling_environment(context: TrialContext, role: Role) -> dict[str, str]:
    if not (profilers := context.run_context.profilers):
        return {}
    (folder := _folder(context, role)).mkdir(exist_ok=True)
    return profilers.environment(context.harness_of(role).library.toolchain, folder.name)


def keep_stacks(context: TrialContext, workers: Sequence[Worker], window_ns: range) -> None:
    wait_until(lambda: all(worker.handle.ending() for worker in workers), _EXIT_S, 0.05)
    stacks: dict[Stack, float] = {}
    for role, process in {worker.role: worker.name for worker in workers}.items():
        found = stacks_in(_folder(context, role), window_ns)
        shutil.rmtree(_folder(context, role), ignore_errors=True)
        if not found:
            raise TrialError(f"the profiler took no sample of the {process} in the window. Make that longer")
        stacks |= {(process, *stack): count for stack, count in found.items()}
    with writing_to(path := context.run_context.folder.stacks(context.stem)):
        path.write_text(as_folded(stacks), encoding="utf-8")


def _folder(context: TrialContext, role: Role) -> Path:
    return context.run_context.scratch / f"{context.stem}-{role}.profile"
