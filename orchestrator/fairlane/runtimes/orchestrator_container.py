"""Runs a fairlane command in a container that shares the PID namespace of the engine's host.

That is where the other containers' /proc is, when the engine lives in a virtual machine.
"""

import os
import signal
import sys
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from docker.types import Mount

from fairlane.common.errors import Exit, FairlaneError, InputError
from fairlane.common.files import cache_dir
from fairlane.host.cpu_lock import lock_folder
from fairlane.host.kernel import allowed_cpus
from fairlane.model.cpus import format_cpus
from fairlane.runtimes.base import Say
from fairlane.runtimes.cache import cache_folder, remove_scratch, scratch_dir
from fairlane.runtimes.containers.container import Container, Spec, bind
from fairlane.runtimes.containers.engine import DEFAULT_SOCKET, Engine
from fairlane.runtimes.containers.host_settings import MOUNT, WITH_SETTINGS, apt_mirror, staged_settings
from fairlane.runtimes.containers.orchestrator_image import copy_package, orchestrator_image

_SOCKET = "/run/engine.sock"
_LOCKS = "/run/fairlane-locks"
_GRACE_S = 60
_FORWARDED = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_PASSED_ON = ("FAIRLANE_BASE_IMAGE", "FAIRLANE_NODE_IMAGE", "NO_COLOR", "COLUMNS", "TZ")
# The image's own, which a mount would hide.
_SYSTEM_FOLDERS = frozenset(
    map(Path, ("/", "/bin", "/dev", "/etc", "/lib", "/opt", "/proc", "/run", "/sys", "/usr"))
)


def run_in_container(argv: list[str], say: Say) -> int:
    """Runs `fairlane ARGV` with its output on ours, and gives its exit code."""
    if "--detach" in argv:
        raise InputError(
            "--detach does not work when fairlane runs in a container, which would end with this command. "
            "Leave it out, and use tmux or screen to keep the run going."
        )
    folders = shared_folders(argv)
    engine, run_id = Engine(), f"orchestrator-{uuid.uuid4().hex[:12]}"
    try:
        image = orchestrator_image(engine, run_id, say)
        code = copy_package(scratch_dir(run_id))
        with staged_settings(scratch_dir(run_id)) as settings:
            spec = Spec(
                run_id,
                "orchestrator",
                image,
                (*WITH_SETTINGS, "python3", "-P", "-u", "-m", "fairlane", *argv),
                Path.cwd(),
                env=_environment(code),
                mounts=[*map(bind, folders), bind(settings, MOUNT), *_host_mounts(engine)],
                options=_options(engine),
                grace_s=_GRACE_S,
                folders=[scratch_dir(run_id)],
            )
            return _run(Container(engine, spec))
    finally:
        remove_scratch(run_id)


def shared_folders(argv: list[str]) -> list[Path]:
    """The working directory, and the folders of the paths in `argv`: what is written elsewhere is lost."""
    words = [part for word in argv for part in (word.split("=", 1) if word.startswith("--") else [word])]
    folders = {Path.cwd()}
    for before, word in zip(["", *words], words, strict=False):
        path = Path(os.path.abspath(word))  # noqa: PTH100 (as the container will see it, links unresolved)
        if before == "--out" or os.path.exists(path):  # noqa: PTH110 (any word may be too long for a path)
            folders.add(next(folder for folder in (path, *path.parents) if folder.is_dir()))
    if unfit := sorted(folders & _SYSTEM_FOLDERS):
        raise InputError(
            f"{unfit[0]} cannot be shared with fairlane's container. Work in a folder of your own."
        )
    # A link, such as results/ on another disk, also needs its target.
    folders |= {path.resolve() for path in (*folders, Path.cwd() / "results") if path.is_dir()}
    mounted = {*folders, cache_dir()}
    return sorted(folder for folder in folders - {cache_dir()} if mounted.isdisjoint(folder.parents))


def _environment(code: Path) -> dict[str, str]:
    return {
        **{name: os.environ[name] for name in _PASSED_ON if name in os.environ},
        "FAIRLANE_IN_CONTAINER": "1",
        "FAIRLANE_CACHE": str(cache_dir()),
        "FAIRLANE_APT_MIRROR": apt_mirror(),
        "FAIRLANE_LOCK_DIR": _LOCKS,
        "DOCKER_HOST": f"unix://{_SOCKET}",
        "PYTHONPATH": str(code),
    }


def _shares_our_kernel(engine: Engine) -> bool:
    return engine.kernel == os.uname().release


def _host_mounts(engine: Engine) -> list[Mount]:
    if not _shares_our_kernel(engine):
        # Our socket only leads into the VM, where the engine has its own.
        return [bind(DEFAULT_SOCKET, _SOCKET), bind(cache_folder("cpu-locks"), _LOCKS)]
    release = [bind(path, read_only=True) for path in [Path("/etc/os-release")] if path.exists()]
    # The host's locks, so that runs inside and outside containers keep off each other's CPUs.
    return [bind(engine.socket_path, _SOCKET), bind(lock_folder(), _LOCKS), *release]


def _options(engine: Engine) -> dict[str, object]:
    options: dict[str, object] = {"pid_mode": "host", "cgroupns": "host"}
    if _shares_our_kernel(engine):
        options["cpuset_cpus"] = format_cpus(allowed_cpus())
    if _shares_our_kernel(engine) and os.geteuid() != 0 and not engine.rootless:
        return options | {"group_add": [engine.socket_path.stat().st_gid]}
    # Root's folders stay root's, and a VM's socket is root's. SYS_PTRACE opens other users' /proc/PID/root.
    return options | {"user": "0:0", "cap_drop": [], "cap_add": ["SYS_PTRACE"]}


def _run(container: Container) -> int:
    try:
        with _forwarding_signals(container):
            container.release()
            for streams in container.follow():
                for data, file in zip(streams, (sys.stdout, sys.stderr), strict=True):
                    with suppress(OSError):  # a closed terminal must not cut its clean-up short
                        file.buffer.write(data)
                        file.buffer.flush()
            return container.exit_code()
    finally:
        container.remove()


@contextmanager
def _forwarding_signals(container: Container) -> Iterator[None]:
    # A signal that is ignored stays so, as nohup intends.
    heeded = [number for number in _FORWARDED if signal.getsignal(number) != signal.SIG_IGN]
    before = {number: signal.signal(number, lambda *_: container.signal("SIGINT")) for number in heeded}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def _main() -> int:
    def say(text: str) -> None:
        print(text, file=sys.stderr)

    try:
        return run_in_container(sys.argv[1:], say)
    except FairlaneError as error:
        say(str(error))
        return error.exit_code
    except KeyboardInterrupt:
        return Exit.INTERRUPTED


if __name__ == "__main__":
    sys.exit(_main())
