"""The files of a checkout that are fairlane itself. A user's own may lie anywhere among them."""

import os
import re
import subprocess
from pathlib import Path

from fairlane.clients.languages import LANGUAGES
from fairlane.common.errors import HostError
from fairlane.runtimes.base import Say
from fairlane.runtimes.sources import source_files

_FOR_SETUP = (
    "Makefile",
    "scripts/find-python.sh",
    "pyproject.toml",
    "requirements.lock",
    "README.md",
    "LICENSE",
)
_FOLDERS = ("orchestrator/fairlane", "docker", *(f"harness-{name}" for name in LANGUAGES))
# Source goes by its suffix. Any kind of file that also holds people's settings goes by name or place.
_PRODUCT = re.compile(
    "".join(f"harness-{name}/({language.sources}) |" for name, language in LANGUAGES.items())
    + r"""
    (.*/)?(build|build-addon|run|supervise|lint|test|check-tools|sys-release|install-packages)\.sh
    | docker/\w+\.Dockerfile
    | orchestrator/fairlane/(
        .*\.py | py\.typed
        | clients/(.*/library\.yaml|shared/.*\.yaml)
        | kafka/broker/((pom|read-only)\.xml|\w+\.java)
        | kafka/relay/(\w+\.go|go\.mod)
        | report/(html|export)/(assets|templates)/[\w-]+\.(css|js|txt|html|md)
        | studies/(starter/)?[\w-]+\.yaml
    )
    """,
    re.VERBOSE,
)


def product_files(checkout: Path, say: Say) -> list[Path]:
    """Relative to the checkout. In a clone, only those that git tracks."""
    folders = [checkout / name for name in _FOLDERS if (checkout / name).is_dir()]
    paths = [folder / name for folder in folders for name in source_files(folder)]
    names = [path.relative_to(checkout) for path in paths if path.resolve() == path]
    found = [name for name in names if _PRODUCT.fullmatch(str(name)) and "/." not in str(name)]
    if (checkout / ".git").exists():
        tracked = _tracked(checkout)
        for name in sorted(set(found) - tracked):
            say(f"Not sent, since git does not track it: {name}")
        found = [name for name in found if name in tracked]
    return [*(Path(name) for name in _FOR_SETUP if (checkout / name).is_file()), *found]


def _tracked(checkout: Path) -> set[Path]:
    try:
        listed = subprocess.run(["git", "ls-files", "-z"], cwd=checkout, stdout=subprocess.PIPE, check=True)
    except (OSError, subprocess.CalledProcessError) as error:
        raise HostError(f"git must tell which files of {checkout} are fairlane's, and could not.") from error
    return {Path(os.fsdecode(name)) for name in listed.stdout.split(b"\0")}
