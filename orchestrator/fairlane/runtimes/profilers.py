"""Fetches the profilers, and gives the environment in which a worker runs under them."""

import hashlib
import io
import platform
import shutil
import zipfile
from collections.abc import Iterable
from pathlib import Path

from fairlane.clients.languages import LANGUAGES
from fairlane.common.errors import HostError
from fairlane.common.files import replacing
from fairlane.runtimes.base import Runtime, Say, Toolchain
from fairlane.runtimes.builds import Recipe, ensure_build
from fairlane.runtimes.cache import cache_folder, cache_lock
from fairlane.runtimes.toolchains.found import download, why_failed
from fairlane.runtimes.toolchains.maven import central_repository

_ASYNC_VERSION = "4.6"
_ASYNC_SHA256 = "a5d3d9f4582c2033fa9db518046e73ef97219801f3e7542b82e3e09261ebe493"
_ASYNC_JAR = f"tools/profiler/async-profiler/{_ASYNC_VERSION}/async-profiler-{_ASYNC_VERSION}.jar"
_ASYNC_LIBRARY = "libasyncProfiler.so"
_PLATFORMS = {"x86_64": "linux-x64", "aarch64": "linux-arm64"}
# A timer on each thread's CPU time needs no privilege. Its signal is SIGVTALRM, since V8 takes SIGPROF.
_ASYNC_OPTIONS = "start,quiet,event=ctimer,interval=4ms,signal=26,threads,lib,dot,norm,collapsed,loop=1s"
_INSTALL = "python3 -m venv venv && venv/bin/pip install --quiet --require-hashes -r src/requirements.txt"
_PY_SPY = Recipe(
    "py-spy", "0.4.3", Toolchain("python"), Path(__file__).with_name("py-spy"), ("sh", "-ec", _INSTALL)
)


class Profilers:
    def __init__(self, runtime: Runtime, languages: Iterable[str], scratch: Path, say: Say) -> None:
        wanted = "".join(value for name in languages for value in LANGUAGES[name].profiling.values())
        self._py_spy = ""
        if "{async_profiler}" in wanted:
            # Workers start in the scratch folder. LD_PRELOAD can hold no path with a space.
            shutil.copyfile(_async_profiler(say), scratch / _ASYNC_LIBRARY)
        if "{py_spy}" in wanted:
            self._py_spy = str(ensure_build(runtime, _PY_SPY, say).path / "venv/bin/py-spy")

    def environment(self, language: str, folder: str) -> dict[str, str]:
        """`folder` is inside the scratch folder."""
        values = {
            "folder": folder,
            "async_profiler": f"./{_ASYNC_LIBRARY}",
            "async_options": f"{_ASYNC_OPTIONS},file={folder}/%p-%n.native",
            "py_spy": self._py_spy,
        }
        return {name: value.format_map(values) for name, value in LANGUAGES[language].profiling.items()}


def _async_profiler(say: Say) -> Path:
    if not (name := _PLATFORMS.get(platform.machine())):
        raise HostError(f"async-profiler has no build for {platform.machine()}. Profile on x86-64 or Arm.")
    path = cache_folder("toolchains") / f"async-profiler-{_ASYNC_VERSION}-{name}.so"
    with cache_lock(path.name, "async-profiler", say):
        if not path.exists():
            say(f"Fetching async-profiler {_ASYNC_VERSION}")
            if failure := why_failed(lambda: _fetch(f"{name}/{_ASYNC_LIBRARY}", path)):
                raise HostError(
                    f"Fetching async-profiler failed: {failure}. Check the network, and any mirror."
                )
    return path


def _fetch(member: str, path: Path) -> None:
    repository = central_repository(Path.home() / ".m2" / "settings.xml")
    jar = download(f"{repository.url}/{_ASYNC_JAR}", **repository.request_options)
    if hashlib.sha256(jar).hexdigest() != _ASYNC_SHA256:
        raise ValueError(f"{_ASYNC_JAR} has the wrong checksum")
    with zipfile.ZipFile(io.BytesIO(jar)) as archive, replacing(path) as file:
        file.write(archive.read(member))
