"""Runs programs as pinned processes, with the host's toolchains."""

import os
import re
import shutil
import signal
import subprocess
import uuid
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from fairlane.common.errors import HostError
from fairlane.host.proc import ProcessSampler, pinned_thread
from fairlane.host.procfs import Holdings, ProcessSample
from fairlane.runtimes.base import Program, Say, Storage, Toolchain, ToolchainInfo
from fairlane.runtimes.cache import remove_scratch, scratch_dir
from fairlane.runtimes.exit_reasons import KILLED, ExitReasons
from fairlane.runtimes.guardian import Guardian
from fairlane.runtimes.labels import PROGRAM_LABEL, RUN_LABEL, kill_labelled
from fairlane.runtimes.logs import CHUNK, Log, LogPipe, write_all
from fairlane.runtimes.storage import bytes_free, bytes_used, make_storage_folder, remove_storage_folders
from fairlane.runtimes.toolchains import find_toolchain
from fairlane.runtimes.toolchains.found import HostToolchain
from fairlane.runtimes.toolchains.maven import find_maven

# The folder is removed again and again, since a dying broker may still be making files in it.
_END_GROUP_AND_FOLDER = """
[ -z "$subject" ] || kill -s KILL -- "-$subject"
[ -z "$1" ] || for _ in 1 2 3; do rm -rf -- "$1"; sleep 1; done
"""


class _Process:
    """A command in a session of its own, which Ctrl-C at the terminal does not reach."""

    def __init__(
        self,
        program: Program,
        cwd: Path,
        *,
        piped: bool = False,
        folder: Path | None = None,
        umask: int = 0o077,
    ) -> None:
        self._id = uuid.uuid4().hex
        self._folder = folder
        self._killed = False
        self._endings = ExitReasons()
        self._ending: str | None = None
        self._log_pipe: LogPipe | None = None
        self._guardian = Guardian(_END_GROUP_AND_FOLDER, str(folder or ""), env={"PATH": os.defpath})
        try:
            self._child = self._spawn(program, cwd, piped, umask)
        except BaseException:
            self._release()
            raise
        self._guardian.watch(self._child.pid)
        self._sampler = ProcessSampler(self._child.pid)

    def _spawn(self, program: Program, cwd: Path, piped: bool, umask: int) -> subprocess.Popen[bytes]:
        direct = Log(program.log, program.secrets)
        self._log_pipe = LogPipe(direct) if program.secrets else None
        with (self._log_pipe or direct).file as log, pinned_thread(program.cpus):
            return subprocess.Popen(
                # Through a shell, so that a missing program ends with 127 and a line in its log.
                ["/bin/sh", "-c", 'exec "$@"', program.name, *program.command],
                stdin=subprocess.PIPE if piped else subprocess.DEVNULL,
                stdout=subprocess.PIPE if piped else log,
                stderr=log,
                bufsize=0,
                cwd=cwd,
                env={**program.env, PROGRAM_LABEL: self._id},
                start_new_session=True,
                umask=umask,
            )

    def exit_code(self, *, wait: bool = False) -> int | None:
        """Negative for a signal. Leaves a zombie, so that the group's id is not reused before `kill`."""
        if self._child.returncode is not None:
            return self._child.returncode
        status = os.waitid(os.P_PID, self._child.pid, os.WEXITED | os.WNOWAIT | (0 if wait else os.WNOHANG))
        if status is None:
            return None
        return status.si_status if status.si_code == os.CLD_EXITED else -status.si_status

    def sample(self, *, quick: bool = False) -> ProcessSample | None:
        return self._sampler.sample(quick=quick) if self.exit_code() is None else None

    def ending(self) -> str | None:
        if self._ending is None and (code := self.exit_code()) is not None:
            self._ending = self._endings.describe(code)
            self._finish_log()
        return self._ending

    def freeze(self, frozen: bool) -> None:
        if self._child.returncode is None:
            os.killpg(self._child.pid, signal.SIGSTOP if frozen else signal.SIGCONT)

    def kill(self) -> None:
        if self._killed:
            return
        self._ending = self.ending() or KILLED
        if self._child.returncode is None:
            with suppress(ProcessLookupError):
                os.killpg(self._child.pid, signal.SIGKILL)
        with self._child:  # leaving closes its pipes and waits
            kill_labelled(PROGRAM_LABEL, self._id)
        self._finish_log()
        self._release()
        self._killed = True

    def _finish_log(self) -> None:
        if self._log_pipe:
            self._log_pipe.await_end()

    def _release(self) -> None:
        if self._folder:
            shutil.rmtree(self._folder, ignore_errors=True)
        self._guardian.dismiss()


class _Worker(_Process):
    def __init__(self, program: Program, cwd: Path) -> None:
        super().__init__(program, cwd, piped=True)
        assert self._child.stdin is not None
        assert self._child.stdout is not None
        self._input, self._output = self._child.stdin, self._child.stdout
        os.set_blocking(self._input.fileno(), False)
        os.set_blocking(self._output.fileno(), False)

    def fileno(self) -> int:
        return self._output.fileno()

    def read(self) -> bytes | None:
        try:
            return None if self._output.closed else os.read(self.fileno(), CHUNK) or None
        except BlockingIOError:
            return b""

    def write(self, data: bytes) -> None:
        if self._input.closed:
            raise BrokenPipeError("its input is closed")
        write_all(self._input.fileno(), data)

    def close_input(self) -> None:
        self._input.close()

    def holdings(self) -> Holdings | None:
        return self._sampler.holdings()

    def pin_threads(self, cpus_of: Callable[[str], frozenset[int]]) -> None:
        if self.exit_code() is None:
            self._sampler.pin_threads(cpus_of)


class _Service(_Process):
    def __init__(self, program: Program, cwd: Path, folder: Path, storage: Storage) -> None:
        super().__init__(program, cwd, folder=folder)
        self._data, self._storage = folder, storage

    def signal(self, number: signal.Signals) -> None:
        if self._child.returncode is None:
            os.kill(self._child.pid, number)

    def storage_used(self, prefixes: tuple[str, ...] = ("",)) -> int:
        return bytes_used(self._data, prefixes)

    def storage_free(self) -> int:
        return bytes_free(self._data, self._storage)


# These would change what gets built, and no build's key would tell.
_KEPT_FROM_BUILDS = re.compile(
    r"PYTHON.*|VIRTUAL_ENV|PIP_(USER|TARGET|PREFIX|ROOT|NO_BINARY)|CLASSPATH|LD_PRELOAD|LD_AUDIT"
    r"|(C|CXX|CPP|LD|RUST|MAKE|M)FLAGS|CC|CXX|MAKELEVEL|CARGO_(PROFILE_.*|TARGET_DIR|BUILD_TARGET.*|.*RUSTFLAGS)"
    r"|GO(FLAGS|OS|ARCH|AMD64|ARM64|EXPERIMENT|WORK)|CGO_.*|FAIRLANE_(OPTION_.*|STORAGE|LIBRARY|PROFILE.*)"
    r"|NODE_(OPTIONS|PATH|ENV)|BUILD_LIBRDKAFKA|CKJS_LINKING"
)
# These would change a measurement. Builds keep them: the Java ones often name a proxy or a trust store.
_KEPT_FROM_PROGRAMS = re.compile(
    r"JAVA_TOOL_OPTIONS|_JAVA_OPTIONS|JDK_JAVA_OPTIONS|JAVA_OPTS|(IBM|OPENJ9)_JAVA_OPTIONS|KAFKA_.*OPTS"
    r"|_?(RJEM_)?MALLOC_.*|MIMALLOC_.*|TCMALLOC_.*|GLIBC_TUNABLES|LD_(BIND_NOW|DEBUG|PROFILE)|OPENSSL_ia32cap"
    r"|RUST_(LOG|BACKTRACE|MIN_STACK)|GO(GC|DEBUG|MAXPROCS|MEMLIMIT)|COVERAGE_.*"
    r"|NODE_(DEBUG.*|V8_COVERAGE|COMPILE_CACHE|TLS_REJECT_UNAUTHORIZED)|UV_(THREADPOOL_SIZE|USE_IO_URING)"
    r"|DEBUG|KAFKAJS_.*"
)


def build_environment() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if not _KEPT_FROM_BUILDS.fullmatch(name)}


def program_environment() -> dict[str, str]:
    return {
        name: value for name, value in build_environment().items() if not _KEPT_FROM_PROGRAMS.fullmatch(name)
    }


class ProcessRuntime:
    name = "process"

    def __init__(self, run_id: str, say: Say) -> None:
        if not hasattr(os, "sched_setaffinity"):
            raise HostError("The process runtime needs Linux. Use --runtime docker.")
        self._run_id, self._say = run_id, say
        self._toolchains: dict[Toolchain, HostToolchain] = {}

    def engine(self) -> str | None:
        return None

    def prepare(self, toolchain: Toolchain) -> ToolchainInfo:
        return ToolchainInfo(self._tools(toolchain).versions)

    def execute(
        self, toolchain: Toolchain, command: tuple[str, ...], cwd: Path, env: Mapping[str, str], log: Path
    ) -> int:
        ambient = build_environment()
        if toolchain.language == "java":  # only now: a finished build needs no Maven
            ambient["PATH"] = os.pathsep.join([ambient.get("PATH", os.defpath), str(find_maven(self._say))])
        step = Program("build", toolchain, command, frozenset(os.sched_getaffinity(0)), log, env)
        # A build also fills the user's own download caches, so it keeps the user's umask.
        process = _Process(self._with_environment(step, ambient), cwd, umask=-1)
        try:
            code = process.exit_code(wait=True)
        finally:
            process.kill()
        assert code is not None
        return code if code >= 0 else 128 - code

    def start_worker(self, program: Program) -> _Worker:
        return _Worker(self._with_environment(program, program_environment()), scratch_dir(self._run_id))

    def start_service(self, program: Program, storage: Storage) -> _Service:
        cwd = scratch_dir(self._run_id)
        self._tools(program.toolchain)  # may fail, so before there is a folder to leave behind
        folder = make_storage_folder(self._run_id, storage)
        ambient = {**program_environment(), "FAIRLANE_STORAGE": str(folder)}
        return _Service(self._with_environment(program, ambient), cwd, folder, storage)

    def remove_leftovers(self) -> list[str]:
        run_id = self._run_id
        return [*kill_labelled(RUN_LABEL, run_id), *remove_storage_folders(run_id), *remove_scratch(run_id)]

    def _tools(self, toolchain: Toolchain) -> HostToolchain:
        if toolchain not in self._toolchains:
            self._toolchains[toolchain] = find_toolchain(toolchain, self._say)
        return self._toolchains[toolchain]

    def _with_environment(self, program: Program, ambient: Mapping[str, str]) -> Program:
        tools = self._tools(program.toolchain)
        path = os.pathsep.join([*map(str, tools.folders), ambient.get("PATH", os.defpath)])
        return replace(
            program, env={**ambient, **tools.env, "PATH": path, **program.env, RUN_LABEL: self._run_id}
        )
