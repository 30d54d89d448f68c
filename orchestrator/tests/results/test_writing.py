import errno
import os
import resource
import shutil
import signal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fairlane.common.errors import HostError, InputError
from fairlane.model.cpus import format_cpus, parse_cpus
from fairlane.results.folder import RunFolder
from fairlane.results.journal import Event
from fairlane.results.location import current_location
from fairlane.results.lock import hold_run, running_pid
from fairlane.results.reading import read_lines
from fairlane.results.writing import append_line, repair_last_line, write_whole, writing_to

EVENTS = [Event(event="block", at="now", name=f"ทดสอบ {index}") for index in range(3)]


@given(st.data())
def test_a_file_cut_anywhere_keeps_its_whole_lines_and_takes_more(tmp_path_factory, data):
    path = tmp_path_factory.mktemp("cut") / "journal.jsonl"
    whole = b"".join(event.model_dump_json().encode() + b"\n" for event in EVENTS)
    cut = data.draw(st.integers(0, len(whole)))
    path.write_bytes(whole[:cut])
    repair_last_line(path, Event)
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


@pytest.mark.parametrize("takes_its_place", [False, True])
def test_nothing_is_written_where_a_held_folder_was(tmp_path, takes_its_place):
    old, new = RunFolder(tmp_path / "old"), RunFolder(tmp_path / "new")
    old.path.mkdir()
    with hold_run(old):
        old.path.rename(new.path)
        if takes_its_place:
            shutil.copytree(new.path, old.path)
        for write, path in ((append_line, old.trials), (write_whole, old.series("1"))):
            with pytest.raises(HostError, match=f"old was moved to .*`fairlane resume {new.path}`"):
                write(path, EVENTS[0])
        assert current_location(old) == new
    assert [path.name for path in old.path.glob("*")] == ["run.lock"] * takes_its_place
    assert old.path.exists() == takes_its_place


def test_a_held_folder_that_was_deleted_is_not_made_again(tmp_path):
    folder = RunFolder(tmp_path / "run")
    folder.path.mkdir()
    with hold_run(folder):
        shutil.rmtree(folder.path)
        with pytest.raises(HostError, match="was deleted during the run"):
            write_whole(folder.series("1"), EVENTS[0])
        assert current_location(folder) is None
    assert not folder.path.exists()


@pytest.mark.parametrize("number", [errno.ENOSPC, errno.EDQUOT, errno.ENOENT, errno.EACCES, errno.EIO])
def test_only_a_full_disk_asks_for_space(tmp_path, number):
    with pytest.raises(HostError, match=os.strerror(number)) as raised, writing_to(tmp_path):
        raise OSError(number, os.strerror(number))
    assert ("Free some space" in str(raised.value)) == (number in (errno.ENOSPC, errno.EDQUOT))
