"""What lays turns end to end, takes one out again, and chooses their length."""

from collections import Counter
from math import inf

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fairlane.common.clock import ns
from fairlane.protocol.messages import Done, Tallied, WindowRecords
from fairlane.trials.measure.measurement import Span, Tallies, Timeline
from fairlane.trials.measure.pace import longest_stall_s, shortest_turn_s


def test_a_timeline_leaves_out_the_pauses_and_what_was_counted_in_them():
    timeline = Timeline([Span(ns(1), ns(2), 100), Span(ns(5), ns(7), 600)])
    assert [timeline.seconds_at(ns(at_s)) for at_s in (0, 1.5, 3, 6, 8)] == [None, 0.5, None, 2, None]
    curve = timeline.curve([(ns(1), 0), (ns(2), 100), (ns(5), 900), (ns(6), 1000), (ns(7), 1500)])
    assert [curve.between(at_s, at_s + 1) for at_s in range(3)] == [100, 100, 500]


@given(st.lists(st.tuples(st.lists(st.integers(0, 5)), st.booleans())))
def test_discarded_windows_leave_no_trace(windows):
    tallies, reported, kept = Tallies(), Counter(), Counter()

    def so_far():
        return {
            "histograms": {"ack": list(reported.items())},
            "window": WindowRecords(count=reported.total()),
        }

    for latencies, is_discarded in windows:
        reported.update(latencies)
        tallies.note(Tallied(type="tallied", **so_far()))
        if is_discarded:
            tallies.discard_latest()
        else:
            kept.update(latencies)
    done = Done(type="done", at_ns=0, **so_far())
    assert (dict(tallies.histograms(done)["ack"]), tallies.count(done)) == (kept, kept.total())


@pytest.mark.parametrize(
    ("gains", "stall_s"), [([9, 7, 9, 8], 0), ([9, 0, 9, 0, 9], 0), ([90, 1, 0, 0, 90, 0, 0], 0.3), ([], 0)]
)
def test_a_stall_spans_two_ticks_or_more(gains, stall_s):
    counted = [(ns(tick / 10), sum(gains[:tick])) for tick in range(len(gains) + 1)]
    assert longest_stall_s(counted) == pytest.approx(stall_s)


@pytest.mark.parametrize(("rate", "cycle_s", "turn_s"), [(10_000, 0.5, 5), (20, 0.005, 5), (0, 0, inf)])
def test_a_turn_holds_many_records_and_many_cycles(rate, cycle_s, turn_s):
    assert shortest_turn_s(rate, 0, cycle_s) == turn_s
