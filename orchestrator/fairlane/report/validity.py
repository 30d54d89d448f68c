"""How far a run can be trusted, from what its trials recorded."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from fairlane.common.text import counted, listed
from fairlane.model.trial import FLAGS, Trial
from fairlane.report.findings import Findings, Section
from fairlane.report.provenance import hosts_note

# Every trial with figures should have passed these.
_BASIC_CHECKS = {"hash": "payload SHA-256", "pinning": "CPU pinning", "counts": "record counts"}
_FURTHER_CHECKS = {
    "read-back": "records read back",
    "digest": "consumers' digests",
    "delivery": "delivery of every record",
    "commits": "commits",
    "audit": "an audit of every record",
}


@dataclass(frozen=True)
class Banner:
    title: str
    text: str
    grave: bool = False


@dataclass
class Raised:
    """One flag over a whole run."""

    meaning: str
    trials: int = 0
    sections: dict[str, Section] = field(default_factory=dict)


class Validity:
    def __init__(self, findings: Findings) -> None:
        self._findings = findings
        self._run = findings.run
        self.statuses = Counter(trial.status for trial in self._run.trials)
        self.flagged = sum(bool(flags) for flags in findings.flags.values())

    def line(self) -> str:
        """All that a reader must know before trusting the answers."""
        good, planned = self.statuses["ok"], self._run.manifest.planned_trials
        unequal = sum(bool(section.unequal) for section in self._findings.sections.values())
        parts = [
            f"{good:,} of {counted(planned, 'trial')} passed their checks",
            self.flagged and f"{self.flagged:,} flagged",
            (reruns := len(self.reruns())) and f"{counted(reruns, 'comparison')} interrupted and run again",
            unequal and f"guarantees differ in {counted(unequal, 'scenario')}",
        ]
        return "; ".join(part for part in parts if isinstance(part, str)) + "."

    def reruns(self) -> list[str]:
        """A sentence for each block that ran again, as after a broker's outage."""
        causes: dict[tuple[str, int], str | None] = {}
        for trial in self.earlier_attempts():
            place = trial.scenario, trial.round
            causes[place] = causes.get(place) or (trial.reason if trial.blame == "host" else None)
        return [
            f"Round {round_} of {scenario} ran again: {(cause or 'the run was interrupted').rstrip('.')}."
            for (scenario, round_), cause in causes.items()
        ]

    def tally(self) -> str:
        statuses, planned = self.statuses, counted(self._run.manifest.planned_trials, "planned trial")
        return (
            f"{statuses['ok']:,} of {planned} gave figures; "
            f"{statuses['failed']:,} failed, {statuses['invalid']:,} invalid, "
            f"{statuses['skipped']:,} skipped, {self.flagged:,} flagged."
        )

    def checks(self) -> str:
        good = self.statuses["ok"]
        if not good:
            return "Nothing was verified."
        held = Counter(
            check for trial in self._run.trials if trial.status == "ok" for check in trial.verified
        )
        everywhere = [name for check, name in _BASIC_CHECKS.items() if held[check] >= good]
        lacking = [
            f"{name} in {held[check]:,}" for check, name in _BASIC_CHECKS.items() if held[check] < good
        ]
        further = [f"{name} in {held[check]:,}" for check, name in _FURTHER_CHECKS.items() if held[check]]
        parts = {f"Verified in all {good:,}": everywhere, "Not verified in all": lacking, "Also": further}
        return " ".join(f"{opening}: {listed(names)}." for opening, names in parts.items() if names)

    def banners(self) -> list[Banner]:
        run, typed = self._run, self._run.manifest.invocation
        broken = self.statuses["failed"] + self.statuses["invalid"]
        banners = []
        if run.is_partial:
            done = f"{len(run.trials):,} of {counted(run.manifest.planned_trials, 'trial')}"
            banners.append(Banner("Partial run.", f"It holds {done}, so figures and verdicts may change."))
        if broken:
            text = "Such trials give no figures. Each is listed with its reason."
            banners.append(Banner(f"{counted(broken, 'trial')} failed or invalid.", text, grave=True))
        if run.problems:
            text = f"{counted(len(run.problems), 'line')} of the results could not be read."
            banners.append(Banner("Damaged results.", text, grave=True))
        if unequal := self._unequal_payloads():
            text = f"The trials of {listed(unequal)} did not all report the same SHA-256."
            banners.append(Banner("Unequal payloads.", text, grave=True))
        if note := hosts_note(run.manifest):
            banners.append(Banner(*note))
        if typed.overrides:
            banners.append(Banner("Changed by --set:", ", ".join(typed.overrides)))
        return banners

    def _unequal_payloads(self) -> list[str]:
        hashes = defaultdict(set)
        for trial in self._run.trials:
            if trial.status == "ok" and trial.payload_sha256:
                hashes[trial.scenario].add(trial.payload_sha256)
        return [scenario for scenario, seen in hashes.items() if len(seen) > 1]

    def flags(self) -> dict[str, Raised]:
        raised: dict[str, Raised] = {}
        for section in self._findings.sections.values():
            for trial in (trial for cell in section.cells for trial in cell.trials):
                for flag in self._findings.flags[trial.order]:
                    entry = raised.setdefault(flag, Raised(FLAGS.get(flag, "Raised by a later fairlane.")))
                    entry.trials += 1
                    entry.sections[section.anchor] = section
        return dict(sorted(raised.items(), key=lambda item: -item[1].trials))

    def without_figures(self) -> list[list[Trial]]:
        """Failed and invalid trials, then skipped ones."""
        return sorted(by_reason(self._run.trials), key=lambda trials: trials[0].status == "skipped")

    def earlier_attempts(self) -> list[Trial]:
        kept = set(map(id, self._run.trials))
        return [trial for trial in self._run.records if trial.purpose == "measure" and id(trial) not in kept]

    def failed_preparations(self) -> list[Trial]:
        others = (trial for trial in self._run.records if trial.purpose != "measure")
        return [trial for trial in others if trial.status in ("failed", "invalid")]


def by_reason(trials: Iterable[Trial]) -> list[list[Trial]]:
    """Trials without figures, with the rounds that ended alike taken together."""
    groups = defaultdict(list)
    for trial in trials:
        if trial.status != "ok":
            groups[trial.scenario, trial.client, trial.status, trial.reason].append(trial)
    return list(groups.values())
