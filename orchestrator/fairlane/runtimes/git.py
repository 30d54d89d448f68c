"""Reads git repositories. It writes only into the cache, and a password goes only into git's environment."""

import hashlib
import os
import subprocess
from pathlib import Path
from typing import NamedTuple

from fairlane.common.errors import HostError, InputError
from fairlane.common.redaction import redact
from fairlane.model.source import Source
from fairlane.runtimes.base import Say
from fairlane.runtimes.cache import cache_folder, cache_lock
from fairlane.runtimes.progress import quoted_line

_OF_ANOTHER_REPOSITORY = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")  # a hook has these
_HELPER = '!f() { printf "username=%s\\npassword=%s\\n" "$FAIRLANE_GIT_USER" "$FAIRLANE_GIT_PASSWORD"; }; f'


class GitError(HostError):
    """Its text is git's own."""


class Commit(NamedTuple):
    id: str
    subject: str


def git(folder: Path, *arguments: str, source: Source | None = None) -> str:
    env = {name: value for name, value in os.environ.items() if name not in _OF_ANOTHER_REPOSITORY}
    env |= {"GIT_TERMINAL_PROMPT": "0", "GIT_OPTIONAL_LOCKS": "0", "LC_ALL": "C"}
    options: list[str] = []
    if source and source.login:
        env |= dict(zip(("FAIRLANE_GIT_USER", "FAIRLANE_GIT_PASSWORD"), source.login, strict=True))
        # For this host alone. The empty helper keeps the user's own from storing the password.
        key = f"credential.{'/'.join(source.location.split('/')[:3])}.helper"
        options = ["-c", f"{key}=", "-c", f"{key}={_HELPER}"]
    try:
        done = subprocess.run(
            ["git", *options, *arguments], cwd=folder, env=env, stdin=subprocess.DEVNULL, capture_output=True
        )
    except FileNotFoundError as error:
        raise HostError(f"Cannot run git in {folder}: {error.strerror}. Install git.") from error
    if done.returncode:
        said = redact(os.fsdecode(done.stderr), (source and source.login) or ())
        raise GitError(f"git {arguments[0]} failed: {quoted_line(' '.join(said.split()))[:400]}")
    return os.fsdecode(done.stdout)


class Repository:
    """A folder of the user's, or a mirror of a URL."""

    def __init__(self, source: Source, say: Say) -> None:
        self._source, self._folder = source, Path(source.location)
        if not self._folder.is_absolute():
            name = hashlib.sha256(source.location.encode()).hexdigest()[:16]
            self._folder = cache_folder("git", mode=0o700) / name
            with cache_lock(name, source.location, say):
                if not (source.commit and self._has(source.commit)):
                    say(f"Fetching {source.location}")
                    git(self._folder.parent, "init", "--quiet", "--bare", name)
                    # HEAD is kept as the branch that this mirror's own HEAD names.
                    git(self._folder, "symbolic-ref", "HEAD", "refs/default")
                    refs = ("+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*", "+HEAD:refs/default")
                    git(self._folder, "fetch", "--quiet", "--", source.location, *refs, source=source)

    def commit_of(self, ref: str) -> str:
        try:
            return git(self._folder, "rev-parse", "--verify", "--end-of-options", f"{ref}^{{commit}}").strip()
        except GitError as error:
            raise InputError(
                f"{self._source.location} has no commit {ref!r}. Name a branch, tag or commit. ({error})"
            ) from error

    def history(self, first: str, last: str) -> list[Commit]:
        """Both ends, and the commits between along first parents, oldest first. Empty if none leads there."""
        if first == last or git(self._folder, "rev-list", "-1", f"{last}..{first}"):
            return []
        listed = [
            git(self._folder, "rev-list", "--no-commit-header", "--format=%H %s", *which)
            for which in (["-1", first], ["--reverse", "--first-parent", f"{first}..{last}"])
        ]
        return [Commit(*line.partition(" ")[::2]) for line in "".join(listed).split("\n") if line]

    def check_out(self, commit: str, target: Path) -> None:
        git(target, "init", "--quiet")
        git(target, "fetch", "--quiet", "--depth=1", "--", str(self._folder), commit)
        git(target, "checkout", "--quiet", "FETCH_HEAD")
        if (target / ".gitmodules").exists():
            git(target, "remote", "add", "--", "origin", self._source.location)
            git(target, "submodule", "update", "--quiet", "--init", "--recursive", source=self._source)

    def _has(self, commit: str) -> bool:
        try:
            return self._folder.exists() and bool(self.commit_of(commit))
        except InputError:
            return False
