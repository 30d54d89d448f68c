import json

import pytest

from bisections import History
from browser import check_report
from checkouts import commit
from fairlane.analysis import Analysis
from fairlane.analysis.bisecting.levels import Levels
from fairlane.common.errors import InputError
from fairlane.model.manifest import Invocation
from fairlane.report import write_report
from fairlane.report.bisection import BisectionView
from fairlane.results.folder import RunFolder
from fairlane.results.reading import read_run
from fairlane.results.starting import start_folder
from fairlane.runner.bisecting import revisions
from fairlane.runner.control.status import read_status
from fairlane.runner.planning.create import propose
from fairlane.runtimes.build_errors import DoesNotBuildError
from fake_backend import FakeBackend, Killed
from studies import CONSUME, PRODUCE, write_study


@pytest.mark.parametrize("length", [2, 3, 16, 200])
def test_the_search_names_a_step_of_a_tenth_wherever_it_is(length):
    steps = [1 + seed * 7 % (length - 1) for seed in range(20)]
    found = [
        History([1] * step + [0.9] * (length - step), seed).first_bad() for seed, step in enumerate(steps)
    ]
    assert all(named in (step, None) for named, step in zip(found, steps, strict=True))
    assert found.count(None) <= 2


@pytest.mark.parametrize("length", [2, 16])
def test_with_no_step_it_seldom_names_one(length):
    assert sum(History([1] * length, seed).first_bad() is not None for seed in range(100)) <= 5


def test_of_two_steps_it_names_one_and_sees_both():
    history = History([1] * 5 + [0.8] * 6 + [0.64] * 5, seed=1)
    assert history.first_bad() in (5, 11)
    first, second = Levels(history.blocks, 15).steps()
    assert first.before < 5 <= first.after <= second.before < 11 <= second.after


def test_a_change_that_was_undone_is_seen_though_the_ends_agree():
    history = History([1, 1, 0.7, 0.7, 1], seed=1)
    assert history.first_bad() is None
    assert [step[:2] for step in Levels(history.blocks, 4).steps()] == [(1, 2), (3, 4)]


class Commits(FakeBackend):
    def __init__(self, folder, slow_from, broken=None):
        (repository := folder / "repository").mkdir()
        self.ids = [commit(repository, f"Change <b>{number}</b>") for number in range(16)]
        self.names, self.broken = [each[:10] for each in self.ids], broken
        self.study = write_study(folder, {"sarama": {"source": {"git": "repository"}}}, [PRODUCE])
        super().__init__(
            lambda name, _: {"msgs_per_s": 9e4 if name in self.names[slow_from:] else 1e5}, noise=0.02
        )

    def build(self, study, *_):
        if self.broken and study.clients[0].name == self.names[self.broken]:
            raise DoesNotBuildError(
                "It failed.\n  /home/me/cache/x.go:1:1: undefined: y\nFull log: /home/me/log"
            )
        return super().build(study)


@pytest.fixture(autouse=True)
def _own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("FAIRLANE_CACHE", str(tmp_path / "cache"))


def begin(backend, study, out, good="main~15", bad="main", **more):
    asked = Invocation(command="bisect", study=str(study), good=good, bad=bad, **more)
    proposal = revisions.as_bisection(propose(asked, 1, "process"), print)
    start_folder(
        folder := RunFolder(out), proposal.manifest("test", builds=backend.build(proposal.study).records())
    )
    return folder


def view_of(run):
    return BisectionView(Analysis(run), run.manifest.bisection)


def test_it_names_the_commit_and_passes_over_one_that_does_not_build(tmp_path):
    commits = Commits(tmp_path, slow_from=11, broken=8)
    run = commits.resume(begin(commits, commits.study, tmp_path / "run"))
    found = view_of(run).as_json()
    assert (found["last_good"], found["first_bad"]) == (commits.ids[10], commits.ids[11])
    assert found["low"] < 0.9 < found["high"] < 1
    assert found["passed_over"] == {commits.ids[8]: "it does not build: x.go:1:1: undefined: y"}
    assert {trial.client for trial in run.trials} == set(commits.names[10:12])
    write_report(run, tmp_path / "summary.md")
    assert f"is at commit {commits.names[11]}" in (tmp_path / "summary.md").read_text()


@pytest.mark.browser
def test_its_report_has_a_chart_of_the_search(tmp_path):
    commits = Commits(tmp_path, slow_from=11)
    write_report(commits.resume(begin(commits, commits.study, tmp_path / "run")), tmp_path / "report.html")
    assert check_report(tmp_path / "report.html")[0] == "history"
    assert "<b>11</b>" not in (tmp_path / "report.html").read_text()


def test_beside_a_commit_that_does_not_build_it_names_both(tmp_path):
    commits = Commits(tmp_path, slow_from=8, broken=8)
    text = view_of(commits.resume(begin(commits, commits.study, tmp_path / "run"))).conclusion()
    assert f"{commits.names[9]} (Change <b>9</b>), or at {commits.names[8]}, which could not be" in text


def test_it_says_when_it_cannot_tell(tmp_path):
    commits = Commits(tmp_path, slow_from=16)
    found = view_of(commits.resume(begin(commits, commits.study, tmp_path / "run"))).as_json()
    assert (found["first_bad"], found["last_good"], found["steps"]) == (None, None, [])
    assert found["text"].startswith("It cannot tell")


def test_a_budget_that_ends_the_search_leaves_a_range(tmp_path):
    commits = Commits(tmp_path, slow_from=6)
    commits.trial_s = lambda _: 30
    found = view_of(commits.resume(begin(commits, commits.study, tmp_path / "run", budget="10m"))).as_json()
    assert found["first_bad"] is None
    assert commits.ids[6] in [*found["between"], found["compared"][1]]


def test_a_resume_repeats_no_finished_block(tmp_path):
    commits = Commits(tmp_path, slow_from=11, broken=8)
    commits.planted[25] = Killed()
    folder = begin(commits, commits.study, tmp_path / "run")
    with pytest.raises(Killed):
        commits.resume(folder)
    assert read_status(folder).search_trials > 20
    assert view_of(read_run(folder)).conclusion() == "The search has not finished."
    assert view_of(commits.resume(folder)).first_bad.commit == commits.ids[11]
    lines = map(json.loads, (folder.path / "bisect/trials.jsonl").read_text().splitlines())
    searched = [(each["round"], each["client"]) for each in lines]
    assert len(searched) - len(set(searched)) <= 2  # of the block that was cut


def test_releases_keep_their_own_defaults_and_those_that_changed_are_listed(tmp_path, monkeypatch):
    monkeypatch.setattr(
        revisions, "list_releases", lambda *_: {"2.0.2", "2.2.0", "2.3.0rc1", "2.3.0", "3.0.0", "3.0.13"}
    )
    backend = FakeBackend(lambda name, _: {"msgs_per_s": 5e4 if name >= "3" else 1e5}, noise=0.02)
    study = write_study(tmp_path, ["kafka-python"], [PRODUCE | {"match": False}])
    view = view_of(backend.resume(begin(backend, study, tmp_path / "run", "2.2.0", "3.0.13")))
    assert [each.name for each in view.bisection.revisions] == ["2.2.0", "2.3.0", "3.0.0", "3.0.13"]
    assert view.first_bad.name == "3.0.0"
    assert "acks" in [each["setting"] for each in view.as_json()["changed_defaults"]]


def test_mistakes_are_refused_with_the_fix(tmp_path):
    commits = Commits(tmp_path, slow_from=1)
    for ends, fix in [(("main", "main~2"), "must be an ancestor"), (("--help", "main"), "has no commit")]:
        with pytest.raises(InputError, match=fix):
            begin(commits, commits.study, tmp_path / "run", *ends)
    for clients, scenarios, fix in [
        (["java", "sarama"], [PRODUCE], "--clients"),
        (["java"], [PRODUCE, CONSUME], "--only"),
    ]:
        with pytest.raises(InputError, match=fix):
            begin(commits, write_study(tmp_path, clients, scenarios), tmp_path / "run")
