"""Two runs side by side. Their rounds are not pairs, so ratios get Welch's interval."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from fairlane.analysis import Analysis
from fairlane.analysis.cells import Cell
from fairlane.analysis.settings import changed_settings
from fairlane.analysis.verdicts.comparisons import CellPair, Comparison, compare_together
from fairlane.common.errors import InputError
from fairlane.model.manifest import Manifest

UNSET = "not set"
_RUN = "run"


class RunDifference(NamedTuple):
    topic: str  # host, CPU sets, versions, workloads or settings
    what: str
    old: str
    new: str


@dataclass(frozen=True)
class RunComparison:
    comparisons: list[Comparison]  # the old run is the baseline
    changes: dict[RunDifference, list[str]]  # each with its scenarios; none when it holds for the whole run
    only_old: list[str]  # "client scenario"
    only_new: list[str]


def compare_runs(old: Analysis, new: Analysis) -> RunComparison:
    pairs = list(matching_cells(old, new))
    if not pairs:
        raise InputError(
            f"{old.run.folder.path} and {new.run.folder.path} have no client and scenario in common. "
            "Compare two runs of one study."
        )
    changes: dict[RunDifference, list[str]] = {
        change: [] for change in run_changes(old.run.manifest, new.run.manifest)
    }
    comparisons = compare_together((CellPair(after, before, _RUN) for before, after in pairs), paired=False)
    for before, after in pairs:
        for change in cell_changes(old, before, new, after):
            places = changes.setdefault(change, [])
            if after.scenario not in places[-1:]:
                places.append(after.scenario)
    only_old = _left_over(old, [before for before, _ in pairs])
    return RunComparison(comparisons, changes, only_old, _left_over(new, [after for _, after in pairs]))


def matching_cells(old: Analysis, new: Analysis) -> Iterator[tuple[Cell, Cell]]:
    for scenario in new.scenarios:
        if scenario not in old.scenarios:
            continue
        before, after = _libraries(old, scenario), _libraries(new, scenario)
        for client, library in after.items():
            # java@3.9.1 meets java@4.3.1, as long as nothing else could be meant.
            gone = [name for name in before if name not in after and before[name] == library]
            come = [name for name in after if name not in before and after[name] == library]
            if client in before or len(gone) == len(come) == 1:
                yield (
                    old.cells[scenario, client if client in before else gone[0]],
                    new.cells[scenario, client],
                )


def _libraries(analysis: Analysis, scenario: str) -> dict[str, str]:
    study = analysis.run.manifest.study
    return {
        entry.client: study.client(entry.client).library for entry in analysis.scenarios[scenario].entries
    }


def _left_over(analysis: Analysis, matched: list[Cell]) -> list[str]:
    keys = {(cell.scenario, cell.client) for cell in matched}
    return [f"{client} {scenario}" for scenario, client in analysis.cells if (scenario, client) not in keys]


def run_changes(old: Manifest, new: Manifest) -> Iterator[RunDifference]:
    hosts = [run.host.model_dump() | {"runtime": run.runtime, "engine": run.engine} for run in (old, new)]
    yield from _differing("host", hosts[0], hosts[1])
    yield from _differing("CPU sets", old.cpus.model_dump(), new.cpus.model_dump())
    yield from _differing("versions", {"fairlane": old.fairlane_version}, {"fairlane": new.fairlane_version})


def cell_changes(old: Analysis, before: Cell, new: Analysis, after: Cell) -> Iterator[RunDifference]:
    was, now = _facts(old, before), _facts(new, after)
    for topic, owner in was:
        prefix = f"{after.client if owner == 'client' else owner} ".lstrip()
        yield from _differing(topic, was[topic, owner], now[topic, owner], prefix)
    # What the workers loaded, where the builds do not say it already.
    for key in sorted((before.versions.keys() & after.versions.keys()) - was["versions", "client"].keys()):
        if before.versions[key] != after.versions[key]:
            yield RunDifference(
                "versions", f"{after.client} {key}", before.versions[key], after.versions[key]
            )
    given = was["settings", "client"].keys() | now["settings", "client"].keys()
    for change in changed_settings(before, after):
        if (name := f"{change.role}r {change.setting}") not in given:
            yield RunDifference("settings", f"{after.client} {name} (effective)", change.old, change.new)


def _facts(analysis: Analysis, cell: Cell) -> dict[tuple[str, str], Mapping[str, object]]:
    """What could explain a difference in this cell, by topic and by whose fact it is."""
    manifest, scenario = analysis.run.manifest, analysis.scenarios[cell.scenario]
    client = manifest.study.client(cell.client)
    entry = next(entry for entry in scenario.entries if entry.client == cell.client)
    settings = {
        f"{role}r {key}": value for role, given in entry.settings.items() for key, value in given.items()
    }
    built = _built(manifest, client.library, client.release)
    return {
        ("versions", "client"): {"library": client.library, "version": client.release, **built},
        ("versions", "broker"): {
            "version": scenario.broker.version,
            **_built(manifest, "broker", scenario.broker.version),
        },
        # A payload file is known by its hash: its path differs from host to host.
        ("workloads", ""): scenario.workload.model_dump(
            exclude={"payload": {"file", "file_lines", "file_distinct_bytes"}}
        ),
        ("settings", "broker"): scenario.broker.model_dump(
            exclude={"version": True, "external": {"properties"}}
        ),
        ("settings", "client"): {
            **settings,
            "options": entry.options,
            "commit": entry.of("consume").commit,
            "outstanding": entry.outstanding,
            "pod": "; ".join(pod.text for pod in entry.pods) or None,
        },
    }


def _built(manifest: Manifest, name: str, version: str) -> dict[str, str]:
    """A library has several builds when its options ask for them; then a key lists every value."""
    values: dict[str, set[str]] = {}
    for build in manifest.builds:
        if (build.name, build.version) == (name, version):
            for key, value in {**build.versions, "source": build.source_sha256[:12]}.items():
                values.setdefault(key, set()).add(value)
    return {key: ", ".join(sorted(found)) for key, found in values.items()}


def _differing(
    topic: str, old: Mapping[str, object], new: Mapping[str, object], prefix: str = ""
) -> Iterator[RunDifference]:
    before, after = _flat(old), _flat(new)
    for key in before | after:
        if before.get(key) != after.get(key):
            yield RunDifference(topic, prefix + key, before.get(key, UNSET), after.get(key, UNSET))


def _flat(values: Mapping[str, object], prefix: str = "") -> dict[str, str]:
    flat: dict[str, str] = {}
    for key, value in values.items():
        if isinstance(value, Mapping):
            flat |= _flat(value, f"{prefix}{key}.")
        elif value is not None:
            flat[prefix + key] = str(value).lower() if isinstance(value, bool) else str(value)
    return flat
