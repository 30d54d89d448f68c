"""What any trial needs around it: a clean runtime, the builds, a pinned orchestrator and a broker."""

import errno
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from fairlane.common.errors import FairlaneError, HostError
from fairlane.common.files import cache_dir
from fairlane.host.proc import pin_self
from fairlane.model.manifest import Manifest
from fairlane.model.study import Study
from fairlane.results.folder import RunFolder
from fairlane.results.journal import Journal
from fairlane.results.location import check_in_place
from fairlane.runner.backend import Backend
from fairlane.runner.brokers import BrokerKeeper
from fairlane.runner.control.leftovers import registered, remove_from_existing_clusters
from fairlane.runner.progress import Progress
from fairlane.runner.signals import Interrupts
from fairlane.runtimes import open_runtime
from fairlane.runtimes.cache import scratch_dir
from fairlane.trials.run_context import Builds, RunContext


@dataclass(frozen=True)
class Setup:
    run_context: RunContext
    brokers: BrokerKeeper
    progress: Progress
    interrupts: Interrupts
    backend: Backend

    def with_builds(self, study: Study) -> Self:
        builds = self.backend.build(study, self.run_context.runtime, self.progress.say)
        return replace(self, run_context=replace(self.run_context, builds=builds))


@contextmanager
def set_up(
    folder: RunFolder, manifest: Manifest, progress: Progress, interrupts: Interrupts, backend: Backend
) -> Iterator[Setup]:
    """Removes what an earlier attempt left and, however it ends, what this one makes."""
    cleanup, run_id, say = ExitStack(), manifest.run_id, progress.say
    try:
        runtime = open_runtime(manifest.runtime, run_id, say)
        cleanup.enter_context(registered(runtime, run_id, folder))
        for leftover in runtime.remove_leftovers() + remove_from_existing_clusters(folder, manifest, say):
            say(f"Removed what the last attempt left: {leftover}.")
        cleanup.callback(remove_from_existing_clusters, folder, manifest, say)
        builds = backend.build(manifest.study, runtime, say)
        cleanup.callback(pin_self, frozenset(os.sched_getaffinity(0)))
        pin_self(manifest.cpus.orchestrator)
        run_context = RunContext(
            runtime,
            manifest.cpus,
            builds,
            folder,
            Journal(folder),
            scratch_dir(run_id),
            run_id,
            cap_share=manifest.shard.cap_share if manifest.shard else 1.0,
            meanwhile=progress.meanwhile,
        )
        brokers = BrokerKeeper(run_context, backend, say)
        cleanup.callback(brokers.stop)
        cleanup.callback(run_context.idle_workers.clear)
        with explaining_cache_faults(builds, run_context.scratch):
            yield Setup(run_context, brokers, progress, interrupts, backend)
    finally:
        with interrupts.held():
            cleanup.close()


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
