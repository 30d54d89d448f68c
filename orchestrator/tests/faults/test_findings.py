"""What the gate, the verdicts and the report make of an audit."""

import re

import pytest

from fairlane.analysis.verdicts.gate import judge_gate
from fairlane.common.errors import Exit
from fairlane.model.metrics import AUDIT_COUNTS
from fairlane.model.trial import WorkerRecord
from fairlane.model.workload import Fault, FaultEvent
from fairlane.report import write_report
from fairlane.report.audits import audit_text, audits_of
from fairlane.report.findings import Findings
from fairlane.report.summary import Summary
from fairlane.report.terminal.summary import print_summary
from generated import scenario_of
from handmade import CRASH, analysis_of, around
from study_files import load, one_scenario

EVENT = FaultEvent(do="kill-broker", target="broker 2", at_s=4, over_s=25)
SAFE = {"acks": "all", "enable.idempotence": "true"}


def rounds(recovery_ms=9000, stall_ms=9000, **last_round):
    usual = dict.fromkeys(AUDIT_COUNTS, 0) | {"msgs_per_s": 1000}
    found = [
        {"figures": usual | {"recovery_ms": recovery, "stall_ms": stall}, "faults": (EVENT,)}
        for recovery, stall in zip(around(recovery_ms), around(stall_ms), strict=True)
    ]
    found[-1]["figures"] |= last_round
    return found


def analysis(cells, names=("s",), **more):
    faults = (Fault(at_s=4, do="kill-broker", down_s=12),)
    clients = list(dict.fromkeys(name.split()[0] for name in cells))
    scenarios = [
        scenario_of(name, clients).with_workload(kind="latency", rate=1000, faults=faults) for name in names
    ]
    return analysis_of(cells, scenarios=scenarios, **more)


def test_a_gate_takes_a_count(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    study = load(one_scenario("kind: produce", top="gate: {lost: 0, redelivered: 5k, recovery_ms: 20s}"))
    assert study.absolute_gate == {"lost": 0, "redelivered": 5000, "recovery_ms": 20_000}


@pytest.mark.parametrize(
    ("trials", "code"),
    [
        (rounds(), Exit.OK),
        (rounds()[:1], Exit.OK),
        (rounds(lost=1), Exit.REGRESSION),
        ([*rounds()[:5], CRASH], Exit.UNDECIDED),
    ],
)
def test_one_lost_record_in_one_round_fails_the_gate(trials, code):
    assert judge_gate(analysis({"a": trials}, absolute_gate={"lost": 0})).exit_code == code


def test_giving_up_on_records_wins_no_verdict_on_stalls():
    hasty = [each | {"figures": each["figures"] | {"failed_sends": 3000}} for each in rounds(stall_ms=200)]
    found = analysis({"patient": rounds(), "hasty": hasty})
    (row,) = found.comparisons_in("s", "stall_ms")
    assert (row.verdict, row.withheld) == ("none", "records-missing")


def test_a_client_that_was_behind_before_the_fault_gets_no_verdict_on_recovery():
    behind = [each | {"flags": {"rate-not-reached": "behind"}} for each in rounds(recovery_ms=30_000)]
    (row,) = analysis({"steady": rounds(), "behind": behind}).comparisons_in("s", "recovery_ms")
    assert (row.verdict, row.withheld) == ("none", "rate-not-reached")


@pytest.mark.parametrize(
    ("in_s", "in_t", "opening"),
    [
        (
            {"redelivered": 900},
            {"lost": 3},
            "With a killed broker, records went missing: b lost 3 over all rounds; a lost none; 1 other",
        ),
        ({}, {}, "Under faults, every audited record of a and b arrived once and in order."),
    ],
)
def test_the_conclusion_opens_with_the_gravest_finding(in_s, in_t, opening):
    found = analysis({"a s": rounds(**in_s), "b s": rounds(), "a t": rounds(), "b t": rounds(**in_t)}, "st")
    assert Summary(Findings(found.run)).conclusion().startswith(opening)


def test_the_report_holds_each_promise_against_what_happened(tmp_path, capsys):
    found = analysis(
        {"safe": rounds(), "broken": rounds(lost=3), "plain": rounds(duplicated=1200)},
        common={"safe s": SAFE, "broken s": SAFE, "plain s": {"acks": "1"}},
    )
    print_summary(found.run)
    said = " ".join(capsys.readouterr().out.split())
    assert "broken lost 3 despite its promise; plain duplicated 1,200. With safe, every record" in said
    write_report(found.run, tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text()
    assert (page.count("promise broken"), page.count("acks=all, idempotent")) == (
        1,
        4,
    )  # also in the tips of the scoreboard
    table = re.search(r'class="full audit">(.*?)</table>', page, re.DOTALL)[1]
    titles, counts = (re.findall(rf'<{tag} class="n[^>]*>([^<]*)', table) for tag in ("th", "td"))
    assert dict(zip(titles, counts[2 * len(titles) :], strict=True))["Duplicated records"] == "1,200"


def test_evictions_and_a_backlog_are_findings():
    found = analysis({"storm": rounds(evictions=40, unread_records=600), "calm": rounds(evictions=1)})
    text = audit_text(audits_of(list(found.cells.values())))
    assert "storm had yet to read 600 at the end and was put out of its group 40 times" in text
    assert "calm was put out of its group once" in text


def test_a_clean_audit_does_not_speak_for_a_client_that_had_none():
    conclusion = Summary(Findings(analysis({"a": rounds(), "b": [CRASH] * 6}).run)).conclusion()
    assert conclusion.startswith("Under faults, every audited record of a arrived once and in order.")


def test_a_loss_despite_a_promise_comes_before_a_larger_one_without():
    cells = {"a s": rounds(lost=900), "b s": rounds(), "a t": rounds(), "b t": rounds(lost=3)}
    found = analysis(cells, "st", common={"b t": SAFE})
    assert (
        Summary(Findings(found.run))
        .conclusion()
        .startswith("With a killed broker and acks=all, records went missing: b lost 3 despite its")
    )


def test_the_first_screen_has_each_clients_loss_and_its_time_to_recover():
    cells = {"a": rounds(), "b": rounds(recovery_ms=3000, lost=3), "c": [CRASH] * 6}
    summary = Summary(Findings(analysis(cells).run))
    assert "With a killed broker, b needs 3.00 s to recover and a 9.00 s" in summary.conclusion()
    records, recovery = summary.scoreboard.leading().groups[0].rows
    assert [score.gap for score in records.scores.values()] == ["none lost", "lost 3", "not audited"]
    assert [score.figure for score in recovery.scores.values()] == ["9.00 s", "3.00 s", ""]


@pytest.mark.parametrize(("timeout", "follows"), [("10000", True), ("45000", False), ("60000", False)])
def test_a_ranking_that_follows_the_session_timeouts_says_so(timeout, follows):
    def member(recovery_ms, **effective):
        workers = [WorkerRecord(role="consume", cpus="1", effective=effective)]
        return [each | {"workers": workers} for each in rounds(recovery_ms)]

    cells = {
        "a": member(46_000, **{"session.timeout.ms": "45000"}),
        "b": member(11_000, SessionTimeout=timeout),
    }
    scenario = scenario_of("s", "ab", "latency", faults=(Fault(at_s=4, do="kill-consumer"),))
    conclusion = Summary(Findings(analysis_of(cells, scenarios=[scenario]).run)).conclusion()
    assert ("which follows their session timeouts of 10 s and 45 s" in conclusion) == follows
    assert ("session" in conclusion) == follows
