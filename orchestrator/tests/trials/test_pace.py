"""Whether a worker kept up, on made-up counts."""

from math import floor

from hypothesis import given
from hypothesis import strategies as st

from fairlane.common.clock import ns
from fairlane.trials.measure.pace import catch_up_s, due_in_window, kept_up

RATES = st.floats(0.5, 1e6)
LINGERS_S = st.floats(0.001, 4)
STARTS_S = st.floats(5, 9)


def keeps_up(count_at, rate, start_s, window_s, linger_s=0.0):
    """With a tick every 0.1 s, for as long after the window as a trial waits."""
    last_tick = round(10 * (start_s + window_s + catch_up_s(window_s) + linger_s)) + 1
    counted = [(ns(tick / 10), floor(count_at(tick / 10))) for tick in range(last_tick)]
    return kept_up(counted, (ns(start_s), ns(start_s + window_s)), rate)


@given(RATES, LINGERS_S, STARTS_S, st.floats(0.01, 10))
def test_batches_of_any_linger_keep_up(rate, linger_s, start_s, window_s):
    assert keeps_up(lambda at_s: at_s // linger_s * linger_s * rate, rate, start_s, window_s, linger_s)


@given(st.floats(100, 1e6), st.floats(0.1, 0.97), STARTS_S)
def test_a_worker_a_few_percent_short_does_not(rate, share, start_s):
    assert not keeps_up(lambda at_s: at_s * share * rate, rate, start_s, 10, linger_s=0.005)


@given(st.floats(100, 1e6), STARTS_S)
def test_a_long_linger_excuses_no_shortfall_in_a_short_window(rate, start_s):
    assert not keeps_up(lambda at_s: at_s * 0.97 * rate, rate, start_s, 2, linger_s=0.1)


def test_a_stall_at_the_edge_is_forgiven_only_if_the_backlog_clears():
    assert keeps_up(lambda at_s: 1000 * (7 if 7 < at_s < 9 else at_s), 1000, 5, 3)
    assert not keeps_up(lambda at_s: 1000 * min(at_s, 7), 1000, 5, 3)


@given(RATES, st.floats(0.001, 100), st.floats(0.01, 0.99))
def test_a_window_holds_the_same_count_wherever_it_starts(rate, duration_s, phase):
    count = due_in_window(rate, duration_s)
    start_s, end_s = phase / rate, phase / rate + count / rate
    assert floor(end_s * rate) - floor(start_s * rate) == count
    assert duration_s - 1e-6 <= count / rate < duration_s + 1 / rate + 1e-6
