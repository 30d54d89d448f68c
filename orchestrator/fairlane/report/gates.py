"""A gate's result in words, and as JSON."""

from collections import Counter
from dataclasses import asdict

from fairlane.analysis.settings import ChangedDefault
from fairlane.analysis.verdicts.checks import Check
from fairlane.analysis.verdicts.gate import Gate
from fairlane.common.errors import Exit
from fairlane.common.text import counted, listed
from fairlane.report.phrases import step

_TITLES = {Exit.OK: "passed", Exit.REGRESSION: "failed", Exit.UNDECIDED: "undecided"}
_OUTCOMES = {Exit.OK: "pass", Exit.REGRESSION: "regression", Exit.UNDECIDED: "undecided"}
_WORDS = {"regression": "failed", "undecided": "undecided", "pass": "passed"}


def word(check: Check) -> str:
    return _WORDS[check.outcome]


def worst_first(gate: Gate) -> list[Check]:
    return sorted(gate.checks, key=lambda check: (list(_WORDS).index(check.outcome), -check.excess))


def line(check: Check) -> str:
    return f"For {check.client} in {check.scenario}, {check.text}."


def outcome(gate: Gate) -> str:
    """Such as "Gate failed: 2 checks failed and 1 passed"."""
    counts = Counter(map(word, worst_first(gate))).items()
    parts = (
        f"{counted(count, 'check') if place == 0 else count} {name}"
        for place, (name, count) in enumerate(counts)
    )
    return f"Gate {_TITLES[gate.exit_code]}" + (f": {listed(parts)}" if gate.checks else "")


def advice(gate: Gate) -> str:
    parts = list(gate.mistakes)
    if gate.unfinished:
        parts.append(f"The run is partial, with {gate.unfinished}; `fairlane resume` finishes it.")
    needed = [check.rounds_needed for check in gate.checks if check.rounds_needed]
    if needed and gate.exit_code == Exit.UNDECIDED:
        parts.append(f"If figures and noise stay as they are, a new run needs about --rounds {max(needed)}.")
    return " ".join(parts)


def changed_default(default: ChangedDefault) -> str:
    change = default.change
    doubt = "" if default.is_certain else " (unless it follows from the settings that only one was given)"
    return f"{change.role}r {change.setting}: {step(change.old, change.new)}{doubt}"


def as_json(gate: Gate) -> dict[str, object]:
    defaults = [
        {
            "client": each.client,
            "baseline": each.baseline,
            **each.change._asdict(),
            "is_certain": each.is_certain,
        }
        for each in gate.changed_defaults
    ]
    return {
        "outcome": _OUTCOMES[gate.exit_code],
        "exit_code": int(gate.exit_code),
        "partial": gate.unfinished is not None,
        "checks": list(map(_check_as_json, gate.checks)),
        "changed_defaults": defaults,
    }


def _check_as_json(check: Check) -> dict[str, object]:
    estimate, fields = check.estimate, asdict(check)
    del fields["estimate"], fields["values"]
    low, high = (estimate and estimate.interval) or (None, None)
    return fields | {
        "measured": estimate.value if estimate else None,
        "low": low,
        "high": high,
        "text": line(check),
    }
