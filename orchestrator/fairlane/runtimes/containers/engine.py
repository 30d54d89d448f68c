"""Finds the container engine, and knows what holds for all of its containers."""

import os
import re
import socket
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import docker
from docker.context import ContextAPI
from docker.context.config import get_current_context_name
from docker.errors import APIError, DockerException, NotFound

from fairlane.common.errors import HostError
from fairlane.common.files import cache_dir
from fairlane.runtimes.progress import quoted_line

RUN_LABEL = "fairlane.run"
DEFAULT_SOCKET = Path("/var/run/docker.sock")
# In a range that neither distributions nor systemd give to any account.
_UNPRIVILEGED_ID = 60900
_TIMEOUT_S = 120


class Engine:
    def __init__(self, socket_path: Path | None = None) -> None:
        self.socket_path = socket_path or find_socket()
        _check_socket(self.socket_path)
        self.url = f"unix://{self.socket_path}"
        with self.asking("say what it is"):
            self.client = docker.DockerClient(base_url=self.url, timeout=_TIMEOUT_S)
            version, info = self.client.version(), self.client.info()
        is_podman = any("Podman" in part["Name"] for part in version.get("Components") or ())
        self.title = f"{'Podman' if is_podman else 'Docker'} {version['Version']}"
        self._docker_release = (
            () if is_podman else tuple(map(int, re.findall(r"\d+", version["Version"])[:2]))
        )
        self.kernel: str = info["KernelVersion"]
        self.rootless = any("rootless" in option for option in info.get("SecurityOptions") or ())
        # The snap names its own base as the system, also where its data has been moved.
        self.is_snap = "Ubuntu Core" in info.get("OperatingSystem", "") or "/snap/" in info.get(
            "DockerRootDir", ""
        )

    @contextmanager
    def asking(self, to_do: str) -> Iterator[None]:
        try:
            yield
        except (DockerException, OSError) as error:
            cause = quoted_line(str(error.explanation if isinstance(error, APIError) else error))[:600]
            if "cpuset" in cause.lower() or "CPUs are not available" in cause:
                cause += f"\n{self.cpuset_advice()}"
            raise HostError(f"The container engine at {self.url} could not {to_do}: {cause}") from error

    def cpuset_advice(self) -> str:
        if not self.rootless:
            return "Give the engine these CPUs and the cpuset cgroup controller, or use --runtime process."
        return (
            "A rootless engine needs cgroup v2's cpuset controller: put "
            "`Delegate=cpu cpuset io memory pids` under [Service] "
            "in /etc/systemd/system/user@.service.d/delegate.conf and log in again. "
            "Or use a rootful engine, or --runtime process."
        )

    @property
    def hides_host_network(self) -> bool:
        """Rootless Docker before 29.5 gives containers its own network as the host's."""
        return self.rootless and () < self._docker_release < (29, 5)

    @property
    def security_options(self) -> list[str]:
        # A seccomp filter taxes every system call, and so some clients more than others.
        # SELinux labels would keep the container out of the cache.
        options = ["seccomp=unconfined", "label=disable"]
        # Under no-new-privileges, AppArmor lets the snap's engine start no program.
        return options if self.is_snap else ["no-new-privileges", *options]

    @property
    def user(self) -> str:
        """Who programs run as: never the host's root."""
        if self.rootless:
            return (
                "0:0"  # which is the engine's own user on the host, and the only one who can write the cache
            )
        return (
            f"{_UNPRIVILEGED_ID}:{_UNPRIVILEGED_ID}"
            if os.geteuid() == 0
            else f"{os.geteuid()}:{os.getegid()}"
        )

    def hand_over(self, folder: Path) -> None:
        """Gives `user` a folder that root made, and the way to it, whatever root's umask."""
        if os.geteuid() != 0 or self.rootless:
            return
        for parent in folder.parents:
            is_closed = parent.stat().st_uid != _UNPRIVILEGED_ID and not parent.stat().st_mode & stat.S_IXOTH
            if is_closed and parent.is_relative_to(cache_dir()):
                parent.chmod(parent.stat().st_mode | stat.S_IXOTH)
        paths = [Path(parent, name) for parent, folders, files in os.walk(folder) for name in folders + files]
        for path in (folder, *paths):
            # A virtual machine's shared folders may refuse it; they let every user in.
            with suppress(FileNotFoundError, PermissionError):
                os.chown(path, _UNPRIVILEGED_ID, _UNPRIVILEGED_ID, follow_symlinks=False)

    def signal(self, name: str, signal_name: str) -> None:
        with self.asking(f"signal container {name}"), suppress(APIError):  # it may have ended
            self.client.api.kill(name, signal_name)

    def remove(self, name: str) -> None:
        # Podman's forced removal would first wait 10 s for SIGTERM, which PID 1 ignores.
        self.signal(name, "SIGKILL")
        with self.asking(f"remove container {name}"), suppress(NotFound):
            try:
                self.client.api.remove_container(name, force=True, v=True)
            except APIError as error:
                if "already in progress" not in str(error.explanation):
                    raise

    def remove_labelled(self, run_id: str) -> list[str]:
        with self.asking("list its containers"):
            found = self.client.api.containers(all=True, filters={"label": f"{RUN_LABEL}={run_id}"})
        names = [container["Names"][0].lstrip("/") for container in found]
        for name in names:
            self.remove(name)
        return [f"container {name}" for name in names]


def find_socket() -> Path:
    """As the docker command does: DOCKER_HOST, then the active context. Then the usual sockets."""
    address = os.environ.get("DOCKER_HOST") or _address_of_context()
    if not address:
        user_folder = Path(os.environ.get("XDG_RUNTIME_DIR") or f"/run/user/{os.getuid()}")
        others = [
            user_folder / "docker.sock",
            user_folder / "podman/podman.sock",
            Path("/run/podman/podman.sock"),
        ]
        return next(filter(os.path.exists, [DEFAULT_SOCKET, *others]), DEFAULT_SOCKET)
    if not address.startswith("unix://"):
        raise HostError(
            f"The container engine is set to {quoted_line(address)}, which may be another host. "
            "fairlane reads its containers' threads from this host's /proc, so it needs a local socket: "
            "run it on the engine's host, or set DOCKER_HOST=unix:///var/run/docker.sock."
        )
    return Path(address.removeprefix("unix://"))


def _address_of_context() -> str | None:
    name = os.environ.get("DOCKER_CONTEXT") or get_current_context_name()
    if name == "default":
        return None
    try:
        context = ContextAPI.get_context(name)
    except Exception as error:  # the SDK raises a bare Exception for a damaged context
        raise HostError(f"Cannot read the Docker context {name!r}: {error}") from error
    if context is None:
        raise HostError(
            f"The Docker context {name!r} does not exist. See `docker context ls`, or set DOCKER_HOST."
        )
    return context.Host


def _check_socket(path: Path) -> None:
    with socket.socket(socket.AF_UNIX) as probe:
        probe.settimeout(10)
        try:
            probe.connect(str(path))
        except PermissionError as error:
            raise HostError(
                f"You may not use the container engine's socket {path}. Join the group that owns it "
                "(sudo usermod -aG docker $USER) and log in again, or use --runtime process."
            ) from error
        except OSError as error:
            raise HostError(
                f"No container engine answers at {path} ({error.strerror or error}). Start Docker "
                "(sudo systemctl start docker) or Podman (sudo systemctl start podman.socket), "
                "set DOCKER_HOST to its socket, or use --runtime process."
            ) from error
