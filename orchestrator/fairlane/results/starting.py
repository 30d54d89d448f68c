"""Makes a run's folder."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from fairlane.common.errors import HostError, InputError
from fairlane.model.manifest import Manifest
from fairlane.results.folder import RunFolder
from fairlane.results.reading import has_private_inputs
from fairlane.results.writing import write_whole


def check_unused(folder: RunFolder) -> None:
    path = folder.path
    if folder.manifest.exists():
        raise InputError(
            f"{path} holds a run already. Go on with it by `fairlane resume`, or give --out a new folder."
        )
    if path.exists() and (not path.is_dir() or any(path.iterdir())):
        raise InputError(f"{path} exists and is not an empty folder. Give --out a new or empty one.")


def start_folder(folder: RunFolder, manifest: Manifest) -> None:
    check_unused(folder)
    try:
        folder.path.mkdir(parents=True, exist_ok=True)
        if has_private_inputs(manifest):
            folder.path.chmod(0o700)
        folder.make_logs()
    except OSError as error:
        raise HostError(
            f"Cannot make {folder.path}: {error.strerror}. Name another folder with --out."
        ) from error
    write_whole(folder.manifest, manifest, indent=1)


@contextmanager
def whole_folder(out: Path) -> Iterator[RunFolder]:
    """Gives a draft to fill, which becomes `out` only once it is complete."""
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=out.parent, prefix=".draft-") as drafts:
            yield (draft := RunFolder(Path(drafts) / "run"))
            draft.path.rename(out)
    except OSError as error:
        raise HostError(f"Cannot write {out}: {error.strerror or error}. Name another folder.") from error
