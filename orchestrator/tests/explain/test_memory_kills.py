"""What the verdicts, the report and `explain` make of a pod that ran out of memory."""

import pytest

from fairlane.analysis.explain import Explanation
from fairlane.analysis.explain.memory import memory_kills_in
from fairlane.analysis.verdicts.gate import judge_gate
from fairlane.common.errors import Exit
from fairlane.common.sizes import MIB
from fairlane.model.study import Entry
from fairlane.model.trial import PodUsage
from fairlane.model.workload import Pod
from fairlane.report import write_report
from generated import scenario_of
from handmade import analysis_of, around, trial_of

ENTRY = Entry(client="b", pod=Pod(memory=64 * MIB))
KILLED = {
    "entry": ENTRY,
    "figures": {"oom_kills": 1},
    "flags": {"out-of-memory": "the consumer ran out of memory"},
    "pods": (PodUsage(name="consumer", start_rss_mb=30, was_killed=True),),
}
ALIVE = {"entry": ENTRY, "figures": {"msgs_per_s": 900, "oom_kills": 0, "pod_rss_mb": 50}}


def analysis(rounds=(KILLED,) * 6, **study):
    scenario = scenario_of("s", ["a", "b"])
    entries = tuple(each.model_copy(update={"settings": {"consume": {}}}) for each in scenario.entries)
    scenarios = [scenario.model_copy(update={"entries": entries})]
    return analysis_of({"a": around(100), "b": list(rounds)}, scenarios=scenarios, **study)


class Lab:
    def __init__(self, *, helps, dies=True):
        self.helps, self.dies = helps, dies

    def run(self, stage, repeat, entries):
        lives = (self.helps if entry.settings["consume"] else not self.dies for entry in entries)
        return [trial_of(**(ALIVE if each else KILLED)) for each in lives]


def test_the_rounds_that_it_survived_win_nothing(tmp_path):
    found = analysis([KILLED, *[ALIVE] * 5])
    (row,) = found.comparisons_in("s", "msgs_per_s")
    assert (row.verdict, row.reason) == ("none", "b ran out of memory in 1 of 6 rounds of s")
    write_report(found.run, tmp_path / "report.html")
    assert "b ran out of memory in 1 of 6 rounds." in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize("gate", [{"gate": {"msgs_per_s": 0.1}}, {"absolute_gate": {"oom_kills": 0}}])
def test_a_kill_fails_a_gate(gate):
    assert judge_gate(analysis(**gate)).exit_code == Exit.REGRESSION


def test_explain_names_the_prefetch_setting():
    found = analysis()
    (finding,) = (each for each in Explanation(found).of(found.scenarios["s"]) if each.topic == "memory")
    assert (finding.status, list(finding.settings)) == ("suspected", ["fetch.max.bytes"])


@pytest.mark.parametrize(
    ("lab", "status"),
    [
        (Lab(helps=True), "confirmed"),
        (Lab(helps=False), "refuted"),
        (Lab(helps=True, dies=False), "suspected"),
    ],
)
def test_only_a_change_that_saves_it_is_confirmed(lab, status):
    found = analysis()
    (kill,) = memory_kills_in(found, found.scenarios["s"])
    assert [each.status for each in kill.investigate(lab)] == [status]
