"""The words agree with the figures beside them."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fairlane.analysis import wording
from fairlane.analysis.numbers import bound_text
from fairlane.analysis.verdicts.choice import ranked
from fairlane.model.study import Claim, Subject
from fairlane.model.workload import Network
from fairlane.report import phrases, provenance
from fairlane.report.findings import Findings
from fairlane.report.summary import Summary
from generated import generate_run, scenario_of
from handmade import analysis_of, around
from page import read_page


@given(st.lists(st.tuples(st.floats(70, 140), st.floats(0.001, 0.2)), min_size=1, max_size=12))
def test_an_interval_that_excludes_one_is_never_no_clear_gap(levels):
    analysis = analysis_of({"a": [100] * 6} | {f"c{at}": around(*each) for at, each in enumerate(levels)})
    for row in analysis.comparison_rows:
        for text in (wording.answer(analysis, row), phrases.outcome(row), wording.verdict(row)):
            assert row.low <= 1 <= row.high or "no clear gap" not in text.lower()
            assert "probably" not in text or not (row.has_winner or row.low <= 1 <= row.high)


def test_a_gap_that_misses_only_the_runs_bar_is_probable():
    others = {f"c{number}": around(100, 0.3) for number in range(11)}
    summary = Summary(Findings(analysis_of({"a": [100] * 6, "b": around(70, 0.3)} | others).run))
    assert summary.conclusion().startswith("b is probably 33% slower than a (4.7% to 53%), but chance could")


@pytest.mark.parametrize(
    ("wanted_rate", "above", "outcome"),
    [(10_000, 5, "not-reproduced"), (50_000, 5, "untestable"), (50_000, 1.5, "reproduced")],
)
def test_a_lower_rate_refutes_no_claim(wanted_rate, above, outcome):
    of, over = (Subject(client=client, scenario="s") for client in "ba")
    (claim,) = analysis_of(
        {"a": around(10), "b": around(20)},
        metric="e2e_p99_ms",
        scenarios=[scenario_of("s", "ab", "latency", wanted_rate=wanted_rate)],
        claims=[Claim(id="A", of=of, over=over, metric="e2e_p99_ms", above=above)],
    ).claim_rows
    assert claim.outcome == outcome


def test_a_failed_gate_gives_its_count_and_the_worst_check(tmp_path):
    speeds, gate = {"slow": 0.7, "slowest": 0.2}, {"msgs_per_s": 0.15}
    run = generate_run(tmp_path, scenarios=1, clients=["a", "level", *speeds], speeds=speeds, gate=gate)
    banner = read_page(run).one(id="gate-result").text
    assert banner.startswith("Gate failed. Checks: 2 failed, 1 passed. The worst: For slowest")


@pytest.mark.parametrize(("bound", "text"), [(268.435456, "256 MiB"), (256, "256 MB"), (0.1234, "0.1234 MB")])
def test_a_limit_on_memory_reads_as_it_was_typed(bound, text):
    assert bound_text(bound, "MB") == text


@pytest.mark.parametrize(
    ("networks", "said"),
    [
        ([None], "a network (loopback)"),
        ([Network(rtt_ms=5)], "a real network (a relay stands in for it)"),
        ([None, Network(rtt_ms=5)], "a real network (a relay in 1 scenario, else loopback)"),
    ],
)
def test_a_network_is_left_out_only_where_there_was_none(networks, said):
    scenarios = [scenario_of(name, "a", network=each) for name, each in zip("st", networks, strict=False)]
    manifest = analysis_of({"a": around(100)}, scenarios=scenarios).run.manifest
    assert provenance.left_out(manifest).startswith(f"Left out: {said}, a disk")


def test_a_scenario_that_stayed_on_one_host_names_it():
    findings = Findings(analysis_of({"a": [{"figures": {"msgs_per_s": 100}, "host": "h1"}] * 3}).run)
    assert provenance.by_host(findings.sections["s"]) == [provenance.OnHost("a", "h1", 3, 100, 100, 100)]


def test_clients_are_ranked_by_the_medians_that_the_tables_show():
    cells = analysis_of({"one-good-round": [90, 90, 900], "steady": [100] * 3}).cells.values()
    assert [cell.client for cell in ranked(list(cells), "msgs_per_s")] == ["steady", "one-good-round"]
