"""Seeded runs of 42 headline comparisons, from figures to verdicts. `-s` prints each share."""

import math

import numpy as np
import pytest
from scipy import stats

from fairlane.analysis.across_runs.two_runs import compare_runs
from fairlane.analysis.cells import Cell
from fairlane.analysis.explain import Explanation
from fairlane.analysis.explain.gaps import gaps_in
from fairlane.analysis.verdicts.comparisons import compare_study
from fairlane.analysis.verdicts.multiplicity import holm_bar
from fairlane.analysis.verdicts.statistics import paired_ratio
from fairlane.model.study import Client, Study
from fairlane.report.terminal.summary import print_summary
from generated import scenario_of
from handmade import analysis_of, answer, around
from noise_shapes import SHAPES

RATE = "msgs_per_s"
CLIENTS = list("abcdefgh")
STUDY = Study(
    name="simulated",
    clients=[Client(name=name, library="java", version="4.3.1") for name in CLIENTS],
    scenarios=[scenario_of(f"s{place}", CLIENTS) for place in range(6)],
)


def simulate(runs, rounds, shape="normal", deviation=0.12, gap=1.0):
    """Each run's rows. `deviation` is that of a round's log ratio, and only the first row has the gap."""
    chance = np.random.default_rng(rounds)
    size = len(STUDY.scenarios), len(CLIENTS), rounds
    for _ in range(runs):
        drift = chance.normal(12, 0.3, (size[0], 1, rounds))
        figures = np.exp(drift + SHAPES[shape](chance, size) * deviation / math.sqrt(2))
        figures[0, 1] *= gap
        cells = {
            (scenario.id, client): Cell(
                scenario.id,
                client,
                scenario.workload,
                figures={RATE: values},
                judged={RATE: dict(enumerate(values))},
            )
            for scenario, by_client in zip(STUDY.scenarios, figures.tolist(), strict=True)
            for client, values in zip(CLIENTS, by_client, strict=True)
        }
        yield compare_study(STUDY, cells)


def quick_and_thorough(quick, thorough):
    return [*quick, *(pytest.param(*each, marks=pytest.mark.lengthy) for each in thorough)]


@pytest.mark.parametrize(
    ("runs", "rounds", "shape"),
    quick_and_thorough(
        [(200, 3, "fast and slow spells"), (200, 6, "normal"), (200, 10, "unlike scenarios")],
        [(1000, rounds, shape) for rounds in (3, 6, 10) for shape in SHAPES],
    ),
)
def test_equal_clients_get_any_winner_in_at_most_5_runs_of_100(runs, rounds, shape):
    with_winner = with_stray_interval = 0
    for rows in simulate(runs, rounds, shape):
        assert len(rows) == 42
        with_winner += any(row.has_winner for row in rows)
        with_stray_interval += any(row.low > 1.03 or row.high < 0.97 for row in rows)
    print(
        f"{rounds} rounds, {shape}: {with_winner / runs:.1%}; by intervals {with_stray_interval / runs:.0%}"
    )
    assert with_winner / runs <= 0.05 < with_stray_interval / runs


@pytest.mark.parametrize(
    ("runs", "rounds", "deviation", "gap", "least"),
    quick_and_thorough(
        [(100, 6, 0.12, 1.3, 0.8), (100, 6, 0.12, 0.7, 0.95)],
        [
            *((500, 3, 0.12, 1.3, 0.05), (500, 3, 0.075, 1.3, 0.5), (500, 3, 0.05, 1.3, 0.85)),
            *((500, 6, 0.12, 1.3, 0.8), (500, 6, 0.075, 1.3, 0.99), (500, 6, 0.05, 1.3, 0.99)),
            *((500, 10, deviation, 1.3, 0.99) for deviation in (0.12, 0.075, 0.05)),
        ],
    ),
)
def test_one_true_gap_of_30_percent_among_them_is_found(runs, rounds, deviation, gap, least):
    verdicts = [rows[0].verdict for rows in simulate(runs, rounds, deviation=deviation, gap=gap)]
    found = verdicts.count("better" if gap > 1 else "worse") / runs
    print(f"{rounds} rounds, deviation {deviation}, {gap}x: {found:.1%}")
    assert found >= least


@pytest.mark.parametrize("shape", SHAPES)
def test_an_interval_holds_the_true_ratio_at_3_to_10_rounds(shape):
    chance, shares = np.random.default_rng(5), []
    for rounds in range(3, 11):
        pairs = np.exp(SHAPES[shape](chance, (2000, rounds, 2)) * 0.1) * [1.3, 1]
        intervals = [paired_ratio(each).interval for each in pairs.tolist()]
        shares.append(np.mean([low <= 1.3 <= high for low, high in intervals]))
    print(f"{shape}: {', '.join(f'{share:.1%}' for share in shares)}")
    assert min(shares) >= 0.93


@pytest.mark.parametrize("seed", range(20))
def test_the_bar_is_that_of_holms_steps(seed):
    p_values = sorted(stats.loguniform(1e-5, 0.1).rvs(8, random_state=seed))
    adjusted = np.maximum.accumulate([p_value * (10 - place) for place, p_value in enumerate(p_values)])
    bar = holm_bar(p_values[::-1], 10)
    assert [p_value <= bar for p_value in p_values] == list(adjusted <= 0.03)


NARROW_WIN = {"a": [100] * 6, "b": around(115, 0.08)}
NOT_RUN = {f"{client} later{place}": [] for client in "ab" for place in range(41)}


def test_the_family_is_the_plan_and_every_view_gives_the_same_verdict(capsys):
    alone, among = analysis_of(NARROW_WIN), analysis_of(NARROW_WIN | NOT_RUN)
    first, row = alone.comparison_rows[0], among.comparison_rows[0]
    assert (first.verdict, row.verdict) == ("better", "inconclusive")
    assert row.interval == first.interval
    assert first.detectable < row.ratio - 1 < row.detectable
    assert not list(gaps_in(among, among.scenarios["s"]))
    print_summary(among.run)
    explained = Explanation(among).of(among.scenarios["s"])[-1].text
    for text in (row.reason, answer(among, row), " ".join(capsys.readouterr().out.split()), explained):
        assert "among 42 headline comparisons" in text


def test_other_figures_must_clear_the_same_bar():
    cells = {
        key: [{"figures": {RATE: value, "mb_per_s": value / 1000}} for value in values]
        for key, values in (NARROW_WIN | NOT_RUN).items()
    }
    rows = analysis_of(cells).comparison_rows[:2]
    assert [(row.metric, row.verdict) for row in rows] == [
        (RATE, "inconclusive"),
        ("mb_per_s", "inconclusive"),
    ]


def test_two_runs_are_one_family():
    def verdict(others):
        old, new = (analysis_of({"a": values} | others) for values in NARROW_WIN.values())
        return compare_runs(old, new).comparisons[0].verdict

    assert [verdict({}), verdict(NOT_RUN | {"b": []})] == ["better", "inconclusive"]


def test_an_interval_that_excludes_1_but_not_the_margin_says_so():
    (row,) = analysis_of({"a": [100] * 6, "b": around(103)}).comparison_rows
    assert (row.low > 1, row.verdict) == (True, "inconclusive")
    assert "margin of 3%" in row.reason
