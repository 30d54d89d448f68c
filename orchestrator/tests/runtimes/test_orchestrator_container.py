import signal
import subprocess
import sys

import pytest

import container_engine
from fairlane.common.errors import InputError
from fairlane.runtimes.containers.engine import Engine
from fairlane.runtimes.orchestrator_container import run_in_container, shared_folders
from runtime_programs import eventually


@pytest.fixture(autouse=True)
def work(tmp_path, monkeypatch):
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")
    return tmp_path / "work"


def test_paths_outside_the_working_directory_are_shared_too(work, tmp_path):
    for name in ("studies", "disk", "linked", "work/inner"):
        (tmp_path / name).mkdir()
    (tmp_path / "studies/a.yaml").touch()
    (work / "results").symlink_to(tmp_path / "linked")
    argv = ["run", "../studies/a.yaml", f"--out={tmp_path}/disk/new/run", "inner", "--set", "x" * 5000]
    assert shared_folders(argv) == [tmp_path / name for name in ("disk", "linked", "studies", "work")]


@pytest.mark.parametrize(
    ("argv", "reason"),
    [(["run", "--detach"], "would end"), (["run", "--out", "/no/such"], "cannot be shared")],
)
def test_what_would_lose_a_run_is_refused(argv, reason):
    with pytest.raises(InputError, match=reason):
        run_in_container(argv, print)


@pytest.mark.containers
@pytest.mark.lengthy
def test_streams_and_exit_code_come_back_and_nothing_stays(capfd, cache):
    container_engine.require_engine()
    assert run_in_container(["--help"], lambda _: None) == 0
    assert "report" in capfd.readouterr().out
    assert run_in_container(["run", "missing.yaml"], lambda _: None) == 2
    output, errors = capfd.readouterr()
    assert (output, "missing.yaml" in errors) == ("", True)
    assert list(cache.glob("scratch/*")) == []


@pytest.mark.containers
@pytest.mark.lengthy
def test_ctrl_c_reaches_the_run_which_removes_its_own_containers(work, tmp_path):
    container_engine.require_engine()
    command = [sys.executable, "-m", "fairlane.runtimes.orchestrator_container", "run", "quick"]
    with (tmp_path / "errors").open("w") as errors:
        launcher = subprocess.Popen(command, stderr=errors, preexec_fn=heed_ctrl_c)

    def ours():
        found = Engine().client.api.containers(all=True, filters={"label": "fairlane.run"})
        return [each["Names"][0] for each in found if str(tmp_path) in str(each["Mounts"])]

    try:
        eventually(lambda: any("fairlane-build" in name for name in ours()), patience_s=600)
    finally:
        launcher.send_signal(signal.SIGINT)
    assert launcher.wait() == 130, (tmp_path / "errors").read_text()
    assert ours() == []


def heed_ctrl_c():
    """A shell starts background jobs with it ignored."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)
