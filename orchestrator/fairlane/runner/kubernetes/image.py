"""`make image`: fairlane, the toolchains and every build of one study, so that a pod downloads nothing."""

import hashlib
import json
import secrets
import shutil
import sys
import tarfile
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from fairlane.clients import load_library
from fairlane.clients.languages import LANGUAGES
from fairlane.common.errors import FairlaneError
from fairlane.model.study import Study
from fairlane.runner.kubernetes.deployment import HOME, USER, places_in_pods, relocated
from fairlane.runner.kubernetes.libraries import HASHES, Libraries, libraries_of
from fairlane.runtimes.base import Say, Toolchain
from fairlane.runtimes.build_errors import build_error
from fairlane.runtimes.builds import library_recipe
from fairlane.runtimes.cache import cache_folder, remove_scratch, scratch_dir
from fairlane.runtimes.containers.container import Spec, bind
from fairlane.runtimes.containers.engine import Engine
from fairlane.runtimes.containers.images import arguments_of, ensure_image, run_step
from fairlane.runtimes.containers.orchestrator_image import copy_package, orchestrator_image
from fairlane.runtimes.progress import showing_progress
from fairlane.runtimes.secret_files import may_hold_secret
from fairlane.runtimes.sources import source_files, source_sha256
from fairlane.study import load_study

_PARTS = ("code", "libraries", "cache")


def build_image(typed: str, overrides: Sequence[str], tag: str, say: Say) -> None:
    study = load_study(typed, overrides=overrides)
    libraries = libraries_of(study, typed, overrides)
    engine, run_id = Engine(), f"image-{secrets.token_hex(6)}"
    try:
        base, stage = _with_toolchains(engine, study, run_id, say), scratch_dir(run_id) / "stage"
        fill_stage(stage, libraries, say)
        (stage / "study.json").write_text(relocated(study, places_in_pods(study)).model_dump_json())

        def content() -> dict[str, Path]:
            _prebuild(engine, run_id, base, stage, say)
            return {"content.tar": _archive(stage)}

        wanted = hashlib.sha256(source_sha256(stage).encode()).hexdigest()
        image = ensure_image(engine, "pod", {"BASE_IMAGE": base}, say, depends_on=wanted, more_files=content)
        with engine.asking(f"name the image {tag}"):
            name, _, label = tag.rpartition(":") if ":" in tag.rpartition("/")[2] else (tag, "", "latest")
            engine.client.images.get(image).tag(name, label)
    finally:
        remove_scratch(run_id)


def fill_stage(stage: Path, libraries: Libraries, say: Say) -> None:
    """The image is pushed, so it gets no file that may hold a secret, from the checkout either."""
    code = copy_package(stage)
    for name in (name for name in source_files(code) if may_hold_secret(code, name)):
        (code / name).unlink()
    for file in dict.fromkeys(libraries.left_out):
        say(f"Left out of the image, since it may hold a secret: {file}")
    (stage / "libraries").mkdir()
    (stage / HASHES.relative_to(HOME)).write_text(json.dumps(libraries.sha256))
    for place, file in libraries.files.items():
        copy = stage / place.relative_to(HOME)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, copy)
        copy.chmod(0o755 if file.stat().st_mode & 0o100 else 0o644)


def _with_toolchains(engine: Engine, study: Study, run_id: str, say: Say) -> str:
    """Each language's image is built on the one before."""
    needed = {
        Toolchain("python"),
        *([Toolchain("go")] if any(each.broker.link for each in study.scenarios) else []),
    }
    for entry in (entry for each in study.scenarios for entry in each.running):
        for side in (entry, entry.of("consume")):
            client = study.client(side.client)
            needed.add(library_recipe(load_library(client.library), client.version, side.options).toolchain)
    if not any(each.language == "java" for each in needed):
        needed.add(Toolchain("java"))  # the broker's
    image: dict[str, str] = {}
    for toolchain in sorted(
        needed, key=lambda each: (list(LANGUAGES).index(each.language), each.version or "")
    ):
        image = {"BASE_IMAGE": ensure_image(engine, toolchain.language, arguments_of(toolchain) | image, say)}
    return orchestrator_image(engine, run_id, say, image["BASE_IMAGE"])


def _prebuild(engine: Engine, run_id: str, base: str, stage: Path, say: Say) -> None:
    """At the paths that they will have in a pod, since a build cannot be moved."""
    for part in _PARTS:
        (stage / part).mkdir(exist_ok=True)
        engine.hand_over(stage / part)
    log = cache_folder("images") / "pod-builds.log"
    log.write_bytes(b"")
    command = ("python3", "-P", "-u", "-m", f"{__package__}.in_pod.prebuild", str(stage / "study.json"))
    env = {"FAIRLANE_CACHE": str(HOME / "cache"), "PYTHONPATH": str(HOME / "code")}
    spec = Spec(
        run_id,
        "builds",
        base,
        command,
        stage,
        env,
        mounts=[bind(stage / part, HOME / part) for part in _PARTS],
    )
    with showing_progress("Building the study's broker and clients for the image", log, say):
        if run_step(engine, spec, log) != 0:
            raise build_error("Building the study's broker and clients for the image failed.", log)


def _archive(stage: Path) -> Path:
    def as_the_pods(entry: tarfile.TarInfo) -> tarfile.TarInfo | None:
        entry.uid, entry.gid, entry.uname, entry.gname = USER, USER, "", ""
        is_build_log = Path(entry.name).match("cache/builds/*.log")  # it can hold a mirror's login
        return None if is_build_log else entry

    archive = stage.with_suffix(".tar")
    with tarfile.open(archive, "w") as tar:
        for part in _PARTS:
            tar.add(stage / part, part, filter=as_the_pods)
    return archive


def main(
    study: str,
    image: str,
    overrides: Annotated[list[str] | None, typer.Option("--set", metavar="KEY=VALUE")] = None,
) -> None:
    """Build IMAGE for STUDY. Give it the same --set as the run."""
    try:
        build_image(study, overrides or (), image, lambda line: print(line, file=sys.stderr))
    except FairlaneError as error:
        print(error, file=sys.stderr)
        raise typer.Exit(error.exit_code) from None
    print(image)


if __name__ == "__main__":
    typer.run(main)
