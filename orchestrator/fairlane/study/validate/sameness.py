"""Finds cases and swept values that are written differently, and would run as the same thing."""

import json
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass

from fairlane.model.study import Entry, Scenario
from fairlane.study.context import Context
from fairlane.study.expand.entries import Override
from fairlane.study.expand.matching import Readers
from fairlane.study.expand.variants import Variant
from fairlane.study.syntax.layers import Key, is_under

_MOST_NAMED = 4


@dataclass(frozen=True)
class Planned:
    """One client in one variant of a scenario."""

    variant: Variant
    scenario: Scenario
    entry: Entry
    readers: Readers

    def as_run(self) -> Hashable:
        workload = self.scenario.with_workload(
            match=False,
            match_guarantees=False,
            commit=self.entry.commit_in(self.scenario.workload),
            outstanding=self.entry.outstanding_in(self.scenario.workload),
        ).workload
        roles = tuple(
            (
                reader.name,
                frozenset(
                    (reader.spec.library.settings.main_name(name), value)
                    for name, value in self.entry.settings[role].items()
                ),
                repr(sorted(self.entry.of(role).options.items())),
            )
            for role, reader in self.readers.items()
        )
        rest = [workload.model_dump(), self.scenario.broker.model_dump()]
        return json.dumps(rest, sort_keys=True), roles

    def as_written(self) -> frozenset[tuple[Key, int]]:
        """Only the keys that are meant to change this client's trial."""
        names = {None, *(name for reader in self.readers.values() for name in reader.spec.lineage)}
        return frozenset(
            (key, id(value))
            for layer in self.variant.own_layers
            for key, value in layer.items()
            if key.client in names
            and key.path not in ("description", "clients")
            and not is_under(key.path, "needs")
        )

    def case_overrides(self) -> Iterator[Override]:
        if case := self.variant.case:
            for role, reader in self.readers.items():
                yield from (each for each in reader.overrides_of(case.layer) if each.concerns(role))


def check_variants_differ(planned: Sequence[Planned], context: Context) -> None:
    """`planned` are one scenario's."""
    by_trial: defaultdict[Hashable, list[Planned]] = defaultdict(list)
    for each in planned:
        by_trial[each.as_run()].append(each)
    clients: defaultdict[tuple[str, ...], list[str]] = defaultdict(list)
    for alike in by_trial.values():
        if len({each.as_written() for each in alike}) > 1:
            clients[tuple(each.variant.id for each in alike)].append(alike[0].entry.client)
            _refuse_lost_cases(alike, context)
    for ids, names in clients.items():
        text = f"{_listed(ids)} run as the same thing for {', '.join(names)}: any gap between them is noise."
        for scenario_id in ids:
            context.note(scenario_id, text)
    for each in planned:
        for override in each.case_overrides():
            context.note(
                each.variant.id, f"Despite the case {each.scenario.case} of {each.scenario.name}, {override}."
            )


def _refuse_lost_cases(alike: Sequence[Planned], context: Context) -> None:
    cases = tuple(dict.fromkeys(each.scenario.case or "" for each in alike))
    for each in alike if len(cases) > 1 else ():
        for override in each.case_overrides():
            context.mistakes.add(
                override.value.place,
                override.path,
                f"makes the cases {_listed(cases)} the same for {each.entry.client}; remove it, "
                "set it in the case's `per_client`, or leave that client out with the scenario's `clients`",
            )


def _listed(names: Sequence[str]) -> str:
    if len(names) > _MOST_NAMED:
        return f"{', '.join(names[: _MOST_NAMED - 1])} and {len(names) - _MOST_NAMED + 1} more"
    return f"{', '.join(names[:-1])} and {names[-1]}"
