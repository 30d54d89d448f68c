import resource
import signal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fairlane.model.cpus import format_cpus, parse_cpus
from fairlane.model.errors import HostError, InputError
from fairlane.results.folder import RunFolder
from fairlane.results.journal import Event
from fairlane.results.lock import hold_run, running_pid
from fairlane.results.reading import read_lines
from fairlane.results.writing import append_line, mend_last_line

EVENTS = [Event(event="block", at="now", name=f"ทดสอบ {index}") for index in range(3)]


@given(st.data())
def test_a_file_cut_anywhere_keeps_its_whole_lines_and_takes_more(tmp_path_factory, data):
    path = tmp_path_factory.mktemp("cut") / "journal.jsonl"
    whole = b"".join(event.model_dump_json().encode() + b"\n" for event in EVENTS)
    cut = data.draw(st.integers(0, len(whole)))
    path.write_bytes(whole[:cut])
    mend_last_line(path, Event)
    append_line(path, EVENTS[0])
    assert read_lines(path, Event) == ([*EVENTS[: whole[: cut + 1].count(b"\n")], EVENTS[0]], [])


def test_a_line_that_does_not_fit_leaves_the_file_as_it_was(tmp_path):
    path = tmp_path / "journal.jsonl"
    append_line(path, EVENTS[0])
    before, limits = path.read_bytes(), resource.getrlimit(resource.RLIMIT_FSIZE)
    handler = signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (len(before) + 10, limits[1]))
    try:
        with pytest.raises(HostError, match="fairlane resume"):
            append_line(path, EVENTS[1])
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)
    assert path.read_bytes() == before


def test_a_run_has_one_orchestrator(tmp_path):
    folder = RunFolder(tmp_path)
    with hold_run(folder):
        with (
            pytest.raises(InputError, match=f"running already, as process {running_pid(folder)}"),
            hold_run(folder),
        ):
            pass
        assert running_pid(folder)
    assert running_pid(folder) is None


@given(st.frozensets(st.integers(0, 300), min_size=1))
def test_cpu_sets_read_back_as_written(cpus):
    assert parse_cpus(format_cpus(cpus)) == cpus
