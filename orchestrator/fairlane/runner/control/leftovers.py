"""Finds what killed runs left behind, wherever their folders are."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from fairlane.common.errors import FairlaneError
from fairlane.common.files import take_lock
from fairlane.kafka.errors import BrokerLostError, RefusedError
from fairlane.kafka.external import connect, run_prefix
from fairlane.model.manifest import Manifest
from fairlane.model.study import broker_setups
from fairlane.results.folder import RunFolder
from fairlane.results.journal import Journal
from fairlane.results.location import current_location
from fairlane.results.lock import hold_run
from fairlane.results.reading import read_manifest
from fairlane.results.writing import writing_to
from fairlane.runtimes import open_runtime
from fairlane.runtimes.base import Runtime, Say
from fairlane.runtimes.cache import cache_folder, checked_run_id


@contextmanager
def registered(runtime: Runtime, run_id: str, folder: RunFolder | None = None) -> Iterator[None]:
    """Keeps a locked marker in the cache while a run owns anything. An unlocked marker is a dead run's."""
    marker = cache_folder("active") / f"{checked_run_id(run_id)}.{runtime.name}"
    with writing_to(marker):
        file = marker.open("ab")
        if folder:  # whose journal tells what is on an existing cluster
            marker.write_bytes(bytes(folder.path.absolute()))
    with file:
        take_lock(file, shared=True, wait=True)
        try:
            yield
        finally:
            runtime.remove_leftovers()
            marker.unlink(missing_ok=True)


def clean_run(folder: RunFolder, say: Say) -> list[str]:
    manifest = read_manifest(folder)
    with hold_run(folder):
        return _clean(manifest.run_id, manifest.runtime, say, folder)


def clean_all(say: Say) -> list[str]:
    removed = []
    for marker in sorted(cache_folder("active").iterdir()):
        removed += _clean(marker.stem, marker.suffix.lstrip("."), say)
    return removed


def remove_from_existing_clusters(folder: RunFolder, manifest: Manifest, say: Say) -> list[str]:
    """Only what the journal lists, and of that only what carries the run's prefix."""
    brokers = [each for each in broker_setups(manifest.study.scenarios) if each.external]
    location = current_location(folder)
    events = Journal(location).read() if brokers and location else []
    removed: list[str] = []
    for spec in brokers:
        prefix = run_prefix(spec, checked_run_id(manifest.run_id))
        if location is None:
            say(f"The run's journal is gone, so topics named {prefix}* may be left. Delete them by hand.")
        topics, groups = (
            {
                name
                for event in events
                if event.event == kind
                for name in (event.name or "").split(",")
                if name.startswith(prefix)
            }
            for kind in ("topic", "group")
        )
        if not topics:
            continue
        try:
            admin = connect(spec).admin
            if left := sorted(topics & admin.topics()):
                admin.delete(left)
                removed += [f"topic {name}" for name in left]
            if groups:
                admin.delete_groups(sorted(groups))
        except (FairlaneError, BrokerLostError, RefusedError) as error:
            say(f"Topics named {prefix}* may be left; `fairlane clean {folder.path}` tries again. {error}")
    return removed


def _clean(run_id: str, runtime: str, say: Say, folder: RunFolder | None = None) -> list[str]:
    marker = cache_folder("active") / f"{checked_run_id(run_id)}.{runtime}"
    with marker.open("ab") as file:
        if not take_lock(file):
            return []  # alive, perhaps in the folder that this one is a copy of
        removed = open_runtime(runtime, run_id, say).remove_leftovers()
        folder = folder or RunFolder(Path(os.fsdecode(marker.read_bytes())))
        with suppress(FairlaneError):  # the folder may be gone
            if (manifest := read_manifest(folder)).run_id == run_id:
                removed += remove_from_existing_clusters(folder, manifest, say)
        marker.unlink()
    return removed
