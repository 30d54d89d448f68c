"""The words agree with the figures beside them."""

import re
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fairlane.analysis.answers import wording
from fairlane.analysis.numbers import bound_text
from fairlane.analysis.verdicts.choice import ranked
from fairlane.model.manifest import Host
from fairlane.model.study import Claim, Entry, RoleSheet, Sheet, Subject
from fairlane.model.workload import Network
from fairlane.report import provenance, write_report
from fairlane.report.findings import Findings
from fairlane.report.summary import Summary
from fairlane.results.folder import RunFolder
from fairlane.results.reading import read_run
from generated import generate_run, scenario_of
from handmade import analysis_of, answer, around
from page import read_page


@given(st.lists(st.tuples(st.floats(70, 140), st.floats(0.001, 0.2)), min_size=1, max_size=12))
def test_an_interval_that_excludes_one_is_never_no_clear_gap(levels):
    analysis = analysis_of({"a": [100] * 6} | {f"c{at}": around(*each) for at, each in enumerate(levels)})
    for row in analysis.comparison_rows:
        for text in (answer(analysis, row), wording.outcome(row), wording.verdict(row)):
            assert row.low <= 1 <= row.high or "no clear gap" not in text.lower()
            assert "probably" not in text or not (row.has_winner or row.low <= 1 <= row.high)


def test_a_gap_that_misses_only_the_runs_bar_is_probable():
    others = {f"c{number}": around(100, 0.3) for number in range(11)}
    summary = Summary(Findings(analysis_of({"a": [100] * 6, "b": around(70, 0.3)} | others).run))
    assert "probably 33% slower (4.7% to 53%). That is no verdict: chance could" in summary.conclusion()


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
    page = read_page(run)
    said = page.one(id="conclusion").text
    assert said.startswith("Gate failed: 2 checks failed and 1 passed. The worst is slowest, producing 1 KiB")
    assert re.search(r"that of a, \S+k msg/s against \S+k msg/s, and must be at least 0.85x", said)
    assert [row[1].split()[0] for row in page.one(id="answers").rows[1:]] == ["slowest", "slow", "level"]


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


def test_a_merged_runs_page_links_to_its_hosts_and_claims(tmp_path):
    claims = [Claim(id="A", of=Subject(client="a", scenario="s"), above=1)]
    run = analysis_of({"a": [{"figures": {"msgs_per_s": 100}, "host": "h1"}] * 3}, claims=claims).run
    hosts = dict.fromkeys(("h1", "h2"), Host(facts=run.manifest.host, cpus=run.manifest.cpus))
    write_report(replace(run, manifest=run.manifest.model_copy(update={"hosts": hosts})), tmp_path / "r.html")
    page = (tmp_path / "r.html").read_text()
    for link in ('<a href="#hosts">Hosts</a>', '<a href="#claims">Claims</a>', 'on <a href="#hosts">h1</a>'):
        assert link in page


def test_clients_are_ranked_by_the_medians_that_the_tables_show():
    cells = analysis_of({"one-good-round": [90, 90, 900], "steady": [100] * 3}).cells.values()
    assert [cell.client for cell in ranked(list(cells), "msgs_per_s")] == ["steady", "one-good-round"]


@pytest.mark.parametrize(
    ("level", "spread", "bounds", "known"),
    [
        (78, 0.1, {"below": 0.8, "published": 0.42}, "same direction, smaller than published"),
        (78, 0.1, {"below": 0.8, "published": "slower"}, "same direction, size undecided"),
        (150, 0.1, {"above": 1.45, "published": 1.2}, "same direction, larger than published"),
        (108, 0.2, {"above": 1.2, "published": 1.8}, "no clear gap here"),
        (108, 0.2, {"above": 1.05, "published": 1.1}, "the published figure is within our interval"),
        (120, 0.05, {"above": 0.85, "below": 1.18, "published": 1}, "a gap, which may be within its bounds"),
    ],
)
def test_an_undecided_claim_says_what_is_known(level, spread, bounds, known):
    of, over = (Subject(client=client, scenario="s") for client in "ba")
    claims = [Claim(id="A", of=of, over=over, **bounds)]
    (claim,) = analysis_of({"a": [100] * 6, "b": around(level, spread)}, claims=claims).judged_claims
    assert (claim.row.outcome, claim.known) == ("inconclusive", known)


def stored(name):
    return read_run(RunFolder(Path(__file__).parents[3] / "results" / name))


def test_the_linger_study_opens_with_its_two_versions_and_says_what_ran():
    run = stored("published/linger")
    summary = Summary(Findings(run))
    assert re.search(r"java@4.3.0 has a median latency .* for java@3.7.2 ", summary.statements[1].text)
    assert "at 250, not 5k a second" in [each.known for each in summary.claims]
    assert "1 node. To fit the host it ran at 250 msg/s in place of 5.00k" in provenance.as_run(
        run.manifest.study
    )


def test_a_workloads_title_has_the_rate_that_ran():
    scenario = scenario_of("latency", "ab", "latency", {"rate": "50k"}, wanted_rate=50_000).with_workload(
        rate=3100
    )
    cells = {f"{client} latency/50k": around(10) for client in "ab"}
    (group,) = (
        Summary(Findings(analysis_of(cells, metric="e2e_p99_ms", scenarios=[scenario]).run))
        .scoreboard.leading()
        .groups
    )
    assert group.title == "Delivering 1 KiB at 3.10k msg/s"


def page_of(analysis, tmp_path, suffix=".html"):
    write_report(analysis.run, tmp_path / f"report{suffix}")
    return (tmp_path / f"report{suffix}").read_text()


def test_what_could_be_detected_is_said_only_of_an_undecided_client(tmp_path):
    page = page_of(analysis_of({"a": [100] * 6, "firm": around(61), "noisy": around(100, 0.4)}), tmp_path)
    assert re.findall(r"For (\w+), these rounds could give a verdict only on a gap of", page) == ["noisy"]


def test_backticks_become_code_unless_a_name_has_them(tmp_path):
    cold = [{"figures": {"msgs_per_s": 50}, "flags": {"cold": ""}}] * 6
    page = page_of(analysis_of({"a": around(100), "b": cold}), tmp_path)
    assert "<code>warmup</code>" in page
    assert "`" not in re.sub(
        r'<script.*?</script>|<footer.*?</footer>|title="[^"]*"', "", page, flags=re.DOTALL
    )
    assert "<code>b</code>" not in page_of(analysis_of({"a": around(100), "`b`": cold}), tmp_path)


def test_settings_that_java_does_not_name_are_shown_where_one_librarys_clients_differ():
    entries = (
        Entry(client="a"),
        Entry(client="b", settings={"produce": {"queue.ms": "10"}}, options={"batch": 500}),
    )
    scenario = scenario_of("s", "ab").model_copy(update={"entries": entries})
    findings = Findings(analysis_of({"a": around(100), "b": around(200)}, scenarios=[scenario]).run)
    (table,) = Summary(findings).settings.side_by_side(findings.sections["s"])
    assert {row.name: row.values for row in table.rows} == {
        "options.batch": [None, "500"],
        "queue.ms": [None, "10"],
    }


def test_a_sheet_is_in_the_markdown_and_linked_from_the_first_screen(tmp_path):
    sheet = Sheet(
        file="f", source="x", target="y", roles=(RoleSheet(role="produce", settings={"linger_ms": "5"}),)
    )
    analysis = analysis_of({"a": around(100)}, sheets={"a": sheet})
    assert "\n    linger_ms=5\n" in page_of(analysis, tmp_path, ".md")
    assert '<a href="#sheets">Your settings</a>' in page_of(analysis, tmp_path)


def test_a_claim_that_a_full_broker_left_untested_says_so():
    claims = {each.row.id: each for each in Summary(Findings(stored("example"))).claims}
    assert (claims["A2"].row.outcome, claims["A2"].known) == ("untestable", "the broker was full")


def test_the_example_has_its_widest_gap_its_fixes_to_paste_and_no_negative_share(tmp_path):
    run = stored("example")
    findings = Findings(run)
    widest = max(
        (row for each in findings.sections.values() for row in each.headline_rows if row.has_winner),
        key=lambda row: row.size,
    )
    assert wording.outcome(widest) in Summary(findings).conclusion()
    causes = [why for each in findings.sections.values() for why in findings.causes(each)]
    assert not [
        each.text for why in causes for each in why.evidence if re.search(r"-\d+% of the gap", each.text)
    ]
    write_report(run, tmp_path / "report.md")
    fix = next(cause.paste for why in causes for cause in why.causes if cause.is_confirmed and cause.paste)
    assert f"\n        {fix[-1]}\n" in (tmp_path / "report.md").read_text()
