import re
import shlex
from fnmatch import fnmatchcase

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fairlane.analysis.verdicts.claims import ClaimResult
from fairlane.model.manifest import Invocation
from fairlane.model.study import Claim, Subject, Unmatched
from fairlane.report.html.claim_chart import claim_chart
from fairlane.report.phrases import rerun_command
from fairlane.report.terminal.summary import print_summary
from fairlane.results.reading import read_manifest, read_run
from generated import failed, generate_run, scenario_of
from page import read_page

PAIR = ("java", "confluent-kafka")


def small_run(path, **options):
    return generate_run(path, **{"scenarios": ["plain"], "clients": PAIR, "rounds": 3} | options)


def changed(trial, **fields):
    return trial.model_copy(update=fields)


def test_validity_says_only_what_the_trials_verified(tmp_path):
    def unhashed(trial):
        return changed(trial, verified=("pinning",) if trial.order > 2 else ("pinning", "hash"))

    validity = read_page(small_run(tmp_path, edit=unhashed)).one(id="validity").text
    assert "Verified in all 6: CPU pinning." in validity
    assert "Not verified in all: payload SHA-256 in 2 and record counts in 0" in validity


def test_trials_of_one_scenario_with_different_hashes_raise_a_banner(tmp_path):
    run = small_run(tmp_path, edit=lambda trial: changed(trial, payload_sha256=trial.client))
    assert "Unequal payloads. The trials of plain" in read_page(run).one(id="first-screen").text


def test_a_whole_unchanged_run_has_no_banner_and_any_other_has(tmp_path):
    assert not read_page(small_run(tmp_path / "whole")).all(class_="banners")
    run = small_run(
        tmp_path / "cut",
        finished=4,
        overrides=["defaults.duration=1s"],
        edit=lambda trial: failed(trial) if trial.order == 1 else trial,
    )
    banners = read_page(run).one(class_="banners").text
    assert "Partial run. It holds 4 of 6 trials" in banners
    assert "Changed by --set: defaults.duration=1s" in banners
    assert "1 trial failed" in banners


@pytest.mark.parametrize(
    ("clients", "expected"),
    [
        (PAIR, "enable.idempotence differs in 1 scenario: true for java; false for confluent-kafka"),
        (("java", "java@3.9.1"), "linger.ms differs in 1 scenario: 5 for java; 0 for java@3.9.1"),
        (("java", "java@4.1.0"), "No two clients of a scenario reported a difference"),
        (("java",), "No scenario has the settings of two clients"),
    ],
)
def test_fairness(tmp_path, clients, expected):
    assert expected in read_page(small_run(tmp_path, clients=clients)).one(id="fairness").text


GZIP = Unmatched(role="produce", setting="compression.gzip.level", values={"java": "6", "java@4.1.0": "9"})


@pytest.mark.parametrize(
    ("workload", "unmatched", "in_answer", "in_conditions"),
    [
        ({}, (), "have their own defaults.", "each library's defaults unless set"),
        (
            {"match_guarantees": True},
            (),
            "own defaults with equal guarantees.",
            "equal guarantees and codec; otherwise",
        ),
        ({"match": True}, (), "have Java's settings.", "settings matched to Java's ·"),
        (
            {"match": True},
            (GZIP,),
            "compression.gzip.level could not be matched.",
            "Java's, except compression.gzip",
        ),
    ],
)
def test_the_page_says_how_far_settings_were_matched(tmp_path, workload, unmatched, in_answer, in_conditions):
    clients = ("java", "java@4.1.0")
    scenario = scenario_of("plain", clients)
    scenario = changed(scenario, workload=changed(scenario.workload, **workload), unmatched=unmatched)
    page = read_page(small_run(tmp_path, clients=clients, scenarios=[scenario]))
    assert in_answer in page.one(id="validity").one("summary").text
    assert in_conditions in page.one(class_="aside conditions").text
    assert ("gzip.level" in page.one(id="fairness").text) == bool(unmatched)


def test_guarantees_that_were_reported_unequal_are_not_called_equal(tmp_path):
    scenario = scenario_of("plain", PAIR)
    scenario = changed(scenario, workload=changed(scenario.workload, match_guarantees=True))
    page = read_page(small_run(tmp_path, scenarios=[scenario]))
    assert "confluent-kafka has weaker guarantees (no idempotence)" in page.one(id="answers").text
    assert "codec, except enable.idempotence" in page.one(class_="aside conditions").text


def test_a_withheld_verdict_gives_its_reason_in_the_answer_and_under_the_table(tmp_path):
    run = small_run(tmp_path, speeds={"java": 0.5}, edit=lambda trial: changed(trial, flags={"cold": ""}))
    page = read_page(run)
    assert "no verdict still warming up" in page.one(id="answers").text
    for part in (page.one(id="conclusion"), page.one(class_="remarks")):
        assert "java was still cold in 3 of 3 rounds" in part.text


def test_a_rate_under_one_a_second_is_not_shown_as_zero(tmp_path, capsys):
    run = small_run(tmp_path, scenarios=[scenario_of("half", PAIR, "latency", {"rate": "0.5"})])
    print_summary(read_run(run))
    text = read_page(run).text + capsys.readouterr().out
    assert "0.500 msg/s" in text
    assert not re.search(r"(?<![\d.,])0 msg/s", text)


def test_claims_come_failures_first_with_published_beside_measured(tmp_path):
    of, over = (Subject(client=client, scenario="plain") for client in reversed(PAIR))
    claims = [
        Claim(id="holds", of=of, over=over, below=0.8, published=0.42),
        Claim(id="large", of=of, above=1, needs={"client_cores": 64}, published="about 6M"),
        Claim(id="wrong", of=of, above=1e6, published=1.2e6),
    ]
    page = read_page(small_run(tmp_path, claims=claims, noise=0, speeds={"confluent-kafka": 0.5}))
    assert page.one(id="conclusion").text.startswith(
        "1 of 3 claims held, 1 did not and 1 could not be tested"
    )
    wrong, large, holds = (item.text for item in page.one(id="claim-list").all("li"))
    assert wrong.startswith("not reproduced wrong Published: 1.20M msg/s. Measured: 150k msg/s")
    assert "Published: about 6M. Not tested: it needs 64 client cores" in large
    assert "For confluent-kafka in plain, throughput is 0.500x (0.500 to 0.500) that of java" in holds


def test_a_claims_chart_puts_both_figures_against_its_bounds():
    figures = {"published": 0.25, "measured": 0.5, "low": 0.4, "high": 0.625, "above": None, "below": 0.5}
    claim = ClaimResult(
        "A", "inconclusive", reason="", text="", metric="", is_ratio=True, flags=[], **figures
    )
    chart = claim_chart(claim)
    assert (chart.published, chart.measured, chart.holds) == (8, 50, (0, 50))
    assert chart.ticks == {50: "0.5x", 92: "1x"}
    assert sum(chart.interval) == pytest.approx(100)
    assert claim_chart(claim._replace(published="higher", measured=None, low=None, high=None)) is None


def test_the_set_up_names_host_cpus_versions_and_what_is_left_out(tmp_path):
    made = read_page(small_run(tmp_path, seed=77)).one(id="made").text
    for fact in ("Invented CPU", "broker on 0-2", "librdkafka 2.12.1", "--seed 77", "loopback", "tmpfs"):
        assert fact in made


@pytest.fixture(scope="module")
def manifest(tmp_path_factory):
    return read_manifest(small_run(tmp_path_factory.mktemp("run"), seed=7))


def test_the_rerun_command_repeats_what_was_typed(manifest):
    typed = Invocation(study="my study.yaml", clients=PAIR, only=("a*", "b"), rounds=3, overrides=("x=$(y)",))
    assert rerun_command(changed(manifest, invocation=typed)) == (
        "fairlane run 'my study.yaml' --clients java,confluent-kafka --only 'a*' --only b --rounds 3 "
        "--set 'x=$(y)' --seed 7 --runtime process"
    )


@given(st.text("ab*?[]!-'\"$ ;/ท", min_size=1), st.text("ab*?[]!-", min_size=1))
def test_a_scenarios_command_picks_that_scenario_alone(manifest, scenario_id, other):
    narrowed = changed(manifest, invocation=Invocation(study="quick", only=("*",)))
    words = shlex.split(rerun_command(narrowed, scenario_id))
    assert words.count("--only") == 1
    pattern = words[words.index("--only") + 1]
    assert fnmatchcase(scenario_id, pattern)
    assert fnmatchcase(other, pattern) == (other == scenario_id)
