"""The settings that the clients really ran with, side by side."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from fairlane.analysis.verdicts.fairness import Difference
from fairlane.clients.harness_values import HarnessValues, harness_values_of
from fairlane.common.text import counted, listed
from fairlane.model.kinds import kind_of
from fairlane.model.study import Option, Unmatched
from fairlane.model.trial import WorkerRecord
from fairlane.model.workload import Role, Workload
from fairlane.report.findings import ClientFigures, Findings, Section
from fairlane.report.phrases import pairs


@dataclass(frozen=True)
class SettingRow:
    name: str
    values: list[str | None]
    differs: bool
    is_guarantee: bool


@dataclass(frozen=True)
class SideBySide:
    role: Role
    cells: list[ClientFigures]
    rows: list[SettingRow]  # differences first


@dataclass(frozen=True)
class Inequality:
    """One setting that differs between clients, over a whole run."""

    setting: str
    is_guarantee: bool
    variants: dict[str, list[Section]] = field(default_factory=dict)  # by the clients' values, in words

    @property
    def sections(self) -> list[Section]:
        return [section for sections in self.variants.values() for section in sections]

    @property
    def example(self) -> str:
        return next(iter(self.variants))


class Settings:
    def __init__(self, findings: Findings) -> None:
        self._findings = findings
        self._usual = self._commonest()

    def _of_harness(self, cell: ClientFigures, role: Role) -> HarnessValues:
        return harness_values_of(self._findings.study.client(cell.entry.of(role).client), cell.entry, role)

    @property
    def usual(self) -> dict[tuple[str, Role], dict[str, str]]:
        """Each client's commonest values, with the harness's marked."""
        shown = {key: dict(values) for key, values in self._usual.items()}
        for cell, role, worker in self._workers():
            key, chosen = (cell.entry.of(role).client, role), self._of_harness(cell, role)
            for name, value in worker.effective.items():
                if name in chosen.values and self._usual[key][name] == value:
                    shown[key][name] = chosen.label(name, value)
        return shown

    def _workers(self) -> Iterator[tuple[ClientFigures, Role, WorkerRecord]]:
        for section in self._findings.sections.values():
            for cell in section.cells:
                yield from ((cell, role, worker) for role, worker in workers_of(cell).items())

    def _commonest(self) -> dict[tuple[str, Role], dict[str, str]]:
        """Each client's commonest native values. A scenario shows only where it departs from them."""
        seen: dict[tuple[str, Role], Counter[tuple[str, str]]] = defaultdict(Counter)
        for cell, role, worker in self._workers():
            seen[cell.entry.of(role).client, role].update(worker.effective.items())
        return {
            key: dict(sorted(dict(value for value, _ in reversed(values.most_common())).items()))
            for key, values in seen.items()
            if values
        }

    def departures(self, cell: ClientFigures, role: Role) -> dict[str, str]:
        worker = workers_of(cell).get(role)
        if worker is None or not worker.effective:
            return {}
        usual = self._usual[cell.entry.of(role).client, role]
        asked = cell.entry.settings.get(role, {})
        expected = usual | asked
        chosen = self._of_harness(cell, role)
        changed = {
            name: chosen.label(name, value)
            for name, value in worker.effective.items()
            if expected[name] != value or (name in chosen.values and name not in asked)
        }
        return changed | {name: "(not set)" for name in usual if name not in worker.effective}

    def side_by_side(self, section: Section) -> list[SideBySide]:
        differences = self._findings.analysis.fairness(section.scenario.id)
        tables = []
        for role in kind_of(section.scenario.workload).roles:
            guarantees = {item.setting for item in differences if item.role == role and item.is_guarantee}
            cells = [cell for cell in section.cells if role in workers_of(cell)]
            common = [workers_of(cell)[role].common for cell in cells]
            chosen = [self._of_harness(cell, role) for cell in cells]
            rows = []
            for name in set().union(*common):
                values = [settings.get(name) for settings in common]
                shown = [value and own.label(name, value) for own, value in zip(chosen, values, strict=True)]
                rows.append(SettingRow(name, shown, len(set(values) - {None}) > 1, name in guarantees))
            rows += self._own_differences(cells, role, {row.name for row in rows})
            rows.sort(key=lambda row: (not row.is_guarantee, not row.differs, row.name))
            if rows:
                tables.append(SideBySide(role, cells, rows))
        return tables

    def _own_differences(
        self, cells: list[ClientFigures], role: Role, shown: set[str]
    ) -> Iterator[SettingRow]:
        """What the study set differently for clients of one library, where Java has no such name."""
        entries = [cell.entry.of(role) for cell in cells]
        libraries = [self._findings.study.client(entry.client).library for entry in entries]
        given = [
            entry.settings.get(role, {})
            | {f"options.{name}": _as_typed(each) for name, each in entry.options.items()}
            for entry in entries
        ]
        for name in set().union(*given) - shown:
            values = [
                own.get(name, workers_of(cell)[role].effective.get(name))
                for cell, own in zip(cells, given, strict=True)
            ]
            if len(set(zip(libraries, values, strict=True))) > len(set(libraries)):
                yield SettingRow(name, values, differs=True, is_guarantee=False)

    def matching(self) -> str:
        """In one line, how far the clients were given the same settings. Empty with no two to compare."""
        compared = [each for each in self._findings.sections.values() if each.headline_rows]
        ways = Counter(_way_of_matching(each.scenario.workload) for each in compared)
        matched = [
            each
            for each in compared
            if each.scenario.workload.match or each.scenario.workload.match_guarantees
        ]
        left = dict.fromkeys(
            name
            for each in matched
            for name in (*each.unequal, *(one.setting for one in each.scenario.unmatched))
        )
        said = listed(
            way + (f" in {counted(count, 'scenario')}" if len(ways) > 1 else "")
            for way, count in ways.items()
        )
        unmatched = f"; {listed(left)} could not be matched" if left else ""
        return f"Where the study sets nothing, clients have {said}{unmatched}." if ways else ""

    def inequalities(self) -> list[Inequality]:
        """Guarantees first."""
        found: dict[str, Inequality] = {}
        for section in self._findings.sections.values():
            for item in self._findings.analysis.fairness(section.scenario.id):
                inequality = found.setdefault(item.setting, Inequality(item.setting, item.is_guarantee))
                inequality.variants.setdefault(self._in_words(section, item), []).append(section)
            for each in section.scenario.unmatched:
                inequality = found.setdefault(each.setting, Inequality(each.setting, is_guarantee=False))
                if not any(section is other for other in inequality.sections):
                    inequality.variants.setdefault(self._in_words(section, each), []).append(section)
        return sorted(found.values(), key=lambda item: not item.is_guarantee)

    def _in_words(self, section: Section, item: Difference | Unmatched) -> str:
        chosen = {cell.client: self._of_harness(cell, item.role) for cell in section.cells}
        return _grouped(
            {
                client: chosen.get(client, HarnessValues()).label(item.setting, value)
                for client, value in item.values.items()
            }
        )

    def chosen_by_harness(self, section: Section) -> list[str]:
        """The settings that ran at a harness's value, where neither the study nor the library chose one."""
        names = (
            name
            for cell in section.cells
            for role, worker in workers_of(cell).items()
            for name in self._of_harness(cell, role).values
            if name in worker.effective and name not in cell.entry.settings.get(role, {})
        )
        return list(dict.fromkeys(names))

    def equality(self) -> str:
        """What can be said when there is no inequality."""
        for section in self._findings.sections.values():
            if sum(any(worker.common for worker in workers_of(cell).values()) for cell in section.cells) > 1:
                return (
                    "No two clients of a scenario reported a difference in acks, idempotence, codec, "
                    "isolation, CRC checks, commits, partitioner or linger."
                )
        return "No scenario has the settings of two clients to compare."


def _way_of_matching(workload: Workload) -> str:
    if workload.match:
        return "Java's settings"
    return "their own defaults with equal guarantees" if workload.match_guarantees else "their own defaults"


def workers_of(cell: ClientFigures) -> dict[Role, WorkerRecord]:
    return {worker.role: worker for worker in cell.middle.workers} if cell.middle else {}


def options_of(cell: ClientFigures) -> str:
    return pairs({name: _as_typed(value) for name, value in cell.entry.options.items() if value != []})


def _as_typed(option: Option) -> str:
    if isinstance(option, list):
        return " ".join(option)
    return str(option).lower() if isinstance(option, bool) else str(option)


def _grouped(values: dict[str, str]) -> str:
    clients = defaultdict(list)
    for client, value in values.items():
        clients[value].append(client)
    largest = max(clients.values(), key=len)
    # With many clients, naming the exceptions says it all.
    return "; ".join(
        f"{value} for {f'the other {len(names)}' if names is largest and len(names) > 2 else listed(names)}"
        for value, names in sorted(clients.items(), key=lambda item: len(item[1]))
    )
