"""Whether the library takes every setting of its tuning space, at both ends of its range."""

from collections.abc import Iterator
from functools import partial

from fairlane.clients.java_terms import IDEMPOTENCE, is_same
from fairlane.clients.reading_back import by_main_name
from fairlane.conformance.checker import Checker, Result
from fairlane.model.workload import Role
from fairlane.study.syntax.keys import SIDES
from fairlane.trials.outcome import InvalidError
from fairlane.trials.workers.group import WorkerGroup

_Settings = dict[Role, dict[str, str]]


def run(checker: Checker) -> Iterator[Result]:
    library = checker.subject.library.at(checker.subject.version)
    ranges = {role: found for role in checker.roles if (found := library.tuning.of(role))}
    if not ranges:
        yield Result("tuning space", "skipped", "library.yaml has none, so `fairlane tune` can try nothing")
        return
    for name, end in (("first", 0), ("last", -1)):
        settings = {role: {own: values[end] for own, values in ranges[role].items()} for role in ranges}
        scenario = {**checker.every_role, "native": {SIDES[role]: settings[role] for role in settings}}
        if "produce" in settings:  # idempotence bounds the requests in flight, and `tune` keeps to that
            scenario["producer"] = checker.subject.honoured("produce", {IDEMPOTENCE: "false"})
        yield checker.check(f"tuning space, {name} values", scenario, partial(_start_with, settings))


def _start_with(settings: _Settings, group: WorkerGroup) -> str:
    library = group.context.harness.library
    for worker in group.start(*settings):
        in_force = by_main_name(library, worker.hello.effective if worker.hello else {})
        for name, value in by_main_name(library, settings[worker.role]).items():
            if not is_same(value, reported := in_force.get(name, "nothing")):
                raise InvalidError(
                    f"it was given {name}={value}, and `effective` in `hello` says {reported}; "
                    "fix that, or the setting under `tuning` in library.yaml"
                )
    return f"it starts with all {sum(map(len, settings.values()))} in force"
