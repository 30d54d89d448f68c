"""Effective settings that differ between two versions or two runs."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from fairlane.analysis import Analysis
from fairlane.analysis.cells import Cell
from fairlane.model.study import Entry, Role

# These differ from trial to trial, or by definition between versions, and change no behaviour.
_NOISY_KEY = re.compile(
    r"(client|group|group\.instance|transactional)\.id|bootstrap\.servers|metadata\.broker\.list"
    r"|client\.software\..*|.*_cb|opaque|default_topic_conf"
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
    return bool(_NOISY_KEY.fullmatch(setting) or _ADDRESS.fullmatch(value))


def changed_settings(old: Cell, new: Cell) -> Iterator[SettingChange]:
    """A setting that only one side reports was added or removed, which is no change of value."""
    for (role, setting), value in sorted(new.effective.items()):
        before = old.effective.get((role, setting), value)
        if before != value and not is_noise(setting, value):
            yield SettingChange(role, setting, before, value)


def changed_defaults(analysis: Analysis) -> list[ChangedDefault]:
    """Between each baseline and the other versions of its library, once each."""
    found: dict[tuple[str, str, SettingChange], bool] = {}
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
                    found[key] = found.get(key, False) or ours == theirs
    return [ChangedDefault(*key, is_certain) for key, is_certain in found.items()]


def _given(entry: Entry, role: Role) -> dict[str, str]:
    return entry.settings.get(role, {})


def _are_versions_of_one_library(analysis: Analysis, old: Cell, new: Cell) -> bool:
    before, after = (analysis.run.manifest.study.client(cell.client) for cell in (old, new))
    # One binding can be built on two versions of librdkafka.
    return before.library == after.library and (before.version, old.versions) != (after.version, new.versions)
