"""Effective settings that differ between two versions or two runs."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from fairlane.analysis import Analysis
from fairlane.analysis.cells import Cell
from fairlane.clients import in_java_terms, load_library
from fairlane.common.errors import InputError
from fairlane.model.study import Entry, Scenario
from fairlane.model.workload import Role

# These differ from trial to trial, or by definition between versions, and change no behaviour.
_NOISY_KEY = re.compile(
    r"(client|(consumer\.)?group(\.instance)?|transactional|producer\.transaction)\.?id"
    r"|bootstrap\.servers|metadata\.broker\.list"
    r"|client\.software\..*|.*\.cb|opaque|default\.topic\.conf"
)
_ADDRESS = re.compile(r"0x[0-9a-f]{8,}|[\w.$]+@[0-9a-f]{6,}")  # of a C or a Java object


class SettingChange(NamedTuple):
    role: Role
    setting: str
    old: str
    new: str


class ChangedDefault(NamedTuple):
    baseline: str
    client: str
    change: SettingChange
    is_certain: bool  # False when the two were also given other settings, from which it might follow


def is_noise(setting: str, value: str) -> bool:
    return bool(_NOISY_KEY.fullmatch(_dotted(setting)) or _ADDRESS.fullmatch(value))


def changed_settings(old: Cell, new: Cell) -> Iterator[SettingChange]:
    """A setting that one version lacks counts only if its meaning in Java's terms is known for both."""
    for role, setting in sorted(old.effective.keys() | new.effective.keys()):
        before, value = (cell.effective.get((role, setting)) for cell in (old, new))
        if before is None or value is None:
            before, value = (cell.common.get((role, _dotted(setting))) for cell in (old, new))
        if before is not None and value is not None and before != value and not is_noise(setting, value):
            yield SettingChange(role, setting, before, value)


def changed_defaults(analysis: Analysis) -> list[ChangedDefault]:
    """Between each baseline and the other versions of its library, once each."""
    found: dict[tuple[str, str, SettingChange], bool] = {}
    hidden = []
    for scenario in analysis.scenarios.values():
        for entry in scenario.entries[1:]:
            first = scenario.entries[0]
            old, new = (analysis.cells[scenario.id, side.client] for side in (first, entry))
            if not _are_versions_of_one_library(analysis, old, new):
                continue
            for change in changed_settings(old, new):
                ours, theirs = _given(entry, change.role), _given(first, change.role)
                if change.setting not in ours and change.setting not in theirs:
                    key = first.client, entry.client, change
                    # A value that `match` chose is in force in both, even if one has no setting for it.
                    unequal = {_dotted(name) for name, _ in ours.items() ^ theirs.items()}
                    found[key] = (
                        found.get(key, False) or unequal <= scenario.agreed.get(change.role, {}).keys()
                    )
            for change in _hidden_by_match(analysis, scenario, first, entry):
                hidden.append((first.client, entry.client, change))
    # One line for each setting, though one scenario can show it and another hide it.
    seen = {(*pair, change.role, change.setting) for *pair, change in found}
    found |= {key: True for key in hidden if (*key[:2], key[2].role, key[2].setting) not in seen}
    return [ChangedDefault(*key, is_certain) for key, is_certain in found.items()]


def _hidden_by_match(
    analysis: Analysis, scenario: Scenario, old: Entry, new: Entry
) -> Iterator[SettingChange]:
    """`match` gave both the same value, so only the settings map tells what each would have used."""
    clients = [(analysis.run.manifest.study.client(entry.client), entry) for entry in (old, new)]
    try:
        versions = [
            load_library(client.library).at(client.version, entry.options) for client, entry in clients
        ]
    except InputError:  # a library of the user's own, whose folder is not on this machine
        return
    for role, agreed in scenario.agreed.items():
        before, after = (in_java_terms(library, role, {}) for library in versions)
        for name in agreed:
            if name in before and name in after and before[name] != after[name]:
                own = (each for library in versions for each in library.settings.native_names(role, name))
                yield SettingChange(role, next(own, name), before[name], after[name])


def _dotted(setting: str) -> str:
    return setting.lower().replace("_", ".")


def _given(entry: Entry, role: Role) -> dict[str, str]:
    return entry.settings.get(role, {})


def _are_versions_of_one_library(analysis: Analysis, old: Cell, new: Cell) -> bool:
    before, after = (analysis.run.manifest.study.client(cell.client) for cell in (old, new))
    # One binding can be built on two versions of librdkafka.
    return before.library == after.library and (before.release, old.versions) != (after.release, new.versions)
