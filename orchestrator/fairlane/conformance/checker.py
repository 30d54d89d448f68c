"""Puts one library through short trials, on a broker that logs its requests."""

import json
import secrets
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal, Self

from fairlane.clients import Library, load_library, split_version
from fairlane.clients.translation import honours
from fairlane.common.errors import HostError, InputError
from fairlane.kafka.cluster import Cluster
from fairlane.kafka.errors import BrokerLostError
from fairlane.model.study import Study
from fairlane.model.workload import Role
from fairlane.study import load_study
from fairlane.trials.context import TrialContext
from fairlane.trials.guard import run_guarded
from fairlane.trials.measure.warmup_limit import WarmupLimit
from fairlane.trials.outcome import Outcome
from fairlane.trials.pool import make_pool
from fairlane.trials.run_context import RunContext, build_all
from fairlane.trials.topics import fresh_topics
from fairlane.trials.workers.group import WorkerGroup

Keys = Mapping[str, Any]  # of a scenario, as a study file has them

_BROKER = {"heap": "512MiB", "storage_size": "1GiB"}
_BRIEF = {
    "match": False,
    "warmup": {"messages": 50},
    "duration": "0.6s",
    "message_size": 500,
    "prefill": "4MiB",
}


@dataclass(frozen=True)
class Result:
    check: str
    outcome: Literal["passed", "failed", "skipped"]
    text: str

    @classmethod
    def of(cls, check: str, trial: Outcome, shown: str) -> Self:
        return cls(check, "passed", shown) if trial.status == "ok" else cls(check, "failed", trial.reason)


@dataclass(frozen=True)
class CheckedLibrary:
    ref: str
    library: Library
    version: str

    @classmethod
    def find(cls, typed: str) -> Self:
        """A built-in library's name or a folder, perhaps with @VERSION."""
        ref, version = split_version(typed)
        if "/" in ref or (Path(ref) / "library.yaml").is_file():
            ref = str(Path(ref).expanduser().resolve())
        library = load_library(ref)
        if not library.hashed:
            raise InputError(
                f"{library.name} has `hashed: false`, like a stock tool, so its work cannot be checked."
            )
        return cls(ref, library, version or library.default_version)

    def honoured(self, role: Role, settings: Mapping[str, str]) -> dict[str, str]:
        return {
            name: value
            for name, value in settings.items()
            if honours(self.library, self.version, role, name, value)
        }

    def study(self, scenario: Keys, folder: Path) -> Study:
        clients = {"checked": {"library": self.ref, "version": self.version}}
        path = folder / f"check-{secrets.token_hex(4)}.yaml"
        scenarios = [{"name": "check", **scenario}]
        path.write_text(
            json.dumps({"clients": clients, "broker": _BROKER, "defaults": _BRIEF, "scenarios": scenarios})
        )
        return load_study(str(path))


@dataclass(frozen=True)
class Checker:
    subject: CheckedLibrary
    run_context: RunContext
    cluster: Cluster

    @property
    def roles(self) -> tuple[Role, ...]:
        return self.subject.library.roles

    @property
    def every_role(self) -> Keys:
        """The scenario in which all of its roles work."""
        return {"kind": "latency", "rate": 500} if len(set(self.roles)) > 1 else {"kind": self.roles[0]}

    @contextmanager
    def context(self, scenario: Keys) -> Iterator[TrialContext]:
        """Its topics last until the block ends."""
        study = self.subject.study(scenario, self.run_context.scratch)
        run_context = replace(
            self.run_context, builds=build_all(study, self.run_context.runtime, lambda _: None)
        )
        workload, entry = study.scenarios[0].workload, study.scenarios[0].entries[0]
        pool, stem = make_pool(workload.payload, workload.keys, workload.headers), secrets.token_hex(3)
        try:
            with fresh_topics(run_context, self.cluster, workload) as topics:
                limit = WarmupLimit(workload.warmup)
                yield TrialContext(run_context, self.cluster, workload, entry, pool, topics, stem, limit)
        except BrokerLostError as error:
            raise HostError(f"The check could not go on, since {error}. Run it again.") from error

    def check(self, name: str, scenario: Keys, drive: Callable[[WorkerGroup], str]) -> Result:
        """`drive` says what it saw, or raises a TrialError."""
        with self.context(scenario) as context:
            if context.entry.skip:
                return Result(name, "skipped", context.entry.skip)
            shown: list[str] = []
            outcome = run_guarded(context, lambda group: shown.append(drive(group)))
        return Result.of(name, outcome, "".join(shown))
