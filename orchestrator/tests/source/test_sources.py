"""A client's `source`, from the study to its copy in the cache."""

import base64
import functools
import http.server
import json
import shutil
import threading

import pytest

from checkouts import commit, git
from fairlane.common.errors import HostError, InputError
from fairlane.model.source import Source
from fairlane.runtimes.build_errors import DoesNotBuildError, build_error
from fairlane.runtimes.snapshots import all_files, snapshot_folder, take_snapshot
from fairlane.study import HostSize, load_study
from fairlane.study.race import race_study
from fairlane.study.syntax.overrides import as_stored
from fairlane.study.writing import study_text
from studies import PRODUCE, write_study

PASSWORD = "s3cr3t/pw"


@pytest.fixture(autouse=True)
def _own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("FAIRLANE_CACHE", str(tmp_path / "cache"))


@pytest.fixture
def checkout(tmp_path):
    (folder := tmp_path / "my checkout").mkdir()
    (folder / "code.py").write_text("first")
    (folder / ".gitignore").write_text("*.o\n")
    commit(folder, "Begin")
    return folder


def sources_of(tmp_path, clients):
    return [client.source for client in load_study(str(write_study(tmp_path, clients, [PRODUCE]))).clients]


def taken(folder, **more):
    return take_snapshot(Source(location=str(folder), **more), print)


def test_each_way_to_name_a_source(tmp_path, checkout):
    (tmp_path / "mine.jar").touch()
    clients = {
        "kafka-python@./my checkout": {},
        "jar": {"library": "java", "source": "mine.jar"},
        "commit": {"library": "sarama", "source": {"git": "my checkout", "ref": "main"}},
        "same": {"extends": "commit"},
        "release": {"extends": "commit", "version": "1.62.0"},
    }
    folder, in_git = Source(location=str(checkout)), Source(location=str(checkout), ref="main")
    jar = Source(location=str(tmp_path / "mine.jar"), is_package=True)
    assert sources_of(tmp_path, clients) == [folder, jar, in_git, in_git, None]
    study = load_study(str(tmp_path / "study.yaml"))
    (again := checkout / "written.yaml").write_text(study_text(study))
    assert load_study(str(again)).clients == study.clients


@pytest.mark.parametrize(
    ("library", "source", "fix"),
    [
        ("java", "my checkout", "java is built from a .jar file"),
        ("kafkajs", "my checkout/code.py", "a folder or a .tgz file"),
        ("sarama", "missing", "there is no file or folder"),
        ("sarama", f"https://me:{PASSWORD}@example.com/x", "like {git: URL"),
        ("sarama", {"git": "my checkout", "branch": "main"}, "unknown key"),
        ("kafka-perf-test", "my checkout", "only from its releases"),
    ],
)
def test_a_source_that_cannot_be_used_is_refused_with_the_fix(tmp_path, checkout, library, source, fix):
    with pytest.raises(InputError, match=r"study\.yaml:\d+: clients\.mine\.source") as raised:
        sources_of(tmp_path, {"mine": {"library": library, "source": source}})
    assert fix in str(raised.value)
    assert PASSWORD not in str(raised.value)


def test_the_study_of_a_race_runs_from_any_folder(tmp_path, checkout, monkeypatch):
    monkeypatch.chdir(checkout)
    text = race_study(["kafka-python", "kafka-python@."], {"kind": "produce"}, [], HostSize(1, 1, 2**34))
    (tmp_path / "race.yaml").write_text(text)
    assert load_study(str(tmp_path / "race.yaml")).client("kafka-python@.").source.location == str(checkout)


def test_edits_and_new_files_count_and_what_tools_leave_does_not(checkout):
    clean = taken(checkout)
    assert (clean.commit, clean.is_edited) == (git(checkout, "rev-parse", "HEAD"), False)
    assert taken(checkout, ref="main").sha256 == clean.sha256
    (checkout / "built.o").touch()
    (checkout / "results").mkdir()
    (checkout / "results/trials.jsonl").touch()
    assert taken(checkout) == clean
    (checkout / "new.py").touch()
    added = taken(checkout)
    (checkout / "code.py").write_text("second")
    edited = taken(checkout)
    assert (added.is_edited, edited.is_edited) == (True, True)
    assert len({clean.sha256, added.sha256, edited.sha256}) == 3
    assert list(map(str, all_files(snapshot_folder(edited)))) == [".gitignore", "code.py", "new.py"]


def test_nothing_is_written_into_a_checkout(checkout):
    def times():
        return {path: path.stat().st_mtime_ns for path in (checkout, *checkout.rglob("*"))}

    (checkout / "code.py").touch()  # `git status` would refresh the index
    before = times()
    assert taken(checkout).sha256 == taken(checkout, ref="HEAD").sha256
    assert times() == before


def test_a_run_keeps_its_content_or_says_that_it_is_gone(checkout):
    began = taken(checkout)
    (checkout / "code.py").write_text("second")
    assert (snapshot_folder(take_snapshot(began, print)) / "code.py").read_text() == "first"
    shutil.rmtree(snapshot_folder(began))
    with pytest.raises(HostError, match="has changed since this run began"):
        take_snapshot(began, print)


class _AsksForLogin(http.server.SimpleHTTPRequestHandler):
    def do_GET(self):
        if self.headers["Authorization"] == f"Basic {base64.b64encode(f'me:{PASSWORD}'.encode()).decode()}":
            return super().do_GET()
        self.send_response(401)
        self.send_header("WWW-Authenticate", "Basic")
        return self.end_headers()


def test_the_password_of_a_url_is_used_and_stored_nowhere(tmp_path, checkout, capsys):
    git(checkout, "update-server-info")
    with http.server.ThreadingHTTPServer(
        ("127.0.0.1", 0), functools.partial(_AsksForLogin, directory=checkout)
    ) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://me:{PASSWORD}@127.0.0.1:{server.server_port}/.git"
        (source,) = sources_of(tmp_path, {"sarama": {"source": {"git": url}}})
        try:
            fetched = take_snapshot(source, print)
            with pytest.raises(HostError, match="git fetch failed"):
                take_snapshot(source.model_copy(update={"login": None}), print)
        finally:
            server.shutdown()
    assert fetched.sha256 == taken(checkout).sha256
    cached = [path.read_text("latin-1") for path in (tmp_path / "cache").rglob("*") if path.is_file()]
    overrides = f"clients.a.source.git={url}", f"clients.a={json.dumps({'source': {'git': url}})}"
    texts = [
        fetched.model_dump_json(),
        repr(fetched),
        capsys.readouterr().out,
        *map(as_stored, overrides),
        *cached,
    ]
    assert not [text for text in texts if "s3cr3t" in text]


@pytest.mark.parametrize(
    "first",
    [
        "rdkafka_msg.c:12:3: error: expected ';'",
        "pkg/kgo/sink.go:7:2: undefined: x",
        "error[E0425]: cannot find value `x`\n--> src/lib.rs:1:1",
        'File "kafka/codec.py", line 3\nSyntaxError: invalid syntax',
    ],
)
def test_a_failed_build_quotes_the_compilers_first_error(tmp_path, first):
    (log := tmp_path / "log").write_text(
        f"checking for zlib... failed\n{first}\nx.c:99:1: error: later\nmake: Error 1"
    )
    error = build_error("It failed.", log)
    assert isinstance(error, DoesNotBuildError)
    assert [line.strip() for line in str(error).splitlines()[1:-1]] == first.splitlines()
