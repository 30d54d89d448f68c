import math
import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from fairlane.analysis.numbers import number, ratio_text
from fairlane.analysis.verdicts.statistics import (
    Interval,
    geometric_mean,
    paired_ratio,
    rounds_to_clear,
    unpaired_ratio,
    verdict_of,
)
from fairlane.model.metrics import METRICS

RATE, TAIL = METRICS["msgs_per_s"], METRICS["e2e_p99_ms"]
SIMULATIONS = 4000
figures = st.floats(1e-3, 1e9)
pair_lists = st.lists(st.tuples(figures, figures), min_size=3, max_size=12)


def simulate(true_ratio, rounds, deviation=0.12):
    """Each round has a drift that both clients share, larger than the noise of their log-ratio."""
    chance = np.random.default_rng(7)
    shape = (SIMULATIONS, rounds)
    drift = chance.normal(12, 0.3, shape)
    ours, theirs = (np.exp(drift + chance.normal(0, deviation / math.sqrt(2), shape)) for _ in range(2))
    return [
        paired_ratio(list(zip(a, b, strict=True))) for a, b in zip(ours * true_ratio, theirs, strict=True)
    ]


def share(estimates, *verdicts):
    return np.mean([verdict_of(estimate.interval, RATE) in verdicts for estimate in estimates])


@pytest.mark.parametrize("rounds", [3, 6, 12])
@pytest.mark.parametrize("deviation", [0.02, 0.12, 0.3])
def test_equal_clients_rarely_get_a_winner(rounds, deviation):
    assert share(simulate(1.0, rounds, deviation), "better", "worse") <= 0.05


@pytest.mark.parametrize("rounds", [3, 6, 12])
def test_intervals_cover_the_true_ratio_95_times_in_100(rounds):
    covered = [estimate.interval.low <= 1.3 <= estimate.interval.high for estimate in simulate(1.3, rounds)]
    assert np.mean(covered) == pytest.approx(0.95, abs=0.012)


@pytest.mark.parametrize(("ratio", "verdict"), [(1.3, "better"), (0.7, "worse")])
def test_six_noisy_rounds_find_a_30_percent_gap(ratio, verdict):
    assert share(simulate(ratio, 6), verdict) >= 0.95


@pytest.mark.parametrize("seed", range(8))
def test_intervals_agree_with_scipy(seed):
    chance = np.random.default_rng(seed)
    a, b, c = chance.normal(10, 0.1, 3 + seed), chance.normal(9, 0.3, 3 + seed), chance.normal(9, 0.5, 5)
    for ours, theirs in [
        (paired_ratio(list(zip(np.exp(a), np.exp(b), strict=True))), stats.ttest_rel(a, b)),
        (unpaired_ratio(np.exp(a), np.exp(c)), stats.ttest_ind(a, c, equal_var=False)),
        (geometric_mean(np.exp(a)), stats.ttest_1samp(a, 0)),
    ]:
        assert ours.interval == pytest.approx(tuple(np.exp(theirs.confidence_interval())), rel=1e-9)


@given(pair_lists)
def test_swapping_the_sides_inverts_the_ratio(pairs):
    forth, back = paired_ratio(pairs), paired_ratio([(b, a) for a, b in pairs])
    assert forth.interval.low <= forth.value <= forth.interval.high
    assert (1 / back.interval.high, 1 / back.interval.low) == pytest.approx(forth.interval, rel=1e-9)


@given(pair_lists, st.data())
def test_drift_that_a_pair_shares_changes_nothing(pairs, data):
    drifts = [data.draw(st.floats(0.1, 10)) for _ in pairs]
    drifted = [(a * drift, b * drift) for (a, b), drift in zip(pairs, drifts, strict=True)]
    assert paired_ratio(drifted).interval == pytest.approx(paired_ratio(pairs).interval, rel=1e-6)


def test_no_variance_gives_a_point_and_wild_figures_do_not_overflow():
    assert paired_ratio([(2, 1)] * 3).interval == pytest.approx((2, 2))
    assert unpaired_ratio([2] * 3, [1] * 4).interval == pytest.approx((2, 2))
    assert math.isfinite(paired_ratio([(1e300, 1e-300), (1e-300, 1e300), (1, 1)]).interval.high)


@pytest.mark.parametrize(
    ("low", "high", "of_rate", "of_tail"),
    [
        (1.11, 1.2, "better", "worse"),
        (0.5, 0.89, "worse", "better"),
        (1.04, 1.09, "better", "same"),
        (0.97, 1.03, "same", "same"),
        (1.03, 1.2, "inconclusive", "inconclusive"),
        (0.5, 2.0, "inconclusive", "inconclusive"),
    ],
)
def test_a_verdict_knows_its_margin_and_direction(low, high, of_rate, of_tail):
    assert [verdict_of(Interval(low, high), metric) for metric in (RATE, TAIL)] == [of_rate, of_tail]


near_an_edge = st.builds(
    lambda edge, sign, power: edge + sign * 10.0**power,
    st.sampled_from([0.9, 0.97, 1.03, 1.1]),
    st.sampled_from([-1, 0, 1]),
    st.integers(-15, -1),
)


@given(near_an_edge, near_an_edge, st.sampled_from([RATE, TAIL]))
def test_the_printed_interval_gives_the_same_verdict(one, other, metric):
    low, high = sorted((one, other))
    printed = re.search(r"\((\S+) to (\S+)\)", ratio_text(math.sqrt(low * high), low, high, metric.name))
    assert verdict_of(Interval(*map(float, printed.groups())), metric) == verdict_of(
        Interval(low, high), metric
    )


def test_an_interval_gets_more_digits_only_when_it_needs_them():
    assert ratio_text(0.42, 0.3904, 0.4521, RATE.name) == "0.420x (0.390 to 0.452)"
    assert ratio_text(1.1, 1.0304, 1.17, RATE.name) == "1.1000x (1.0304 to 1.1700)"


def test_the_rounds_that_would_decide_are_the_fewest_that_do():
    logs = np.log(0.9) + np.array([-0.1, 0.1] * 3)
    estimate = geometric_mean(np.exp(logs))
    needed = rounds_to_clear(estimate.value, estimate.interval, 6, 0.85)
    lows = [
        stats.t.interval(0.95, n - 1, logs.mean(), logs.std(ddof=1) / n**0.5)[0] for n in (needed - 1, needed)
    ]
    assert lows[0] < math.log(0.85) < lows[1]
    assert rounds_to_clear(estimate.value, estimate.interval, 6, 0.9) is None


@pytest.mark.parametrize(
    ("value", "unit", "text"),
    [
        (371_234, "msg/s", "371k msg/s"),
        (999_600, "msg/s", "1.00M msg/s"),
        (5.1, "ms", "5.10 ms"),
        (1236.0, "ms", "1,240 ms"),
        (0.001234, "", "0.00123"),
        (0, "cores", "0 cores"),
        (-1500, "", "-1.50k"),
        (np.int64(1200), "/s", "1.20k/s"),
        (1e300, "s", "1.00e+300 s"),
        *((null, "ms", "n/a") for null in (None, math.nan, math.inf, pd.NA)),
    ],
)
def test_numbers_have_three_digits_and_a_unit(value, unit, text):
    assert number(value, unit) == text
