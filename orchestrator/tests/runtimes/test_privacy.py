"""What another local user, or whoever is sent a log, must not get to see."""

import signal
import stat

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fairlane.common.redaction import Redactor, redact
from fairlane.runtimes.base import Storage
from fairlane.runtimes.builds import Recipe, ensure_build
from fairlane.runtimes.cache import scratch_dir
from fairlane.trials.pool import Pool
from runtime_programs import PYTHON, eventually, python, read_output, shell, start_orchestrator, text_of

SECRETS = ("hunter2", "hunter2-and-more", 'pä"ss\\word')
PIECES = st.sampled_from([*SECRETS, 'pä\\"ss\\\\word', "hunter", "\n", "x" * 90, " "])


def mode_of(path):
    return stat.S_IMODE(path.stat().st_mode)


def test_a_secret_is_blanked_whole_with_any_escapes():
    assert redact('a hunter2-and-more b pä\\"ss\\\\word hunter', SECRETS) == "a [hidden] b [hidden] hunter"
    assert redact("abc", ["abc", ""]) == "abc"


@given(st.lists(PIECES, max_size=30), st.integers(1, 120))
def test_a_stream_is_blanked_alike_wherever_it_is_cut(pieces, step):
    text, redactor = "".join(pieces), Redactor(SECRETS)
    data = text.encode()
    written = b"".join(redactor.feed(data[at : at + step]) for at in range(0, len(data), step))
    assert written.count(b"\n") == data.count(b"\n")
    whole = (written + redactor.finish()).decode()
    assert whole == redact(text, SECRETS)
    assert not any(secret in whole for secret in SECRETS)


def test_a_log_keeps_its_last_words_and_no_secret_that_came_in_halves(runtime, log):
    script = "printf 'login hun' >&2; echo half; read _; printf 'ter2 refused' >&2; exit 1"
    worker = runtime.start_worker(shell(script, log, secrets=SECRETS))
    read_output(worker, until=b"half")
    worker.write(b"\n")
    assert eventually(worker.ending) == "exited with code 1"
    assert (log.read_text(), mode_of(log), mode_of(log.parent)) == ("login [hidden] refused", 0o600, 0o700)
    worker.kill()


def test_a_killed_orchestrator_leaves_no_secret_in_a_log(runtime, run_id, log):
    orchestrator = start_orchestrator(f"""
runtime = open_runtime({runtime.name!r}, {run_id!r}, print)
script = "while :; do echo login hunter2 refused >&2; sleep 0.01; done"
worker = runtime.start_worker(programs.shell(script, pathlib.Path({str(log)!r}), secrets=("hunter2",)))
programs.read_output(worker)
""")
    eventually(lambda: "refused" in text_of(log))
    orchestrator.send_signal(signal.SIGKILL)
    orchestrator.wait()
    assert set(log.read_text().splitlines()) == {"login [hidden] refused"}


def test_a_chatty_worker_does_not_wait_for_a_busy_orchestrator(process, log):
    code = "import sys; sys.stderr.write(('e' * 993 + 'hunter2') * 3000)"
    worker = process.start_worker(python(code, log, secrets=SECRETS))
    assert eventually(worker.ending) == "exited with code 0"
    worker.kill()
    assert log.read_text() == ("e" * 993 + "[hidden]") * 3000


@pytest.mark.parametrize("medium", ["tmpfs", "disk"])
def test_what_a_service_stores_is_private(runtime, log, medium, cache):
    script = (
        'cd "$FAIRLANE_STORAGE" && mkdir data && echo x >data/log && stat -c %a data data/log . && sleep 600'
    )
    service = runtime.start_service(shell(script, log), Storage(medium, 2**20))
    eventually(lambda: len(text_of(log).split()) == 3)
    service.kill()
    # A container's own tmpfs has no path on the host.
    root = "1777" if (runtime.name, medium) == ("docker", "tmpfs") else "700"
    assert log.read_text().split() == ["700", "600", root]


def test_scratch_the_pool_and_a_copy_of_the_users_source_are_private(runtime, run_id, tmp_path, log):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/harness.txt").write_text("code ")
    build = ensure_build(runtime, Recipe("mine", "1", PYTHON, tmp_path / "mine", ()), print)
    pool = Pool([None], [b"sample"]).save(scratch_dir(run_id))
    worker = runtime.start_worker(shell(f"cat '{build.source}/harness.txt' '{pool}'", log))
    output = read_output(worker)
    worker.kill()
    assert (output[:5], output[-6:]) == (b"code ", b"sample")
    assert [mode_of(path) for path in (build.path, pool.parent, pool)] == [0o700, 0o700, 0o600]
