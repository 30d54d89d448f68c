"""Containers against processes: the same Java trial in turn on each, with the very same JDK."""

import os
import shutil
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from statistics import median
from typing import Any

from bench.support import SIXTEEN_KIB, figures, save_study, show, show_ratio
from container_engine import require_engine
from fairlane.host.proc import pin_self
from fairlane.model.trial import Trial
from fairlane.runtimes import open_runtime
from fairlane.runtimes.base import Program, Runtime, Storage, Toolchain
from fairlane.runtimes.cache import cache_folder
from fairlane.runtimes.toolchains import find_toolchain
from shared_broker import new_run_id, shared_broker

_PAIRS = 10


class OnHostJdk:
    """A runtime whose programs use a copy of the host's JDK. Containers see it, since it is in the cache."""

    def __init__(self, runtime: Runtime, jdk: Path) -> None:
        self._runtime = runtime
        self._env = {"PATH": f"{jdk}/bin:{os.defpath}"}

    def __getattr__(self, name: str) -> Any:
        return getattr(self._runtime, name)

    def start_worker(self, program: Program) -> Any:
        return self._runtime.start_worker(replace(program, env=self._env))

    def start_service(self, program: Program, storage: Storage) -> Any:
        return self._runtime.start_service(replace(program, env=self._env), storage)


def copy_host_jdk(stack: ExitStack) -> Path:
    home = (find_toolchain(Toolchain("java"), print).folders[0] / "java").resolve().parent.parent
    copy = cache_folder("bench") / "jdk"
    shutil.copytree(
        home,
        copy,
        dirs_exist_ok=True,
        ignore_dangling_symlinks=True,
        ignore=shutil.ignore_patterns("src.zip"),
    )
    stack.callback(shutil.rmtree, copy)
    return copy


def measure() -> Iterator[bool]:
    require_engine()
    scenario = SIXTEEN_KIB | {"name": "produce", "duration": "3s"}
    study = save_study("containers", {"rounds": 1, "clients": ["java"], "scenarios": [scenario]})
    trials: dict[str, list[Trial]] = {"process": [], "docker": []}
    with ExitStack() as stack:
        jdk, brokers = copy_host_jdk(stack), {}
        for name in trials:
            run_id = new_run_id()
            runtime = OnHostJdk(open_runtime(name, run_id, print), jdk)
            brokers[name] = stack.enter_context(shared_broker(runtime, run_id, study))
        stack.callback(pin_self, frozenset(os.sched_getaffinity(0)))
        pin_self(brokers["process"].run_context.cpus.orchestrator)
        for pair in range(_PAIRS):
            for name in sorted(trials, reverse=bool(pair % 2)):
                trials[name] += brokers[name].run_again() if pair else brokers[name].run(study)
                brokers[name].cluster.settle()
    rates = {name: figures(each, "msgs_per_s") for name, each in trials.items()}
    yield show_ratio("throughput, containers over processes", rates["docker"], rates["process"], 0.95)
    overhead_s = {name: median(trial.phases_s["overhead"] for trial in each) for name, each in trials.items()}
    yield show("time that containers add to a trial", overhead_s["docker"] - overhead_s["process"], 1, "s")
