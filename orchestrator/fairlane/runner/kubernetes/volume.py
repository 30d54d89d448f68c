"""The volume that holds a run's results: read through a pod, and merged into the run's folder."""

import time
from dataclasses import replace
from pathlib import Path, PurePath
from typing import TYPE_CHECKING

from fairlane.common.errors import HostError
from fairlane.common.text import printable_lines
from fairlane.results.folder import RunFolder
from fairlane.results.merging import merged_manifest, one_of_each, write_merged
from fairlane.results.reading import StoredRun, read_run
from fairlane.results.writing import writing_to
from fairlane.runner.kubernetes import objects, pod_status, waiting
from fairlane.runner.kubernetes.deployment import Deployment, places_in_pods, relocated
from fairlane.runner.kubernetes.transfer import Copy
from fairlane.runtimes.base import Say
from fairlane.runtimes.cache import cache_lock

if TYPE_CHECKING:
    from fairlane.runner.kubernetes.cluster import KubernetesApi

KIND = "PersistentVolumeClaim"


class Volume:
    def __init__(self, cluster: "KubernetesApi", deployment: Deployment, folder: RunFolder, say: Say) -> None:
        self._cluster, self._deployment, self._folder, self._say = cluster, deployment, folder, say
        self.copy = folder.path / "shards"

    def exists(self) -> bool:
        return self._cluster.get(KIND, self._deployment.name) is not None

    def has_storage(self) -> bool:
        """A claim that is still pending was never written to."""
        claim = self._cluster.get(KIND, self._deployment.name)
        return bool(
            claim and pod_status.phase_of(claim) != "Pending" and "deletionTimestamp" not in claim["metadata"]
        )

    def fetch(self, *, is_final: bool) -> None:
        """If it `is_final` and this returns, the copy is whole."""
        with cache_lock(self._deployment.name, "the results of this run", self._say), writing_to(self.copy):
            logs_before = {path: path.stat().st_size for path in self.copy.glob("*/logs/run.log")}
            try:
                fetched = Copy(self.copy, self._ask_reader).update(is_final=is_final)
            finally:
                self._join_logs(logs_before)
            for name in map(PurePath, fetched):
                if name.match("*/series/*.json"):  # a merge keeps a series that it has
                    self._folder.series(name.stem).unlink(missing_ok=True)
            self._merge()

    def shards(self) -> list[StoredRun]:
        """As far as they have been fetched."""
        return [read_run(RunFolder(path.parent)) for path in sorted(self.copy.glob("*/manifest.json"))]

    def _ask_reader(self, request: str) -> bytes:
        cluster = self._cluster
        name = cluster.create(objects.reader(self._deployment, request))["metadata"]["name"]
        try:
            waiting.until_one_starts(cluster, lambda: [pod] if (pod := cluster.get("Pod", name)) else [])
            while (pod := cluster.get("Pod", name)) and pod_status.phase_of(pod) == "Running":
                time.sleep(waiting.ASK_EVERY_S / 2)
            if not pod or pod_status.phase_of(pod) != "Succeeded":
                state = pod_status.state_of(pod) if pod else "was deleted"
                raise HostError(f"The pod that reads the results {state}. Try again.")
            return cluster.log(name)
        finally:
            cluster.delete("Pod", name)

    def _merge(self) -> None:
        if not (shards := self.shards()):
            return
        whole = self._deployment.manifest
        manifest = merged_manifest(one_of_each(shards, self._say), whole.run_id)
        ours = relocated(manifest.study, {place: path for path, place in places_in_pods(whole.study).items()})
        kept = {"study": ours, "engine": whole.engine, "created_at": whole.created_at}
        write_merged(list(map(self._pointing_here, shards)), manifest.model_copy(update=kept), self._folder)

    def _pointing_here(self, shard: StoredRun) -> StoredRun:
        """A failed trial names its log, by its place in the shard's own folder."""
        logs = f" {shard.folder.logs.relative_to(self._folder.path)}/"
        records = (
            each.model_copy(update={"reason": each.reason.replace(" logs/", logs)}) if each.reason else each
            for each in shard.records
        )
        return replace(shard, records=tuple(records))

    def _join_logs(self, before: dict[Path, int]) -> None:
        self._folder.make_logs()
        with self._folder.run_log.open("a", encoding="utf-8") as joined:
            for path in sorted(self.copy.glob("*/logs/run.log")):
                new = printable_lines(path.read_bytes()[before.get(path, 0) :].decode(errors="replace"))
                joined.writelines(f"shard {path.parent.parent.name}: {line}\n" for line in new.splitlines())
