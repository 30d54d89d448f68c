"""Names the fault of the host behind an error that ends a run."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from fairlane.common.errors import FairlaneError, HostError
from fairlane.common.paths import cache_dir
from fairlane.results.folder import RunFolder
from fairlane.results.location import check_in_place
from fairlane.trials.run_context import Builds

_OF_THE_HOST = (errno.ENOSPC, errno.EDQUOT, errno.EMFILE, errno.ENOMEM, errno.EROFS, errno.EIO)


@contextmanager
def explaining_host_faults(folder: RunFolder) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        check_in_place(folder.path)
        is_ours = str(error.filename).startswith((str(cache_dir()), str(folder.path)))
        if error.errno not in _OF_THE_HOST and not is_ours:
            raise
        place = f" ({error.filename})" if error.filename else ""
        raise HostError(
            f"{error.strerror}{place}. Finished trials are safe. Fix that, then use `fairlane resume`."
        ) from error


@contextmanager
def explaining_cache_faults(builds: Builds, scratch: Path) -> Iterator[None]:
    """A cache that is changed under a run first shows as some other error, such as a missing file."""
    try:
        yield
    except (OSError, FairlaneError) as error:
        builds.check_intact()
        if not scratch.is_dir():
            raise HostError(
                f"{scratch} was deleted from the cache during the run. "
                "Finished trials are safe, and `fairlane resume` goes on."
            ) from error
        raise
