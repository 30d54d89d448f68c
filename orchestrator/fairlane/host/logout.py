"""Keeping a detached run alive where systemd ends a session's processes at logout."""

import os
import pwd
import shlex
import subprocess
from pathlib import Path

from fairlane.common.errors import HostError
from fairlane.host.kernel import ROOT, read_text

_CONFIG_FOLDERS = ("etc/systemd", "run/systemd", "usr/local/lib/systemd", "usr/lib/systemd")
_SCOPE = ("systemd-run", "--user", "--scope", "--quiet", "--collect")
_LOGIND = ("org.freedesktop.login1", "/org/freedesktop/login1", "org.freedesktop.login1.Manager")
_FIRST_USER = 1000  # logind leaves the files of system users alone
_TRUE = ("1", "yes", "y", "true", "t", "on")


def survive_logout(command: list[str], root: Path = ROOT) -> tuple[list[str], str | None]:
    """The command to start in its place, which keeps its pid, and a note for the user."""
    danger = logout_danger(root)
    if danger is None:
        return command, None
    user = _user()
    if not _lingers(user, root) and _output("loginctl", "--no-ask-password", "enable-linger", user) is None:
        raise HostError(
            f"{danger}, and fairlane may not turn on lingering to prevent that. "
            f"Run `{linger_command()}`, then try again."
        )
    note = f"{danger}. Lingering is on for {user} to prevent that; `loginctl disable-linger` turns it off."
    if not _kills_session(user, root):
        return command, note
    if _output(*_SCOPE, "true") is None:
        raise HostError(
            f"{danger}, and `systemd-run --user --scope` does not work here. Log in again and retry, "
            f"or add {user} to KillExcludeUsers in /etc/systemd/logind.conf and restart systemd-logind."
        )
    return [*_SCOPE, "--", *command], note


def logout_danger(root: Path = ROOT) -> str | None:
    """What a logout would do to a run, if anything. Changes nothing."""
    user, cgroup = _user(), _cgroup(root)
    if not (root / "run/systemd/system").is_dir():
        return None
    if "/user.slice/" not in cgroup:  # started by cron, cloud-init or an agent, so no session keeps its user
        removes = _settings(root).get("RemoveIPC") or ["yes"]
        if removes[-1].lower() in _TRUE and os.getuid() >= _FIRST_USER and not _lingers(user, root):
            return "systemd removes the broker's files from /dev/shm when you log out (RemoveIPC)"
        return None
    if _kills_session(user, root):
        return "systemd ends this session's processes at logout (KillUserProcesses)"
    if _lingers(user, root):
        return None
    if "/user@" in cgroup:
        return "systemd ends this terminal's processes at your last logout"
    return None


def linger_command() -> str:
    return f"sudo loginctl enable-linger {shlex.quote(_user())}"


def _kills_session(user: str, root: Path) -> bool:
    """logind's own order: the excluded users, then the listed ones, then the switch."""
    if "/session-" not in _cgroup(root):
        return False
    settings = _settings(root)
    if user in settings.get("KillExcludeUsers", ["root"]):
        return False
    if only := settings.get("KillOnlyUsers"):
        return user in only
    if switch := settings.get("KillUserProcesses"):
        return switch[-1].lower() in _TRUE
    # Distributions compile in different defaults, so ask the running logind.
    return _output("busctl", "get-property", *_LOGIND, "KillUserProcesses") == "b true"


def _settings(root: Path) -> dict[str, list[str]]:
    """Each key's words, in order. Assignments add up, and an empty one starts again."""
    settings: dict[str, list[str]] = {}
    for path in _config_files(root):
        for line in (read_text(path) or "").splitlines():
            key, equals, value = (part.strip() for part in line.partition("="))
            if equals and key.isalpha():
                settings[key] = [*settings.get(key, []), *value.split()] if value else []
    return settings


def _config_files(root: Path) -> list[Path]:
    """The first main file, then drop-ins by name; an earlier folder's hides a later one's."""
    folders = [root / folder for folder in _CONFIG_FOLDERS]
    main = [path for folder in folders if (path := folder / "logind.conf").exists()]
    drop_ins = {path.name: path for folder in folders[::-1] for path in folder.glob("logind.conf.d/*.conf")}
    return main[:1] + [drop_ins[name] for name in sorted(drop_ins)]


def _cgroup(root: Path) -> str:
    return read_text(root / "proc/self/cgroup") or ""


def _lingers(user: str, root: Path) -> bool:
    return (root / "var/lib/systemd/linger" / user).exists()


def _user() -> str:
    try:
        return pwd.getpwuid(os.getuid()).pw_name
    except KeyError:
        return str(os.getuid())


def _output(*command: str) -> str | None:
    """None if the command is missing, fails or hangs."""
    try:
        done = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=15, check=True
        )
    except (OSError, subprocess.SubprocessError):
        return None
    return done.stdout.strip()
