"""scripts/remote.sh against a real sshd, with a Makefile that only records what it was given."""

import getpass
import os
import shutil
import socket
import subprocess
import time
from pathlib import Path

import pytest

import needs
from fairlane.model.paths import bundled
from kernel_files import write_files

AWKWARD = "it's $HOME; `x` *"
MAKEFILE = "run status:\n\t$(file >$@.called,$(STUDY)|$(ARGS)|$(RUN))"


@pytest.fixture(scope="module")
def ssh(tmp_path_factory):
    sshd = needs.program("sshd", "/usr/sbin/sshd")
    needs.program("rsync")
    folder = tmp_path_factory.mktemp("sshd")
    for key in ("host", "user"):
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / key], check=True)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    config = (
        f"ListenAddress 127.0.0.1:{port}\nHostKey {folder}/host\nAuthorizedKeysFile {folder}/user.pub\n"
        f"PidFile none\nStrictModes no\nAuthenticationMethods publickey\nSetEnv HOME={folder}"
    )
    write_files(
        folder, {"config": config, "known": f"[127.0.0.1]:{port} {(folder / 'host.pub').read_text()}"}
    )
    if os.getuid() == 0:
        Path("/run/sshd").mkdir(exist_ok=True)  # root's sshd does not start without it
    command = (
        f"ssh -F none -p {port} -i {folder}/user -o IdentitiesOnly=yes -o IdentityAgent=none "
        f"-o BatchMode=yes -o 'UserKnownHostsFile {folder}/known' -o KexAlgorithms=curve25519-sha256"
    )
    with subprocess.Popen([sshd, "-D", "-f", folder / "config", "-E", folder / "log"]) as server:
        try:
            while not listens(port):
                assert server.poll() is None, (folder / "log").read_text()
                time.sleep(0.05)
            yield command
        finally:
            server.terminate()


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Laptop:
    def __init__(self, root, ssh):
        files = {
            "Makefile": MAKEFILE,
            "orchestrator/fairlane/a.py": "",
            "harness-c/a.c": "",
            ".venv/mine": "",
        }
        self.here = write_files(root / "my checkout", files | {"results/local/manifest.json": "local"})
        self.there = root / f"far {AWKWARD}"
        (self.here / "scripts").mkdir()
        shutil.copy(bundled("scripts") / "remote.sh", self.here / "scripts")
        self.env = {"HOST": f"{getpass.getuser()}@127.0.0.1", "SSH": ssh, "REMOTE_DIR": str(self.there)}

    def remote(self, action, code=0, **env):
        env = {"PATH": os.environ["PATH"]} | self.env | env
        command = ["sh", "scripts/remote.sh", action]
        done = subprocess.run(command, cwd=self.here, env=env, capture_output=True, text=True)
        assert done.returncode == code, done.stderr
        return done.stderr if code else done.stdout.strip()

    def has_there(self, files):
        write_files(self.there, {"Makefile": MAKEFILE, "orchestrator/fairlane/a.py": ""} | files)


@pytest.fixture
def laptop(tmp_path, ssh):
    return Laptop(tmp_path, ssh)


def test_run_sends_the_source_and_keeps_text_as_text(laptop):
    laptop.remote("run", STUDY="quick", ARGS=f"--only {AWKWARD}")
    assert (laptop.there / "run.called").read_text() == f"quick|--only {AWKWARD}|\n"
    assert (laptop.there / "harness-c/a.c").exists()
    assert not (laptop.there / ".venv").exists()
    assert not (laptop.there / "results").exists()


def test_run_removes_stale_source_and_nothing_else(laptop):
    kept = {"results/old/manifest.json": "", "notes.txt": "", ".venv/theirs": ""}
    laptop.has_there(kept | {"harness-c/stale.c": ""})
    write_files(laptop.here, {"mine/study.yaml": ""})
    laptop.remote("run", STUDY="mine/study.yaml")
    assert (laptop.there / "run.called").read_text().startswith("./mine/study.yaml|")
    assert all((laptop.there / name).exists() for name in [*kept, "mine/study.yaml"])
    assert not (laptop.there / "harness-c/stale.c").exists()


def test_a_study_from_elsewhere_arrives_with_what_it_names(laptop, tmp_path):
    study = 'clients: {a: {library: ./mine}, b: {library: java}}\npayload:\n  file: "data/a b.jsonl"  # ours'
    files = {f"{AWKWARD}.yaml": study, "mine/library.yaml": "", "data/a b.jsonl": ""}
    folder = write_files(tmp_path / "elsewhere", files | {"private.txt": ""})
    laptop.remote("run", STUDY=str(folder / f"{AWKWARD}.yaml"))
    sent = laptop.there / "sent"
    assert {str(path.relative_to(sent)) for path in sent.rglob("*") if path.is_file()} == set(files)
    assert (laptop.there / "run.called").read_text().startswith(f"sent/{AWKWARD}.yaml|")


def test_code_is_not_replaced_under_a_running_run(laptop):
    laptop.has_there({".venv/bin/fairlane": """#!/bin/sh\necho '{"state": "running"}'"""})
    (laptop.there / ".venv/bin/fairlane").chmod(0o755)
    assert "A run is going on" in laptop.remote("run", 3, STUDY="quick")
    assert not (laptop.there / "harness-c").exists()


def test_a_folder_that_holds_something_else_is_left_alone(laptop):
    write_files(laptop.there, {"orchestrator/theirs": ""})
    assert "other than fairlane" in laptop.remote("run", 2, STUDY="quick")
    assert (laptop.there / "orchestrator/theirs").exists()


def test_status_names_the_run(laptop):
    laptop.has_there({})
    laptop.remote("status", RUN=AWKWARD)
    assert (laptop.there / "status.called").read_text() == f"||results/{AWKWARD}\n"


def test_fetch_takes_the_newest_run_and_then_what_it_gained(laptop):
    run = f"results/{AWKWARD}"
    laptop.has_there({f"{run}/manifest.json": "new", "results/z/manifest.json": "old"})
    os.utime(laptop.there / "results/z/manifest.json", (1, 1))
    assert laptop.remote("fetch") == str(laptop.here / run)
    laptop.has_there({f"{run}/series/1.json": "more"})
    assert laptop.remote("fetch") == str(laptop.here / run)
    assert (laptop.here / run / "series/1.json").read_text() == "more\n"
    assert {path.name for path in (laptop.here / "results").iterdir()} == {"local", AWKWARD}


def test_fetch_keeps_another_run_of_the_same_name(laptop):
    laptop.has_there({"results/local/manifest.json": "theirs"})
    assert laptop.remote("fetch", RUN="local") == str(laptop.here / "results/local-2")
    assert (laptop.here / "results/local/manifest.json").read_text() == "local\n"
    assert (laptop.here / "results/local-2/manifest.json").read_text() == "theirs\n"


@pytest.mark.parametrize(
    ("action", "env", "code", "message"),
    [
        ("status", {"HOST": ""}, 2, "Name the host"),
        ("status", {"HOST": "-V"}, 2, "HOST must be"),
        ("status", {"SSH": "false"}, 3, "Cannot log in"),
        ("run", {}, 2, "Name the study"),
        ("run", {"STUDY": "nowhere.yaml"}, 2, "no study file"),
        ("fetch", {}, 2, "There is no run in"),
        ("fetch", {"RUN": "nothing"}, 2, "There is no run results/nothing"),
    ],
)
def test_mistakes(laptop, action, env, code, message):
    laptop.has_there({})
    assert message in laptop.remote(action, code, **env)
