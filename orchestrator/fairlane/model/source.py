"""Where a client's library comes from, when it is not a release."""

from pathlib import PurePath

from pydantic import Field

from fairlane.model.base import Frozen


class Source(Frozen):
    location: str  # an absolute path, or a git URL without its login
    ref: str | None = None  # makes the location a git repository
    is_package: bool = False  # one built file, and no folder
    login: tuple[str, str] | None = Field(default=None, exclude=True, repr=False)
    # These are known once a copy has been taken.
    sha256: str | None = None  # of its files' names and content
    commit: str | None = None
    is_edited: bool = False  # its files are not those of the commit

    @property
    def content(self) -> str:
        """The start of its hash, which names its copy."""
        return (self.sha256 or "")[:16]

    @property
    def release(self) -> str:
        """Stands in for a version."""
        return f"source {self.content}"

    @property
    def title(self) -> str:
        """Holds no path: results get forwarded."""
        commit = self.commit and f"commit {self.commit[:10]}{' with edits' if self.is_edited else ''}"
        known = ", ".join(filter(None, [commit or self.ref, self.sha256 and f"content {self.content}"]))
        return f"from {PurePath(self.location).name}" + (f" ({known})" if known else "")
