"""Narrows a study to the clients and scenarios that the command line names."""

from collections.abc import Collection, Mapping, Sequence
from fnmatch import fnmatchcase

from fairlane.clients import builtin_libraries
from fairlane.clients.spelling import quoted, suggest
from fairlane.common.errors import InputError, Place
from fairlane.model.study import Scenario
from fairlane.study.expand.client_list import ClientList
from fairlane.study.expand.scenarios import Scenarios
from fairlane.study.syntax.mistakes import Mistakes


def chosen_clients(clients: ClientList, asked: Sequence[str], mistakes: Mistakes) -> list[str]:
    for name in asked:
        if name not in clients.names:
            known = dict.fromkeys([*clients.names, *builtin_libraries()])
            mistakes.add(Place("--clients"), "", f"there is no client {quoted(name)}; {suggest(name, known)}")
    return list(dict.fromkeys(asked or clients.names))


def chosen_scenarios(
    scenarios: Scenarios, only: Sequence[str], clients: Sequence[str], mistakes: Mistakes
) -> tuple[Scenario, ...]:
    for pattern in only:
        if scenarios and not _matching(pattern, scenarios):
            mistakes.add(Place("--only"), "", _no_match(pattern, scenarios))
    wanted = {found for pattern in only for found in _matching(pattern, scenarios)} if only else scenarios
    narrowed = (_narrowed(each, clients) for each in scenarios.values() if each and each.id in wanted)
    return tuple(scenario for scenario in narrowed if scenario.entries)


def scenarios_named(scenarios: Mapping[str, Scenario], only: Sequence[str]) -> list[Scenario]:
    """Among those of a stored run."""
    for pattern in only:
        if not _matching(pattern, scenarios):
            raise InputError(f"--only: {_no_match(pattern, scenarios)}")
    wanted = {found for pattern in only for found in _matching(pattern, scenarios)} if only else scenarios
    return [scenario for scenario in scenarios.values() if scenario.id in wanted]


def _no_match(pattern: str, scenarios: Collection[str]) -> str:
    return f"no scenario matches {quoted(pattern)}; {suggest(pattern, scenarios)}"


def _matching(pattern: str, scenarios: Collection[str]) -> list[str]:
    """A whole id means that scenario alone. Otherwise `batch` takes `batch/16KiB` and its siblings."""
    if pattern in scenarios:
        return [pattern]
    return [
        each
        for each in scenarios
        if each.startswith(f"{pattern}/") or fnmatchcase(each, pattern) or fnmatchcase(each, f"{pattern}/*")
    ]


def _narrowed(scenario: Scenario, clients: Sequence[str]) -> Scenario:
    entries = {entry.client: entry for entry in scenario.entries}
    return scenario.model_copy(
        update={"entries": tuple(entries[name] for name in clients if name in entries)}
    )
