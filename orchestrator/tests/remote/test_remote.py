"""scripts/remote.sh against a real sshd, with a Makefile that only records what it was given."""

import getpass
import os
import shlex
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest

import needs
from fairlane.common.files import bundled
from fairlane.remote.study_files import product_files
from kernel_files import write_files

AWKWARD = "it's $HOME; `x` *"
PRODUCT = {"Makefile", "orchestrator/fairlane/a.py", "harness-c/a.c"}
STUDY = """
clients: {a: {library: ./mine}, b: {library: java, properties: service.properties}}
broker: {external: {properties: ../conf/cluster.properties}}
scenarios:
- {name: s, kind: produce, rate: 10, payload: {file: "data/a b.jsonl"}}  # not {file: private.txt}
"""
CLUSTER = """bootstrap.servers=127.0.0.1:9
security.protocol=SSL
ssl.truststore.location=stores/trust.jks
ssl.keystore.location=file:stores/key.p12
ssl.keystore.password=${SET_ONLY_ON_THE_OTHER_HOST}
"""
LIBRARY = "{name: m, default_version: v1, toolchain: c, source: ../code, build: [], run: [a]}"
NAMED = {
    f"work/{AWKWARD}.yaml": STUDY,
    "work/data/a b.jsonl": "a record",
    "work/service.properties": "linger.ms=5\nssl.keystore.location=unused.p12",
    "work/mine/library.yaml": LIBRARY,
    "work/code/main.c": "",
    "conf/cluster.properties": CLUSTER,
    "conf/stores/trust.jks": "",
    "conf/stores/key.p12": "",
}
NOT_NAMED = (
    "work/private.txt",
    "work/unused.p12",
    "work/code/.env",
    "work/code/dev.jks",
    "conf/stores/other.p12",
)
STRAYS = (
    *(".env", "prod.properties", "notes.py", "harness-c/.env", "harness-c/login.sh", "harness-mine/build.sh"),
    *("orchestrator/fairlane/client.p12", "orchestrator/fairlane/secrets.yaml", "docker/key.pem"),
)
pytestmark = pytest.mark.tools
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
            ".venv/bin/python": f'#!/bin/sh\nexec {sys.executable} "$@"',
        }
        self.here = write_files(root / "my checkout", files | {"results/local/manifest.json": "local"})
        self.there = root / f"far {AWKWARD}"
        (self.here / ".venv/bin/python").chmod(0o755)
        (self.here / "scripts").mkdir()
        shutil.copy(bundled("scripts") / "remote.sh", self.here / "scripts")
        self.env = {"HOST": f"{getpass.getuser()}@127.0.0.1", "SSH": ssh, "REMOTE_DIR": str(self.there)}

    def remote(self, action, code=0, **env):
        env = {"PATH": os.environ["PATH"]} | self.env | env
        command = ["sh", "scripts/remote.sh", action]
        done = subprocess.run(command, cwd=self.here, env=env, capture_output=True, text=True)
        assert done.returncode == code, done.stderr
        return done.stderr if code else done.stdout.strip()

    def files_there(self):
        found = {str(path.relative_to(self.there)) for path in self.there.rglob("*") if path.is_file()}
        return found - {"run.called"}

    def has_there(self, files):
        write_files(self.there, {"Makefile": MAKEFILE, "orchestrator/fairlane/a.py": ""} | files)


@pytest.fixture
def laptop(tmp_path, ssh):
    return Laptop(tmp_path, ssh)


def test_run_sends_the_source_and_keeps_text_as_text(laptop):
    laptop.remote("run", STUDY="quick", ARGS=f"--only {shlex.quote(AWKWARD)}")
    assert (laptop.there / "run.called").read_text() == f"quick|--only {shlex.quote(AWKWARD)}|\n"
    assert (laptop.there / "harness-c/a.c").exists()
    assert not (laptop.there / ".venv").exists()
    assert not (laptop.there / "results").exists()


def test_run_removes_stale_source_and_nothing_else(laptop):
    kept = {"results/old/manifest.json": "", "notes.txt": "", ".venv/theirs": ""}
    laptop.has_there(kept | {"harness-c/stale.c": ""})
    write_files(laptop.here, {"mine/study.yaml": ""})
    laptop.remote("run", STUDY="mine/study.yaml")
    assert (laptop.there / "run.called").read_text().startswith("mine/study.yaml|")
    assert all((laptop.there / name).exists() for name in [*kept, "mine/study.yaml"])
    assert not (laptop.there / "harness-c/stale.c").exists()


@pytest.mark.parametrize("is_clone", [False, True])
def test_a_users_files_in_the_checkout_stay_here(laptop, tmp_path, is_clone):
    if is_clone:
        for command in (["init", "-q"], ["add", *PRODUCT]):
            subprocess.run([needs.program("git"), *command], cwd=laptop.here, check=True)
        write_files(laptop.here, {"orchestrator/fairlane/passwords.py": ""})
    write_files(laptop.here, dict.fromkeys(STRAYS, "secret"))
    (laptop.here / "harness-c/linked").symlink_to(write_files(tmp_path / "private", {"theirs.c": ""}))
    laptop.remote("run", STUDY="quick")
    assert laptop.files_there() == PRODUCT


@pytest.mark.parametrize(("folder", "place"), [("elsewhere", "sent"), ("my checkout/ours", "ours")])
def test_a_study_arrives_with_what_it_names_and_for_its_owner_alone(laptop, tmp_path, folder, place):
    write_files(tmp_path / folder, NAMED | dict.fromkeys(NOT_NAMED, "secret"))
    laptop.remote("run", STUDY=str(tmp_path / folder / "work" / f"{AWKWARD}.yaml"))
    assert laptop.files_there() == PRODUCT | {f"{place}/{name}" for name in NAMED}
    assert (laptop.there / "run.called").read_text().startswith(f"{place}/work/{AWKWARD}.yaml|")
    sent = [laptop.there, *(laptop.there / place).rglob("*")]
    assert {path.stat().st_mode & 0o777 for path in sent} == {0o600, 0o700}


def test_a_file_that_a_flag_names_is_sent_but_not_one_at_an_absolute_path(laptop, tmp_path):
    write_files(laptop.here, {"data/mine.jsonl": "a record", "data/other.jsonl": "a record"})
    write_files(tmp_path, {"a.conf": "linger.ms=5"})
    flags = f"--set=defaults.payload.file=data/mine.jsonl --set clients.java.properties={tmp_path}/a.conf"
    laptop.remote("run", STUDY="quick", ARGS=flags)
    assert laptop.files_there() == PRODUCT | {"data/mine.jsonl"}


def test_every_file_that_a_run_needs_counts_as_the_product():
    checkout = bundled("docker").parent
    if not (checkout / ".git").exists():
        pytest.skip("only a clone tells which files are fairlane's")
    listing = ["git", "ls-files", "--", "orchestrator/fairlane", "harness-*", "docker"]
    tracked = set(subprocess.check_output(listing, cwd=checkout, text=True).splitlines())
    left_out = tracked - set(map(str, product_files(checkout, print)))
    assert left_out == {
        "harness-c/.clang-format",
        "harness-node/eslint.config.js",
        "harness-rust/rustfmt.toml",
    }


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
    laptop.has_there({f"{run}/manifest.json": '{"run_id": "a1"}', "results/z/manifest.json": "old"})
    os.utime(laptop.there / "results/z/manifest.json", (1, 1))
    assert laptop.remote("fetch") == str(laptop.here / run)
    laptop.has_there({f"{run}/series/1.json": "more", f"{run}/manifest.json": '{"run_id": "a1", "x": 1}'})
    assert laptop.remote("fetch") == str(laptop.here / run)
    assert (laptop.here / run / "series/1.json").read_text() == "more\n"
    assert {path.name for path in (laptop.here / "results").iterdir()} == {"local", AWKWARD}


def test_a_private_run_stays_private_when_fetched(laptop):
    laptop.has_there({"results/run/manifest.json": "", "results/run/logs/1.log": ""})
    (laptop.there / "results/run").chmod(0o700)
    assert Path(laptop.remote("fetch")).stat().st_mode & 0o777 == 0o700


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
        ("run", {"STUDY": "quick", "ARGS": "--only it's"}, 2, "Check its quotes"),
        ("fetch", {}, 2, "There is no run in"),
        ("fetch", {"RUN": "nothing"}, 2, "There is no run results/nothing"),
    ],
)
def test_mistakes(laptop, action, env, code, message):
    laptop.has_there({})
    assert message in laptop.remote(action, code, **env)
