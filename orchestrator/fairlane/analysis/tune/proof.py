"""What the fresh rounds show of each finalist. Nothing that the search saw enters a verdict."""

from dataclasses import dataclass, replace

from fairlane.analysis import Analysis
from fairlane.analysis.cells import Cell, headline_metric
from fairlane.analysis.verdicts.choice import Standing, standings
from fairlane.analysis.verdicts.comparisons import CLIENT, CellPair, Comparison, compare_together
from fairlane.analysis.verdicts.conditions import fell_behind
from fairlane.analysis.verdicts.statistics import Verdict
from fairlane.model.manifest import Finalist


@dataclass(frozen=True)
class Proof:
    finalist: Finalist
    metric: str
    verdict: Verdict
    row: Comparison | None = None  # the finalist over the client as it was
    reason: str | None = None  # why the verdict is not simply the row's
    worse: tuple[Comparison, ...] = ()  # the other figures
    limit_unmet: bool = False  # neither the finalist nor the start is shown to keep the rate and the limits


def proofs_of(analysis: Analysis) -> list[Proof]:
    """In the study's order. Chance gives a gain among all of them in at most 5% of runs."""
    if not (tuning := analysis.run.manifest.tuning):
        return []
    pairs = {
        (each.scenario, each.client): CellPair(
            analysis.cells[each.scenario, tuning.tuned_names[each.client]],
            analysis.cells[each.scenario, each.client],
            CLIENT,
        )
        for each in tuning.finalists
        if each.settings and tuning.is_searched
    }
    rows: dict[tuple[str, str], dict[str, Comparison]] = {}
    for row in compare_together(pairs.values()):
        rows.setdefault((row.scenario, row.baseline_client), {})[row.metric] = row
    finalists = {(each.scenario, each.client): each for each in tuning.finalists}
    proofs = []
    for key, cell in analysis.cells.items():
        metric, finalist = headline_metric(cell.workload), finalists.get(key)
        if cell.client in tuning.tuned_names.values():
            continue
        if finalist is None:
            finalist = Finalist(scenario=cell.scenario, client=cell.client)
            proofs.append(Proof(finalist, metric, "none", reason="the search has not finished"))
        elif finalist.why_none or analysis.run.is_partial:
            # A look before the last round could stop at a lucky interval.
            proofs.append(
                Proof(finalist, metric, "none", reason=finalist.why_none or "the proof has not finished")
            )
        else:
            row = rows[key].pop(metric)
            worse = tuple(each for each in rows[key].values() if each.verdict == "worse")
            proof = Proof(finalist, metric, row.verdict, row, row.reason, worse)
            proofs.append(_under_limits(analysis, proof, pairs[key]))
    return proofs


def _under_limits(analysis: Analysis, proof: Proof, pair: CellPair) -> Proof:
    """Keeping the rate and the limits comes before the goal."""
    if pair.cell.fault or pair.baseline.fault:
        return proof
    after, before = _standing(analysis, pair.cell), _standing(analysis, pair.baseline)
    missed = before.outcome == "regression"
    if after.outcome == "pass":
        return replace(proof, verdict="better", reason=f"as it was, {before.text}") if missed else proof
    verdict = proof.verdict
    if after.outcome == "regression":
        verdict = "worse" if before.outcome == "pass" else "none"
    elif verdict == "better" or missed:
        verdict = "inconclusive"
    reason = f"with the new settings, {after.text}"
    if before.outcome != "pass":
        start = "misses the limit too" if missed else "is not shown to keep the limit either"
        reason += f". The starting point {start}: {before.text}"
    return replace(proof, verdict=verdict, reason=reason, limit_unmet=before.outcome != "pass")


def _standing(analysis: Analysis, cell: Cell) -> Standing:
    if behind := fell_behind(cell, "msgs_per_s"):
        return Standing(
            "regression" if 2 * len(behind.reach) > len(cell.measured) else "undecided", behind.cause
        )
    return standings(analysis, analysis.scenarios[cell.scenario]).get(cell.client, Standing("pass", ""))
