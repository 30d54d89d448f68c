"""What holds for the words of any run: 1 to 13 clients, every kind, with failures, sweeps and cases."""

import random
import re

from hypothesis import given, settings
from hypothesis import strategies as st

from fairlane.analysis.answers import answer_of, wording
from fairlane.model.kinds import kind_of
from fairlane.model.metrics import AUDIT_COUNTS, CPU, METRICS
from fairlane.model.workload import Backlog, Fault
from fairlane.report.findings import Findings
from fairlane.report.summary import Summary
from generated import scenario_of
from handmade import CRASH, SKIP, analysis_of

NAMES = [f"client-{letter}" for letter in "abcdefghijk"] + ["java@3.9.1", "java@4.3.1"]
KINDS = (
    {"kind": "produce"},
    {"kind": "produce", "messages": 1000},
    {"kind": "consume"},
    {"kind": "latency"},
    {"kind": "latency", "goal": CPU, "limit": {"e2e_p99_ms": 120}},
    {"kind": "latency", "faults": (Fault(at_s=1, do="kill-broker"),)},
    {"kind": "capacity"},
    {"kind": "drain", "drain": Backlog(backlog=10, rate=1)},
)
VARIANTS = (
    [{}],
    [{"swept": {"producer.retries": value}} for value in ("1", "2", "3")],
    [{"case": "idone", "partitions": 1}, {"case": "idtwo", "partitions": 2}],
)
FATES = ["ok"] * 8 + ["crashes", "crashes once", "skipped", "not run"]


@st.composite
def runs(draw):
    clients = NAMES[-draw(st.integers(1, len(NAMES))) :]
    families = draw(
        st.lists(st.tuples(st.sampled_from(KINDS), st.sampled_from(VARIANTS)), min_size=1, max_size=3)
    )
    chance, noise = random.Random(draw(st.integers(0, 9999))), draw(st.sampled_from([0.01, 0.15]))
    scenarios = [
        scenario_of(f"id{place}", clients, **kind, **variant)
        for place, (kind, variants) in enumerate(families)
        for variant in variants
    ]
    cells = {f"{client} {each.id}": rounds(each, chance, noise) for each in scenarios for client in clients}
    common = {key: {"acks": chance.choice(["all", "all", "1"])} for key in cells}
    return analysis_of(cells, scenarios=scenarios, common=common, rounds=4)


def rounds(scenario, chance, noise):
    levels = {
        name: 100 * chance.lognormvariate(0, 0.5) for name in (kind_of(scenario.workload).headline, CPU)
    }
    audit = (
        dict.fromkeys(AUDIT_COUNTS, 0) | {"lost": chance.choice([0, 0, 7])}
        if scenario.workload.faults
        else {}
    )
    made = [
        {"figures": audit | {name: level * chance.lognormvariate(0, noise) for name, level in levels.items()}}
        for _ in range(4)
    ]
    fates = {"ok": made, "crashes": [CRASH] * 4, "crashes once": [*made[1:], CRASH], "skipped": [SKIP] * 4}
    return fates.get(chance.choice(FATES), [])


@settings(max_examples=40)
@given(runs())
def test_a_sentence_has_both_sides_both_values_and_the_winners_weaker_guarantee(analysis):
    for row in analysis.comparison_rows:
        answer = answer_of(analysis, row)
        text = wording.sentence(answer)
        assert row.client in text
        assert row.baseline_client in text
        assert (answer.ours.where != answer.theirs.where) == (row.scenario != row.baseline_scenario)
        if row.value is None or row.baseline_value is None:
            assert text.startswith(f"No verdict on {METRICS[row.metric].words.topic}")
            continue
        for value in (row.value, row.baseline_value):
            assert wording.in_short(value, row.metric, answer.ours.workload.rate) in text
        assert ("no clear gap" in text) == (row.verdict == "inconclusive" and row.low <= 1 <= row.high)
        ours, theirs = (analysis.cells[key].common["produce", "acks"] for key in (row[:2], row[2:4]))
        if row.has_winner:
            winner, loser = (ours, theirs) if row.verdict == "better" else (theirs, ours)
            assert ("weaker guarantees (acks=1)" in text) == ((winner, loser) == ("1", "all"))


@settings(max_examples=60)
@given(runs())
def test_the_conclusion_is_short_names_no_scenario_and_ranks_only_the_measured(analysis):
    summary = Summary(Findings(analysis.run))
    assert 1 <= len(summary.statements) <= 3
    assert not re.search(r"\bid(\d|one|two)", summary.conclusion())
    for answer in (each for answers in summary.answered for each in answers):
        cells = analysis.cells_in(answer.section.scenario)
        unmeasured = [cell.client for cell in cells if answer.metric not in cell.figures]
        assert not [client for client in unmeasured if client in answer.ranking]
        if counted := re.search(r"the \w+ of (\d+)", answer.ranking):
            assert int(counted[1]) == len(cells) - len(unmeasured)
    if "arrived once" in (opening := summary.statements[0].text):
        audited = {cell.client for cell in analysis.cells.values() if cell.workload.faults and cell.measured}
        assert {name for name in NAMES if name in opening} == audited


@settings(max_examples=40)
@given(runs())
def test_the_scoreboard_fits_and_holds_no_client_against_itself_among_others(analysis):
    summary = Summary(Findings(analysis.run))
    rows = [row for group in summary.scoreboard.leading().groups for row in group.rows]
    assert len(rows) <= 6
    for row in rows:
        baseline = row.section.cells[0].client
        for client, score in row.scores.items():
            assert score.figure or score.gap
            if score.than and len(row.scores) > 1:
                assert score.than == f"than {baseline}" != f"than {client}"
