"""The study files that come with fairlane."""

from pathlib import Path

from fairlane.clients.data_files import read_yaml
from fairlane.clients.spelling import quoted, suggest
from fairlane.common.errors import InputError

_FOLDER = Path(__file__).resolve().parent.parent / "studies"
_STARTER = _FOLDER / "starter" / "study.yaml"


def builtin_studies() -> dict[str, Path]:
    return {path.stem: path for path in sorted(_FOLDER.glob("*.yaml"))}


def builtin_study(name: str) -> Path:
    studies = builtin_studies()
    if name not in studies:
        raise InputError(f"there is no built-in study {quoted(name)}; {suggest(name, studies)}")
    return studies[name]


def descriptions() -> dict[str, str]:
    """The first line of each built-in study's description."""
    return {name: read_yaml(path)["description"].splitlines()[0] for name, path in builtin_studies().items()}


def write_starter(path: Path) -> None:
    try:
        with path.open("xb") as file:
            file.write(_STARTER.read_bytes())
    except FileExistsError:
        raise InputError(f"{path} already exists; move it away, or run this in another folder") from None
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}; run this in another folder") from None
