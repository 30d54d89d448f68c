"""Telling a worker that is behind from one that has stopped, on a fake clock."""

from itertools import count

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fairlane.results.folder import RunFolder
from fairlane.runner import progress
from fairlane.trials.workers.watches import BacklogWatch


def watched(first, left_at):
    watch = BacklogWatch(first, patience_s=5, limit_s=60)
    return next((ending, now_s) for now_s in count(1) if (ending := watch.ending(left_at(now_s), now_s)))


@pytest.mark.parametrize(
    ("left_at", "ending", "after_s"),
    [
        (lambda now_s: 1000 - 25 * now_s, "cleared", 40),
        (lambda now_s: 1000 - now_s, "behind", 3),
        (lambda now_s: max(7, 1000 - 500 * now_s), "stalled", 8),
    ],
)
def test_it_waits_only_for_a_backlog_that_can_clear_in_time(left_at, ending, after_s):
    assert watched(1000, left_at) == (ending, after_s)


@given(st.integers(1, 10**7), st.integers(1, 10**5))
def test_a_worker_that_moves_has_never_stalled_and_the_wait_has_an_end(first, rate):
    ending, after_s = watched(first, lambda now_s: first - rate * now_s)
    assert (ending, after_s <= 60) == ("cleared" if first <= 60 * rate else "behind", True)


def test_a_long_trial_tells_its_state_after_each_silence(tmp_path, monkeypatch):
    RunFolder(tmp_path).logs.mkdir()
    log = progress.Progress(RunFolder(tmp_path), None)
    log.show("round 1: s, java", 0, 1, 1)
    for silent_s in (29, 30):
        monkeypatch.setattr(progress, "seconds_since", lambda _, s=silent_s: s)
        log.meanwhile(f"measuring after {silent_s}")
    (line,) = RunFolder(tmp_path).run_log.read_text().splitlines()
    assert line.endswith("round 1: s, java: measuring after 30")
