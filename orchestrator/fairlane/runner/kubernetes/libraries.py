"""Which files of a study's libraries go into an image, and whether an image holds them as they are now."""

import hashlib
import json
import os.path
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from fairlane.clients import load_library
from fairlane.common.errors import BadValueError, InputError
from fairlane.connection.reading import read_settings_file
from fairlane.model.study import Study
from fairlane.runner.kubernetes.deployment import HOME, own_libraries
from fairlane.runtimes.secret_files import may_hold_secret
from fairlane.runtimes.sources import source_files
from fairlane.study import load_study
from fairlane.study.context import NamedPath

HASHES = HOME / "libraries" / "sha256.json"


@dataclass(frozen=True)
class Libraries:
    files: dict[Path, Path]  # of the user's own: each place in the image, with the file here
    left_out: list[Path]
    sha256: dict[str, str]  # of each library, by the name that it has in a pod


def libraries_of(study: Study, typed: str, overrides: Sequence[str]) -> Libraries:
    """`typed` and `overrides` are what the study was loaded from."""
    if built := [client.name for client in study.clients if client.source]:
        raise InputError(
            f"{built[0]} has a `source`, which pods cannot reach. Run it on hosts, with --shard."
        )
    if study.has_pods:
        raise InputError(
            "The study has a `pod`, which needs a container engine. Run it on hosts, with --shard."
        )
    places, private = own_libraries(study), set(_inputs(typed, overrides))
    if len(set(places.values())) < len(places):
        raise InputError("Two of the study's own libraries have folders of one name. Rename one.")
    found = Libraries({}, [], {})
    for library in sorted({client.library for client in study.clients}):
        source, kept = load_library(library).source, {}
        for name in source_files(source):
            if (source / name).resolve() in private or may_hold_secret(source, name):
                found.left_out.append(source / name)
            else:
                kept[name] = source / name
        if library in places:
            way = Path(os.path.relpath(source, library))
            kept = {way / name: file for name, file in kept.items()}
            kept[Path("library.yaml")] = Path(library, "library.yaml")
            found.files.update({_place(places[library], name, library): file for name, file in kept.items()})
        found.sha256[str(places.get(library, library))] = _sha256(kept)
    return found


def check_image(wanted: Mapping[str, str]) -> None:
    """In a pod. A library that the image lacks is named when its build is looked for."""
    held = json.loads(HASHES.read_bytes())
    if stale := [Path(name).name for name in wanted if held.get(name, wanted[name]) != wanted[name]]:
        raise InputError(
            f"The image holds another source of {', '.join(stale)} than the run began with. "
            "Run `make image` for this study, push it, and run anew."
        )


def _inputs(typed: str, overrides: Sequence[str]) -> Iterator[Path]:
    """The study, and the settings, logins and records that it names. They may lie beside a harness."""
    named: list[NamedPath] = []
    with suppress(InputError):  # its mistakes were reported, for the host that it is fitted to
        load_study(typed, overrides=overrides, named=named)
    yield Path(typed).resolve()
    for each in named:
        yield each.path.resolve()
        with suppress(BadValueError):
            beside = read_settings_file(each.path).also_read if each.is_settings_file else ()
            yield from (path.resolve() for path in beside)


def _place(folder: Path, name: Path, library: str) -> Path:
    place = Path(os.path.normpath(folder / name))
    if not place.is_relative_to(HASHES.parent):
        raise InputError(
            f"{library}/library.yaml: source: an image takes a folder inside this one, or beside it. Move it."
        )
    return place


def _sha256(files: Mapping[Path, Path]) -> str:
    digest = hashlib.sha256()
    for name, file in sorted(files.items()):
        digest.update(os.fsencode(name) + b"\0" + hashlib.sha256(file.read_bytes()).digest())
    return digest.hexdigest()
