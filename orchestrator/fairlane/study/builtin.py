"""The study files that come with fairlane."""

from pathlib import Path

from fairlane.clients.spelling import quoted, suggest
from fairlane.model.errors import InputError

_FOLDER = Path(__file__).resolve().parent.parent / "studies"
STARTER = _FOLDER / "starter" / "study.yaml"


def builtin_studies() -> dict[str, Path]:
    return {path.stem: path for path in sorted(_FOLDER.glob("*.yaml"))}


def builtin_study(name: str) -> Path:
    studies = builtin_studies()
    if name not in studies:
        raise InputError(f"there is no built-in study {quoted(name)}; {suggest(name, studies)}")
    return studies[name]
