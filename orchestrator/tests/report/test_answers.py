"""The page, the Markdown and the terminal give the same answers, in plain words."""

import pytest

from fairlane.analysis.explain import Explanation
from fairlane.model.study import Claim, Subject, Unmatched
from fairlane.report.causes import causes_in
from fairlane.report.findings import Findings
from fairlane.report.summary import Summary
from fairlane.report.terminal.summary import print_summary
from fairlane.results.reading import read_run
from generated import failed, generate_run, scenario_of
from handmade import analysis_of, around
from page import read_page, write

PAIR = ("java", "confluent-kafka")
CHEAPEST = {"goal": "cpu_s_per_million", "limit": {"e2e_p99_ms": 50}}


def summary_of(cells, **options):
    return Summary(Findings(analysis_of(cells, **options).run))


def paced(p99, cpu, **more):
    """The p99 is too noisy to tell near levels apart."""
    tails = around(p99, 0.2 if cpu > 20 else -0.2)
    return [
        {"figures": {"e2e_p99_ms": tail, "cpu_s_per_million": cost}, **more}
        for tail, cost in zip(tails, around(cpu, cpu / 2000), strict=True)
    ]


def steady(cells, **workload):
    return {"scenarios": [scenario_of("s", list(cells), "latency", **workload)]}


def views_of(run, capsys):
    print_summary(read_run(run))
    markdown = write(run, ".md").read_text().replace("\\", "")
    return read_page(run).one(id="first-screen").text, markdown, " ".join(capsys.readouterr().out.split())


def test_the_conclusion_has_the_widest_gap_and_then_another_winner():
    levels = {"small": 90, "typical": 70, "extreme": 5, "ahead": 300, "level": 100, "near": 80}
    cells = {
        f"{client} {name}": around(100 if client == "a" else level, 0.01 * (client == "b"))
        for name, level in levels.items()
        for client in "ab"
    }
    scenarios = [scenario_of(name, "ab", partitions=level) for name, level in levels.items()]
    summary = summary_of(cells, scenarios=scenarios)
    assert [each.text.partition(":")[0] for each in summary.statements] == [
        "With 1 KiB messages and 5 partitions, b produces 5.00 msg/s and a 100",
        "With 1 KiB messages and 300 partitions, b produces 300 msg/s and a 100",
        "With 1 KiB messages and 70 partitions, b produces 70.0 msg/s and a 100",
    ]
    titles = [group.title for group in summary.scoreboard.leading().groups]
    assert titles == [f"Producing 1 KiB, {count} partitions" for count in (5, 300, 70, 80, 90, 100)]


@pytest.mark.parametrize(
    ("levels", "opening"),
    [
        ((150, 300, 50), "c is the fastest of 4; it produces 300 msg/s and a 100: 3.00x faster"),
        ((299, 300, 50), "c may be the fastest of 4; it produces 300"),
        ((70, 20, 50), "a is the fastest of 4, followed by b; b produces 70.0 msg/s and a 100: 30% slower"),
        ((100, 20, 50), "No measured client is clearly ahead of a; c produces 20.0"),
        ((100, 100, 100), "Every measured client matches a; "),
    ],
)
def test_among_many_clients_a_winner_is_ahead_of_all(levels, opening):
    cells = {"a": [100] * 6} | {name: around(level) for name, level in zip("bcd", levels, strict=True)}
    ((answer,),) = summary_of(cells).answered
    assert answer.text.startswith(opening)


def test_a_clear_gap_in_cpu_is_an_answer_without_a_goal_and_explain_covers_it():
    cells = {"old": paced(10, 36), "new": paced(10, 10)}
    assert (
        "new uses 0.100 cores of CPU (producer plus consumer) and old 0.360: 3.6x less ("
        in summary_of(cells, **steady(cells)).conclusion()
    )
    analysis = analysis_of(cells, **steady(cells))
    (why,) = causes_in(analysis, Explanation(analysis), analysis.scenarios["s"])
    assert why.title == "Why old is behind new in CPU"


@pytest.mark.parametrize(
    ("cells", "said"),
    [
        (
            {"old": paced(10, 36), "new": paced(20, 10), "slow": paced(200, 5)},
            "new is the cheapest client that holds p99 latency within 50 ms; it uses 0.100 cores of CPU "
            "(producer plus consumer) and old 0.360: 3.6x less (3.5x to 3.7x). Outside the limit: slow.",
        ),
        ({"old": paced(10, 36), "new": paced(50, 10)}, "old is the only client that is shown to hold"),
        (
            {"old": paced(10, 36), "new": paced(10, 10, flags={"rate-not-reached": ""})},
            "Outside the limit: new.",
        ),
        (
            {"old": paced(10, 36), "new": paced(10, 36.2)},
            "old is not clearly ahead of new.",
        ),
        (
            {"old": paced(10, 90), "a": paced(10, 36), "b": paced(10, 36.2)},
            "a may be the cheapest client",
        ),
        ({"old": paced(200, 36), "new": paced(200, 10)}, "no client holds p99 latency within 50 ms."),
        ({"old": paced(10, 36)}, "old holds p99 latency within 50 ms; it uses 0.360 cores"),
    ],
)
def test_a_goal_under_a_limit_names_the_best_client_that_holds_it(cells, said):
    assert said in summary_of(cells, **steady(cells, **CHEAPEST)).conclusion()


def test_a_win_over_a_client_that_a_fixed_warm_up_left_cold_says_so():
    cold = [{"figures": {"msgs_per_s": 50}, "flags": {"cold": ""}}] * 6
    scenarios = [scenario_of("s", "ab", warmup={"seconds": 1})]
    summary = summary_of({"a": cold, "b": around(150)}, scenarios=scenarios)
    assert summary.conclusion().endswith(", though the fixed warm-up left a cold.")


def test_a_capacity_answer_is_about_the_rate_even_when_none_held():
    scenarios = [scenario_of("s", "ab", "capacity", limit={"e2e_p99_ms": 50})]
    summary = summary_of({"a": [100] * 6, "b": around(300)}, metric="max_rate", scenarios=scenarios)
    assert "b has a capacity of 300 msg/s and a 100" in summary.conclusion()
    none_held = [{"figures": {"e2e_p99_ms": 900}, "unavailable": {"max_rate": "no rate held"}}] * 6
    summary = summary_of({"a": [100] * 6, "b": none_held}, metric="max_rate", scenarios=scenarios)
    assert "no rate held for b" in summary.conclusion()


def test_every_view_leads_with_the_failed_gate_and_gives_the_same_conclusion(tmp_path, capsys):
    run = generate_run(tmp_path, clients=PAIR, speeds={PAIR[1]: 0.5}, gate={"msgs_per_s": 0.15}, series=False)
    conclusion = Summary(Findings(read_run(run))).conclusion()
    for text in views_of(run, capsys):
        assert text.index("Gate failed: ") == text.index(conclusion) < text.index("must be at least 0.85x")


def test_a_gate_that_tests_nothing_does_not_cost_the_report(tmp_path):
    run = generate_run(tmp_path, scenarios=1, clients=1, gate={"msgs_per_s": 0.15}, series=False)
    page = read_page(run)
    assert page.one(id="conclusion").text.startswith("Gate undecided.")
    assert page.one(id="gate-advice").text.startswith("gate.msgs_per_s applies nowhere")


def test_every_view_tells_of_an_outage_and_its_rerun(tmp_path, capsys):
    run = generate_run(
        tmp_path, scenarios=["s"], clients=PAIR, edit=lambda trial: trial.model_copy(update={"attempt": 2})
    )
    lost = failed(read_run(run).trials[0], "host", "the broker died").model_copy(update={"attempt": 1})
    run.trials.write_text(f"{lost.model_dump_json()}\n{run.trials.read_text()}")
    for text in views_of(run, capsys):
        assert "Round 1 of s ran again: the broker died." in text


@pytest.mark.parametrize(("rates", "is_noted"), [((100, 100, 800), True), ((200, 200, 200), False)])
def test_a_ratio_that_the_medians_do_not_give_is_explained(tmp_path, capsys, rates, is_noted):
    def skewed(trial):
        rate = 100 if trial.client == "java" else rates[trial.round - 1]
        return trial.model_copy(update={"figures": {"msgs_per_s": rate}})

    run = generate_run(tmp_path, scenarios=["s"], clients=PAIR, rounds=3, edit=skewed)
    for text in (read_page(run).one(id="scenario-1").text, *views_of(run, capsys)[1:]):
        assert ("Dividing the medians gives another ratio" in text) == is_noted


def test_a_claim_on_what_was_left_out_says_so():
    claims = [Claim(id="A", of=Subject(client="a", scenario="other"), above=1)]
    (claim,) = summary_of({"a": around(100)}, claims=claims).claims
    assert claim.row.reason == "Not tested: this run left out a in other."


def test_a_goal_is_given_for_each_process():
    parts = {"producer_cores": 0.06, "consumer_cores": 0.04}
    cells = {"old": paced(10, 36), "new": [{"figures": each["figures"] | parts} for each in paced(10, 10)]}
    summary = summary_of(cells, **steady(cells, **CHEAPEST))
    assert "new uses 0.0600 cores in the producer and 0.0400 cores in the consumer." in summary.conclusion()
    goal, limit = summary.scoreboard.leading().groups[0].rows
    assert (goal.figure, limit.figure) == ("CPU, producer plus consumer", "p99 latency")
    assert goal.scores["new"].details == ("producer 0.0600 cores, consumer 0.0400 cores", "holds the limit")


def test_the_terminal_gives_each_answer_once_and_says_whose_settings_ran(capsys):
    unmatched = Unmatched(role="produce", setting="buffer.memory", values={"a": "33554432", "b": "its own"})
    scenario = scenario_of("s", "ab", match=True).model_copy(update={"unmatched": (unmatched,)})
    print_summary(analysis_of({"a": around(100), "b": around(50)}, scenarios=[scenario]).run)
    text = " ".join(capsys.readouterr().out.split())
    assert text.count("b produces 50.0 msg/s") == text.count("buffer.memory") == 1
    assert "clients have Java's settings; buffer.memory could not be matched." in text
