"""Builds toolchain images, and runs build steps in them. Needs no /proc, so it also works from a Mac."""

import hashlib
import io
import json
import os
import tarfile
import tempfile
import warnings
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import IO

from docker import auth
from docker.credentials.errors import StoreError
from docker.errors import APIError, DockerException, NotFound
from docker.utils.config import find_config_file

from fairlane.common.errors import HostError
from fairlane.common.files import bundled, cache_dir
from fairlane.runtimes.base import Say, Toolchain
from fairlane.runtimes.build_errors import build_error
from fairlane.runtimes.cache import cache_folder, cache_lock, scratch_dir
from fairlane.runtimes.containers.container import Container, Spec, bind
from fairlane.runtimes.containers.engine import Engine
from fairlane.runtimes.containers.host_settings import (
    MOUNT,
    WITH_SETTINGS,
    apt_mirror,
    apt_proxies,
    ca_certificates,
    staged_settings,
)
from fairlane.runtimes.progress import quoted_line, showing_progress
from fairlane.runtimes.toolchains import check_toolchain

DEFAULT_BASE_IMAGE = "debian:trixie-slim"
_INSTALLER = "install-packages.sh"


def toolchain_image(engine: Engine, toolchain: Toolchain, say: Say) -> str:
    return ensure_image(engine, toolchain.language, arguments_of(toolchain), say)


def arguments_of(toolchain: Toolchain) -> dict[str, str]:
    language = check_toolchain(toolchain)
    defaults = {"BASE_IMAGE": DEFAULT_BASE_IMAGE, **language.image_arguments}
    arguments = {name: os.environ.get(f"FAIRLANE_{name}") or default for name, default in defaults.items()}
    if language.version_argument and toolchain.version:
        arguments[language.version_argument] = toolchain.version
    return arguments


def ensure_image(
    engine: Engine,
    name: str,
    arguments: Mapping[str, str],
    say: Say,
    *,
    depends_on: str = "",
    more_files: Callable[[], Mapping[str, Path]] = dict,
) -> str:
    """The image's id. `more_files` is called only for a build; `depends_on` stands for it in the tag."""
    files = {
        "Dockerfile": bundled("docker") / f"{name}.Dockerfile",
        _INSTALLER: bundled("docker") / _INSTALLER,
    }
    content = [[path.read_text() for path in files.values()], dict(arguments), depends_on]
    digest = hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:16]
    tag = f"fairlane-{name}:{digest}"
    with cache_lock(f"image-{name}-{digest}", f"the {name} image", say):
        if not (image := _id_of(engine, tag)):
            _check_registry_logins()
            files |= more_files()
            log = cache_folder("images") / f"{name}-{digest}.log"
            log.write_bytes(b"")
            with showing_progress(f"Building the {name} image", log, say), _context(files) as context:
                _build(engine, tag, context, arguments, log)
            if not (image := _id_of(engine, tag)):
                raise build_error(f"Building the {name} image from {arguments['BASE_IMAGE']} failed.", log)
    return image


def _check_registry_logins() -> None:
    """The SDK reads all of them for each build, through any helper program that the user has named."""
    try:
        with warnings.catch_warnings(action="ignore"):  # of a missing helper, before it raises
            auth.load_config().get_all_credentials()  # type: ignore[no-untyped-call]
    except (StoreError, DockerException, ValueError, LookupError, AttributeError) as error:
        raise HostError(
            f"{find_config_file()!s}: credsStore or credHelpers names a program that gives no logins: "
            f"{quoted_line(str(error))[:300]}\nRepair the program or remove that key. "
            "For a public base image, DOCKER_CONFIG can also name a folder whose config.json is {}."
        ) from error


def _id_of(engine: Engine, tag: str) -> str | None:
    with engine.asking(f"look up the image {tag}"):
        try:
            return engine.client.images.get(tag).id
        except NotFound:
            return None


def _context(files: Mapping[str, Path]) -> IO[bytes]:
    context = tempfile.TemporaryFile(dir=cache_folder("images"))  # noqa: SIM115
    with tarfile.open(fileobj=context, mode="w", dereference=True) as tar:
        for name, path in files.items():
            tar.add(path, name, filter=_as_roots)
        certificates = ca_certificates().encode()
        entry = tarfile.TarInfo("host-ca.crt")
        entry.size = len(certificates)
        tar.addfile(entry, io.BytesIO(certificates))
    context.seek(0)
    return context


def _as_roots(entry: tarfile.TarInfo) -> tarfile.TarInfo:
    """The user's own id may not exist in a rootless engine."""
    entry.uid = entry.gid = 0
    entry.mode = 0o755 if entry.isdir() else 0o644
    return entry


def _build(engine: Engine, tag: str, context: IO[bytes], arguments: Mapping[str, str], log: Path) -> None:
    # Engines keep the proxy arguments, and only those, out of an image's history.
    arguments = {**apt_proxies(), "APT_MIRROR": apt_mirror(), **arguments}
    with engine.asking(f"build {tag}"), log.open("a", buffering=1) as lines:
        try:
            events = engine.client.api.build(
                fileobj=context,
                custom_context=True,
                tag=tag,
                buildargs=arguments,
                network_mode="host",
                rm=True,
                forcerm=True,
                decode=True,
            )
            for event in events:
                text = event.get("stream") or event.get("status") or event.get("error") or ""
                lines.writelines(f"{quoted_line(line)}\n" for line in text.splitlines())
        except APIError as error:
            lines.write(f"error: {quoted_line(str(error.explanation))}\n")


# Builds share most of these: the broker's jars with each client's, and Go's compiler.
_KEPT_DOWNLOADS = {"maven": ".m2/repository", "go": "go"}


def run_step(engine: Engine, spec: Spec, log: Path) -> int:
    with staged_settings(scratch_dir(spec.run_id)) as settings, log.open("ab", buffering=0) as file:
        for tool, place in _KEPT_DOWNLOADS.items():
            (settings / place).parent.mkdir(exist_ok=True)
            (settings / place).symlink_to(downloads := cache_folder("downloads", tool))
            engine.hand_over(downloads)
        # Scratch comes first, or it would be opened to everyone as the way to the others.
        for folder in (scratch_dir(spec.run_id), spec.cwd):
            engine.hand_over(folder)
        elsewhere = [] if spec.cwd.is_relative_to(cache_dir()) else [bind(spec.cwd)]
        mounts = [*spec.mounts, *elsewhere, bind(settings, MOUNT)]
        container = Container(
            engine, replace(spec, command=(*WITH_SETTINGS, *spec.command), mounts=mounts, folders=[settings])
        )
        try:
            container.release()
            container.close_input()
            for output, errors in container.follow():
                file.write(output + errors)
            return container.exit_code()
        finally:
            container.remove()
