"""What each client promised under faults, beside what it did."""

from dataclasses import dataclass

from fairlane.analysis.answers.workloads import rebalancing
from fairlane.analysis.cells import Cell
from fairlane.clients.java_terms import IDEMPOTENCE
from fairlane.common.text import format_times, listed
from fairlane.model.kinds import kind_of
from fairlane.model.metrics import AUDIT_COUNTS
from fairlane.report import phrases

_VERBS = {
    "lost": "lost {}",
    "skipped_records": "skipped {}",
    "failed_sends": "failed to send {}",
    "unknown_sends": "left the outcome of {} unknown",
    "duplicated": "duplicated {}",
    "aborted_reads": "read {} aborted",
    "reordered": "reordered {}",
    "redelivered": "redelivered {}",
    "unread_records": "had yet to read {} at the end",
    "evictions": "was put out of its group {}",
}
_MOST_NAMED = 4


@dataclass(frozen=True)
class ClientAudit:
    cell: Cell

    @property
    def counts(self) -> list[str]:
        """Those that could be above 0."""
        return [name for name in AUDIT_COUNTS if name != "aborted_reads" or self.cell.workload.transaction]

    @property
    def totals(self) -> dict[str, int]:
        """Over all rounds."""
        return {name: round(sum(self.cell.figures.get(name, []))) for name in _VERBS}

    @property
    def promised(self) -> set[str]:
        """The counts that its settings in force should keep at 0."""
        common, workload = self.cell.common, self.cell.workload
        is_idempotent = common.get(("produce", IDEMPOTENCE)) == "true"
        if kind_of(workload).has_output:  # without transactions it repeats what it had not committed
            is_idempotent = bool(workload.transaction)
        holds = {
            "aborted_reads": True,
            "lost": common.get(("produce", "acks")) == "all",
            "duplicated": is_idempotent,
            "reordered": is_idempotent,
            # librdkafka commits by itself what it has handed over, finished or not.
            "skipped_records": not workload.groups or common.get(("consume", "commit")) != "auto",
        }
        return {name for name, is_promised in holds.items() if is_promised}

    @property
    def promise(self) -> str:
        common = self.cell.common
        if kind_of(self.cell.workload).has_output:
            return "exactly once" if self.cell.workload.transaction else "at least once"
        parts = [
            f"acks={common.get(('produce', 'acks'), 'unknown')}",
            "idempotent" if "duplicated" in self.promised else "not idempotent",
            *([f"commit {commit}"] if (commit := common.get(("consume", "commit"))) else []),
            *([f"{way} rebalancing"] if (way := rebalancing(self.cell)) else []),
        ]
        return ", ".join(parts)

    @property
    def errors(self) -> str:
        names = dict.fromkeys(error for trial in self.cell.measured for error in trial.send_errors)
        return phrases.some(list(names), 3) if names else ""

    @property
    def harm(self) -> list[int]:
        """For sorting: a loss despite a promise is the gravest, and then each kind of finding in turn."""
        totals = self.totals
        return [totals["lost"] if "lost" in self.promised else 0, *totals.values()]

    @property
    def is_missing_records(self) -> bool:
        return any(self.totals[name] for name in ("lost", "skipped_records"))

    @property
    def breaks_promise(self) -> bool:
        return any(self.totals[name] for name in self.promised)

    @property
    def findings(self) -> list[str]:
        totals = self.totals
        return [
            form.format(format_times(totals[name]) if name == "evictions" else f"{totals[name]:,}")
            + (" despite its promise" if name in self.promised else "")
            for name, form in _VERBS.items()
            if totals[name]
        ]


def audits_of(cells: list[Cell]) -> list[ClientAudit]:
    """Empty without faults."""
    return [ClientAudit(cell) for cell in cells if cell.workload.faults and cell.measured]


def audit_text(audits: list[ClientAudit]) -> str:
    if not (harmed := _gravest_first(audits)):
        return f"{phrases.sentence_case(all_arrived(audits))}."
    named = "; ".join(f"{each.cell.client} {listed(each.findings)}" for each in harmed[:_MOST_NAMED])
    more = f"; the table has {len(harmed) - _MOST_NAMED} more" if len(harmed) > _MOST_NAMED else ""
    unharmed = listed(each.cell.client for each in audits if not each.findings)
    clean = f" With {unharmed}, every record arrived once." if unharmed else ""
    return f"Records, over all rounds: {named}{more}.{clean}"


def in_brief(audits: list[ClientAudit]) -> str:
    """Who lost records, or else the gravest finding. For audits of which one has findings."""
    harmed = _gravest_first(audits)
    losers = [each for each in harmed if each.is_missing_records]
    named = [f"{each.cell.client} {each.findings[0]}" for each in (losers or harmed)[: _MOST_NAMED - 1]]
    rounds = " over all rounds" if any(len(each.cell.measured) > 1 for each in harmed) else ""
    if not losers:
        return f"no audited record was lost, but {listed(named)}{rounds}"
    whole = [each.cell.client for each in audits if not each.is_missing_records]
    more = [f"{len(losers) - len(named)} more lost or skipped some"] if len(losers) > len(named) else []
    none = (
        f"; {listed(whole) if len(whole) < _MOST_NAMED else f'{len(whole)} others'} lost none"
        if whole
        else ""
    )
    return f"records went missing: {listed([*named, *more])}{rounds}{none}"


def all_arrived(audits: list[ClientAudit]) -> str:
    """Names the clients, since one that failed or was skipped has no audit."""
    clients = listed(dict.fromkeys(each.cell.client for each in audits))
    return f"every audited record of {clients} arrived once and in order"


def _gravest_first(audits: list[ClientAudit]) -> list[ClientAudit]:
    return sorted((each for each in audits if each.findings), key=lambda each: each.harm, reverse=True)
