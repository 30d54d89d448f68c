"""What `tune` found, worded once for the page, the Markdown, the terminal and its two files."""

from collections import Counter
from dataclasses import dataclass, replace

from fairlane.analysis import Analysis
from fairlane.analysis.answers import Answer, Side, answer_of, wording
from fairlane.analysis.answers.workloads import workloads_of
from fairlane.analysis.candidates import OWNERS, edit_lines, edits_in, with_its_unit
from fairlane.analysis.cells import Cell, headline_metric
from fairlane.analysis.tune.proof import Proof, proofs_of
from fairlane.analysis.verdicts.comparisons import CLIENT, CellPair, compare_together
from fairlane.clients import library_here
from fairlane.clients.reading_back import time_units
from fairlane.common.text import listed
from fairlane.model.study import Scenario, Study
from fairlane.model.workload import Role
from fairlane.report import phrases
from fairlane.report.export.tables import json_text
from fairlane.report.files import write_text_file
from fairlane.results.reading import StoredRun
from fairlane.study.writing import study_text

_NOTHING = "Nothing beat the starting point"
_UNPROVEN = "No gain is proven"
_LIMIT_UNMET = "Undecided: neither the starting point nor the best candidate is shown to keep the limit"
_MOST_NAMED = 3  # gains in the conclusion


@dataclass(frozen=True)
class TunedClient:
    proof: Proof
    units: dict[str, str]
    answer: Answer | None = None  # the finalist against the client as it was

    @property
    def client(self) -> str:
        return self.proof.finalist.client

    @property
    def scenario(self) -> str:
        return self.proof.finalist.scenario

    @property
    def is_gain(self) -> bool:
        return self.proof.verdict == "better"

    @property
    def figures(self) -> tuple[str, str]:
        """As it was, and with the finalist's settings."""
        row, metric = self.proof.row, self.proof.metric
        before, after = (row.baseline_value, row.value) if row else (None, None)
        return phrases.figure(before, metric), phrases.figure(after, metric)

    @property
    def paste(self) -> list[str]:
        edits = edits_in(self.proof.finalist.settings) if self.is_gain else []
        return list(edit_lines(self.client, edits, self.units))

    @property
    def outcome(self) -> str:
        """Where there is no gain."""
        proof = self.proof
        if proof.limit_unmet:
            return _LIMIT_UNMET
        is_held_back = proof.row is not None and proof.row.verdict == "better"
        return _UNPROVEN if is_held_back or proof.verdict == "none" else _NOTHING

    def gain(self, name: str) -> str:
        if self.answer and self.answer.row.verdict == "better":
            return self._against_before(self.answer, name)
        return f"{name} keeps up and stays within its limits"

    @property
    def text(self) -> str:
        proof, answer = self.proof, self.answer
        if answer is None:
            return f"No result: {proof.reason}."
        row = answer.row
        reason = (
            f"{phrases.sentence_case(proof.reason)}." if proof.reason and proof.reason != row.reason else ""
        )
        seen = f"{self._against_before(answer, 'It')}."
        if self.is_gain:
            doubt = (
                "" if proof.finalist.is_trimmed else "Time ran out before each setting was shown to matter."
            )
            price = "" if row.verdict == "better" else seen
            parts = [f"With {self._changes}, {self.gain('it')}.", reason, price, self._costs(answer), doubt]
        else:
            parts = [f"{self.outcome}. The best candidate had {self._changes}.", seen, reason]
        return " ".join(filter(None, [*parts, *wording.doubt(answer), *wording.notes(answer)]))

    def _against_before(self, answer: Answer, name: str) -> str:
        workload = answer.ours.workload
        sides = replace(answer, ours=Side(name, workload), theirs=Side(name, workload, "before"))
        return wording.sentence(sides)

    def as_json(self) -> dict[str, object]:
        proof, row, settings = self.proof, self.proof.row, _flat(self.proof.finalist.settings)
        return {
            "client": self.client,
            "scenario": self.scenario,
            "settings": settings if self.is_gain else {},
            **{name: getattr(row, name, None) for name in ("ratio", "low", "high")},
            "verdict": proof.verdict,
            "metric": proof.metric,
            "value": row and row.value,
            "baseline_value": row and row.baseline_value,
            "worse": [each.metric for each in proof.worse],
            "measured": settings,
            "candidates": proof.finalist.candidates,
            "paste": self.paste,
            "text": self.text,
        }

    @property
    def _changes(self) -> str:
        replaced = self.proof.finalist.replaced
        return listed(
            f"{name}={with_its_unit(name, value, self.units)}"
            + (
                f" (was {with_its_unit(name, old, self.units)})"
                if (old := replaced.get(role, {}).get(name))
                else ""
            )
            for role, settings in self.proof.finalist.settings.items()
            for name, value in settings.items()
        )

    def _costs(self, answer: Answer) -> str:
        costs = [
            self._against_before(replace(answer, row=each, conditions={}), "it") for each in self.proof.worse
        ]
        return f"The cost: {'; '.join(costs)}." if costs else "No other figure got clearly worse."


class TuningView:
    def __init__(self, analysis: Analysis) -> None:
        self._analysis, self._run = analysis, analysis.run
        study = self._run.manifest.study
        self.clients = [
            TunedClient(
                each,
                time_units(library_here(study.client(each.finalist.client).library)),
                answer_of(analysis, each.row) if each.row else None,
            )
            for each in proofs_of(analysis)
        ]

    def conclusion(self) -> str:
        if self._run.manifest.is_searching or self._run.is_partial:
            part = "search" if self._run.manifest.is_searching else "proof"
            return f"There is no result yet: the {part} has not finished."
        if not (gains := [each for each in self.clients if each.is_gain]):
            outcomes = {each.outcome for each in self.clients if each.proof.row}
            return f"{outcomes.pop() if len(outcomes) == 1 else _UNPROVEN}."
        workloads = workloads_of(self._analysis)
        has_one_scenario = len({each.scenario for each in self.clients}) == 1
        said = [
            ("At its best" if has_one_scenario else f"{workloads.opening(each.scenario)} at its best")
            + f", {each.gain(each.client)}."
            for each in gains[: _MOST_NAMED if len(gains) <= _MOST_NAMED else _MOST_NAMED - 1]
        ]
        return " ".join(said) + (
            f" {len(gains) - len(said)} more gained too." if len(gains) > len(said) else ""
        )

    def across_clients(self) -> list[str]:
        """Each client at its best, against its scenario's first at its best."""
        best: dict[str, list[Cell]] = {}
        for each in self.clients:
            if (cell := self._analysis.cells[each.scenario, self._best_name(each)]).measured:
                best.setdefault(each.scenario, []).append(cell)
        pairs = [CellPair(cell, first, CLIENT) for first, *others in best.values() for cell in others]
        return [
            (f"In {row.scenario}: " if len(best) > 1 else "")
            + wording.paragraph(answer_of(self._analysis, row))
            for row in compare_together([] if self._run.is_partial else pairs)
            if row.metric == headline_metric(best[row.scenario][0].workload)
        ]

    def method(self) -> str:
        manifest = self._run.manifest
        counts = sorted({each.proof.finalist.candidates for each in self.clients} - {0})
        if not counts or manifest.is_searching:
            return ""
        tried = f"{counts[0]}" if len(counts) == 1 else f"{counts[0]} to {counts[-1]}, by scenario,"
        return (
            f"Each client had {tried} candidate trials. The figures are from {manifest.study.rounds} fresh "
            "rounds alone, with 95% intervals. A longer search, or another host, may find other settings."
        )

    def as_json(self) -> str:
        return json_text([each.as_json() for each in self.clients])

    def tuned_study(self) -> Study:
        """Each client under its own name, with the settings that were proven."""
        study = self._run.manifest.study

        def at_their_best(scenario: Scenario) -> Scenario:
            entries = {entry.client: entry for entry in scenario.entries}
            best = (
                entries[self._best_name(each)].model_copy(update={"client": each.client})
                for each in self.clients
                if each.scenario == scenario.id
            )
            return scenario.model_copy(update={"entries": tuple(best)})

        about = {
            "name": f"{study.name.removesuffix(', tuning')}, tuned",
            "description": "Each client with the settings that `fairlane tune` proved best for it.",
        }
        return study.with_scenarios(map(at_their_best, study.scenarios)).model_copy(update=about)

    def _best_name(self, tuned: TunedClient) -> str:
        tuning = self._run.manifest.tuning
        return tuning.tuned_names[tuned.client] if tuning and tuned.is_gain else tuned.client


def write_tuned_files(run: StoredRun) -> None:
    view = TuningView(Analysis(run))
    write_text_file(run.folder.tuned_rows, [view.as_json()])
    write_text_file(run.folder.tuned_study, [study_text(view.tuned_study())])


def _flat(settings: dict[Role, dict[str, str]]) -> dict[str, str]:
    """A name that both roles have gets its role in front."""
    uses = Counter(name for given in settings.values() for name in given)
    return {
        f"{OWNERS[role]}.{name}" if uses[name] > 1 else name: value
        for role, given in settings.items()
        for name, value in given.items()
    }
