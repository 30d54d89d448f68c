"""One attached container, from its start to its removal."""

import re
import select
import socket
import struct
import sys
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from docker.types import LogConfig, Mount

from fairlane.common.errors import HostError
from fairlane.common.files import cache_dir
from fairlane.runtimes.containers.engine import RUN_LABEL, Engine
from fairlane.runtimes.exit_reasons import KILLED_FOR_MEMORY, ExitReasons
from fairlane.runtimes.guardian import Guardian
from fairlane.runtimes.logs import CHUNK, write_all

# The command waits for a first line of input. By then we are attached, so none of its output is lost,
# its pinning has been checked, and the engine's own start-up threads are gone.
_GATE = ("/bin/sh", "-c", 'read -r _ && exec "$@"')
_REMOVE = '"$1" -m fairlane.runtimes.containers.remove "$2" "$3" "$4"; shift 4; command -p rm -rf -- "$@"'

Launch = Callable[[Engine, dict[str, Any]], None]


@dataclass(frozen=True)
class Spec:
    run_id: str
    title: str
    image: str
    command: Sequence[str]
    cwd: Path
    env: Mapping[str, str] = field(default_factory=dict)
    mounts: Sequence[Mount] = ()  # besides the cache
    options: Mapping[str, Any] = field(default_factory=dict)  # the SDK's, laid over the usual ones
    # Should this process be killed: how long the command gets after SIGINT, and what to delete then.
    grace_s: int = 0
    folders: Sequence[Path] = ()


def bind(source: Path, target: Path | str | None = None, *, read_only: bool = False) -> Mount:
    return Mount(str(target or source), str(source), type="bind", read_only=read_only)


def launch_with_sdk(engine: Engine, settings: dict[str, Any]) -> None:
    engine.client.containers.create(**settings).start()


def launch_with_testcontainers(engine: Engine, settings: dict[str, Any]) -> None:
    from testcontainers.core.config import testcontainers_config
    from testcontainers.core.container import DockerContainer

    # Ryuk is an image to pull and an unpinned container to run. Labels and a guardian do its job.
    testcontainers_config.ryuk_disabled = True
    testcontainers_config.hub_image_name_prefix = ""
    # Without the key, it would look for a network to join when it runs inside a container.
    rest: dict[str, Any] = {**settings, "network": None}
    tmpfs = rest.pop("tmpfs", {})
    client_settings = {"environment": {"DOCKER_HOST": engine.url}, "timeout": engine.client.api.timeout}
    container = DockerContainer(docker_client_kw=client_settings, env=rest.pop("environment"), **rest)
    container.tmpfs = tmpfs
    try:
        container.start()
    finally:
        container.get_docker_client().client.close()


_HEADER = struct.Struct(">BxxxI")  # which stream, and the length of what follows
_STANDARD_OUTPUT = 1


class Demultiplexer:
    """Takes the stream in pieces of any size. The SDK's own reader blocks until a frame is whole."""

    def __init__(self) -> None:
        self._pending = bytearray()

    def feed(self, data: bytes) -> tuple[bytes, bytes]:
        self._pending += data
        output, errors = bytearray(), bytearray()
        while len(self._pending) >= _HEADER.size:
            stream, length = _HEADER.unpack_from(self._pending)
            end = _HEADER.size + length
            if len(self._pending) < end:
                break
            (output if stream == _STANDARD_OUTPUT else errors).extend(self._pending[_HEADER.size : end])
            del self._pending[:end]
        return bytes(output), bytes(errors)


class Container:
    """Running and attached, with its command held back until `release`."""

    def __init__(self, engine: Engine, spec: Spec, launch: Launch = launch_with_sdk) -> None:
        self.name = f"fairlane-{re.sub(r'[^A-Za-z0-9]+', '-', spec.title)[:40]}-{uuid.uuid4().hex[:12]}"
        self._engine = engine
        self._frames = Demultiplexer()
        self._endings = ExitReasons()
        self._attachment: Any = None
        removal = [sys.executable, engine.socket_path, self.name, spec.grace_s, *spec.folders]
        self._guardian = Guardian(_REMOVE, *map(str, removal))
        try:
            self.pid = self._start(spec, launch)
        except BaseException:
            self.remove()
            raise

    def _start(self, spec: Spec, launch: Launch) -> int:
        api = self._engine.client.api
        with self._engine.asking(f"start {spec.title}"):
            launch(self._engine, self._settings(spec))
            streams = dict.fromkeys(("stdin", "stdout", "stderr", "stream"), 1)
            self._attachment = api.attach_socket(self.name, params=streams)
            self._socket: socket.socket = self._attachment._sock  # the SDK wraps it for reading alone
            state = api.inspect_container(self.name)["State"]
        self._socket.setblocking(False)
        if not state["Running"]:
            options = " ".join(f"--security-opt {each}" for each in self._engine.security_options)
            raise HostError(
                f"The container of {spec.title} ended as it started, with code {state['ExitCode']}. "
                f"This shows why: docker run --rm {options} {spec.image} /bin/sh -c true"
            )
        return int(state["Pid"])

    def _settings(self, spec: Spec) -> dict[str, Any]:
        return {
            "image": spec.image,
            "name": self.name,
            "entrypoint": [*_GATE, self.name],  # the name shows which process in /proc is this container
            "command": list(spec.command),
            "environment": {"HOME": "/tmp", "LANG": "C.UTF-8", **spec.env},
            "working_dir": str(spec.cwd),
            "mounts": [bind(cache_dir()), *spec.mounts],
            "labels": {RUN_LABEL: spec.run_id},
            "user": self._engine.user,
            "userns_mode": "host",
            "network_mode": "host",
            "stdin_open": True,
            "init": False,  # its threads would be sampled as the program's
            "log_config": LogConfig(type="none"),
            "use_config_proxy": False,  # would put a proxy's login where `docker inspect` shows it
            "pids_limit": -1,
            "cap_drop": ["ALL"],
            "security_opt": self._engine.security_options,
            **spec.options,
        }

    def release(self) -> None:
        self.write(b"\n")

    def fileno(self) -> int:
        return self._socket.fileno()

    def receive(self) -> tuple[bytes, bytes] | None:
        """The standard output and error that are ready; None at their end."""
        try:
            data = self._socket.recv(CHUNK)
        except BlockingIOError:
            return b"", b""
        except OSError:
            return None
        return self._frames.feed(data) if data else None

    def follow(self, patience_s: float | None = None) -> Iterator[tuple[bytes, bytes]]:
        """Blocks until the streams end, or until they have been silent for `patience_s`."""
        readable = select.poll()
        readable.register(self._socket, select.POLLIN)
        while readable.poll(patience_s and patience_s * 1000) and (received := self.receive()):
            yield received

    def write(self, data: bytes) -> None:
        write_all(self.fileno(), data)

    def close_input(self) -> None:
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_WR)

    def signal(self, name: str) -> None:
        self._engine.signal(self.name, name)

    def exit_code(self) -> int:
        """Waits for it."""
        with self._engine.asking(f"tell how {self.name} ended"):
            return int(self._engine.client.api.wait(self.name)["StatusCode"])

    def ending(self) -> str:
        """Waits for it."""
        code = self.exit_code()
        with self._engine.asking(f"tell how {self.name} ended"):
            if code and self._engine.client.api.inspect_container(self.name)["State"].get("OOMKilled"):
                return KILLED_FOR_MEMORY
        # Engines report a signal as shells do.
        return self._endings.describe(128 - code if 128 < code < 160 else code)

    def remove(self) -> None:
        if self._attachment is not None:
            self._socket.close()
            self._attachment._response.close()
            self._attachment = None
        self._engine.remove(self.name)
        self._guardian.dismiss()
