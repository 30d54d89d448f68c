"""Tells the values that a harness chose from those of its library."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from fairlane.clients.java_terms import JAVA_SETTINGS
from fairlane.clients.library import Library
from fairlane.clients.reading import library_here
from fairlane.clients.reading_back import by_main_name
from fairlane.clients.settings_map import RoleMap
from fairlane.model.study import Client, Entry
from fairlane.model.workload import Role


@dataclass(frozen=True)
class HarnessValues:
    """What is the harness's in one role of one entry."""

    values: dict[str, str] = field(default_factory=dict)  # by the names that the harness takes
    java_names: frozenset[str] = frozenset()  # of the same settings

    def __contains__(self, name: str) -> bool:
        return name in self.values or name in self.java_names

    def label(self, name: str, value: str) -> str:
        return f"{value} (the harness's)" if name in self else value


def harness_values(library: Library, role: Role, given: Mapping[str, str]) -> HarnessValues:
    """A value that the study gives is the library's, unless only the harness has that setting."""
    given, lacking = by_main_name(library, given), _lacking(library, role)
    values = {
        name: value
        for name, usual in library.harness_values.get(role, {}).items()
        if (value := given.get(name, usual)) is not None and (name in lacking or name not in given)
    }
    java_names = frozenset(
        name
        for name in JAVA_SETTINGS[role]
        if (rule := library.settings.rule(role, name))
        if rule.option or values.keys() & library.settings.native_names(role, name)
    )
    return HarnessValues(values, java_names)


def harness_values_of(client: Client, entry: Entry, role: Role) -> HarnessValues:
    """`client` is the one whose library plays this role."""
    if (library := library_here(client.library)) is None:
        return HarnessValues()
    return harness_values(library.at(client.version, entry.options), role, entry.settings.get(role, {}))


def without_harness(library: Library) -> Library:
    """The library as a service calls it: with its own defaults, and no setting that only the harness has."""
    changes: dict[str, RoleMap | bool] = {"batched_by_harness": False}
    for role in JAVA_SETTINGS:
        role_map, lacking = library.settings.of(role), _lacking(library, role)
        rules = {
            name: rule
            for name, rule in role_map.rules.items()
            if lacking.isdisjoint(library.settings.native_names(role, name))
        }
        changes[role] = role_map.model_copy(update={"rules": rules})
    return replace(library, settings=library.settings.model_copy(update=changes), harness_values={})


def _lacking(library: Library, role: Role) -> set[str]:
    return library.harness_values.get(role, {}).keys() - library.settings.of(role).defaults.keys()
