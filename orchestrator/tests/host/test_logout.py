import os
import pwd
from types import SimpleNamespace

import pytest

from fairlane.common.errors import HostError
from fairlane.host.logout import logout_danger, survive_logout
from kernel_files import write_files

MAIN = "etc/systemd/logind.conf"
KILLS = {MAIN: "[Login]\nKillUserProcesses = yes"}
SESSION = {"proc/self/cgroup": "0::/user.slice/user-1000.slice/session-3.scope", "run/systemd/system/x": ""}
CRON = {"proc/self/cgroup": "0::/system.slice/cron.service"}
TERMINAL = {"proc/self/cgroup": "0::/user.slice/user-1000.slice/user@1000.service/app.slice/term.scope"}


@pytest.fixture
def host(tmp_path, monkeypatch):
    """Ann's session, on a host whose only programs are those given."""
    monkeypatch.setattr(pwd, "getpwuid", lambda _: SimpleNamespace(pw_name="ann"))
    monkeypatch.setattr(os, "getuid", lambda: 1000)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))

    def make(files, programs=()):
        for name, script in dict(programs).items():
            write_files(tmp_path, {f"bin/{name}": f"#!/bin/sh\n{script}"})
            (tmp_path / "bin" / name).chmod(0o755)
        return write_files(tmp_path, SESSION | files)

    return make


@pytest.mark.parametrize(
    ("files", "killed"),
    [
        ({MAIN: "#KillUserProcesses=yes"}, False),
        (KILLS, True),
        (CRON, True),
        (CRON | {MAIN: "KillUserProcesses=yes\nRemoveIPC=no"}, False),
        (CRON | {"var/lib/systemd/linger/ann": ""}, False),
        (KILLS | {"usr/lib/systemd/logind.conf.d/a.conf": "KillUserProcesses=no"}, False),
        ({"usr/lib/systemd/logind.conf.d/a.conf": "KillUserProcesses=1", f"{MAIN}.d/a.conf": ""}, False),
        (
            {
                "run/systemd/logind.conf.d/b.conf": "KillUserProcesses=on",
                f"{MAIN}.d/a.conf": "KillUserProcesses=0",
            },
            True,
        ),
        ({MAIN: "KillUserProcesses=yes\nKillExcludeUsers=ann\nKillExcludeUsers=bob"}, False),
        ({MAIN: "KillUserProcesses=yes\nKillExcludeUsers=ann\nKillExcludeUsers="}, True),
        ({MAIN: "KillUserProcesses=no\nKillOnlyUsers=bob ann"}, True),
        ({MAIN: "KillUserProcesses=yes\nKillOnlyUsers=bob"}, False),
        (KILLS | {"var/lib/systemd/linger/ann": ""}, True),
        (TERMINAL, True),
        (TERMINAL | {"var/lib/systemd/linger/ann": ""}, False),
    ],
)
def test_whether_a_logout_would_kill(host, files, killed):
    assert (logout_danger(host(files)) is not None) == killed


def test_a_compiled_in_default_is_asked_for(host):
    assert logout_danger(host({}, {"busctl": "echo b true"}))


def test_a_safe_host_is_left_alone(host):
    assert survive_logout(["run"], host({})) == (["run"], None)


def test_the_run_gets_lingering_and_a_scope(host):
    root = host(KILLS, {"loginctl": 'echo "$@" > "$0.called"', "systemd-run": "exit 0"})
    command, note = survive_logout(["fairlane", "resume"], root)
    assert command == ["systemd-run", "--user", "--scope", "--quiet", "--collect", "--", "fairlane", "resume"]
    assert (root / "bin/loginctl.called").read_text().endswith("enable-linger ann\n")
    assert "disable-linger" in note


@pytest.mark.parametrize(
    ("programs", "fix"),
    [
        ({"loginctl": "exit 1"}, "sudo loginctl enable-linger ann"),
        ({"loginctl": "exit 0", "systemd-run": "exit 1"}, "add ann to KillExcludeUsers"),
    ],
)
def test_what_cannot_be_dealt_with_is_refused_with_the_fix(host, programs, fix):
    with pytest.raises(HostError, match=fix):
        survive_logout(["run"], host(KILLS, programs))
