"""A run on Kubernetes, looked after from its folder. Kubernetes does the scheduling and the retries."""

import os
import time
from collections.abc import Callable
from pathlib import Path

from fairlane.model.errors import HostError, InputError
from fairlane.results.folder import RunFolder
from fairlane.results.journal import Journal
from fairlane.results.merging import merged_manifest, one_of_each, write_merged
from fairlane.results.reading import StoredRun, read_run
from fairlane.results.writing import writing_to
from fairlane.runner.kubernetes import objects, parcels, trouble
from fairlane.runner.kubernetes.deployment import places_in_pods, read_deployment, relocated
from fairlane.runner.kubernetes.objects import ROLE_LABEL, RUN_LABEL, Object
from fairlane.runner.leftovers import remove_from_existing_clusters
from fairlane.runner.plan import History, blocks_of
from fairlane.runner.progress import Progress, printable
from fairlane.runner.rounds import refresh_report
from fairlane.runtimes.base import Say
from fairlane.runtimes.locks import cache_lock

_ASK_EVERY_S = 1.0
_FETCH_EVERY_S = 120.0  # each fetch starts a pod, perhaps beside one that measures
_PATIENCE_S = 600.0  # for a new node, and its pull of the image
_NEVER_RAN = "no pod started"
_FOR_THE_JOB = ("Job", "ConfigMap", "Secret")


def is_collected(folder: RunFolder) -> bool:
    """Then the folder is an ordinary run, and needs no cluster."""
    if _last_event(folder) != "finished":
        return False
    run = read_run(folder)
    return not History(run.records).unfinished(blocks_of(run.manifest))


def _last_event(folder: RunFolder) -> str | None:
    events = reversed(Journal(folder).read())
    return next((each.event for each in events if each.event in ("started", "stopped", "finished")), None)


class Pods:
    def __init__(self, folder: RunFolder, say: Say) -> None:
        from fairlane.runner.kubernetes.cluster import Cluster

        self._folder, self._say, self._journal = folder, say, Journal(folder)
        self._deployment = deployment = read_deployment(folder)
        self._name, self._shards = deployment.name, folder.path / "shards"
        self._cluster = Cluster(deployment.target.context, deployment.target.namespace)
        self._patience_s = float(os.environ.get("FAIRLANE_POD_PATIENCE_S") or _PATIENCE_S)

    def start(self) -> None:
        """Returns once a pod runs. A shard goes on from what the volume holds."""
        cluster, deployment = self._cluster, self._deployment
        job = cluster.get("Job", self._name)
        if job and not self._has_ended(job):
            return
        needed = objects.plan(deployment), objects.inputs(deployment), objects.job(deployment)
        self._remove_job()
        if not cluster.get("PersistentVolumeClaim", self._name):
            if self._shards.exists():
                raise InputError(f"The volume of {self._folder.path} is gone, so it cannot go on. Run anew.")
            cluster.create(objects.volume(deployment))
        self._journal.write("started")
        try:
            for each in needed:
                cluster.create(each)
            self._say(f"Made the Job {self._name} in the namespace {cluster.namespace}.")
            self._await_start(self._pods, (self._name,))
        except HostError as error:
            self._remove_job()
            self._journal.write("stopped", name=_NEVER_RAN, detail=str(error))
            raise HostError(
                f"{error}\n`fairlane resume` tries again, and `fairlane clean` removes the volume."
            ) from error

    def follow(self, show: Say) -> None:
        """Shows the shards' logs until the Job has ended. Ctrl-C leaves it running."""
        fetched_at, log = time.monotonic(), self._folder.run_log
        try:
            while True:
                job = self._cluster.get("Job", self._name)
                is_over = job is None or self._has_ended(job)
                if is_over or time.monotonic() > fetched_at + _FETCH_EVERY_S:
                    start = log.stat().st_size if log.exists() else 0
                    self.refresh()
                    fetched_at = time.monotonic()
                    for line in (
                        log.read_bytes()[start:].decode(errors="replace").splitlines() if log.exists() else ()
                    ):
                        show(line)
                if is_over:
                    break
                time.sleep(2 * _ASK_EVERY_S)
        except KeyboardInterrupt:
            self._say(
                "The pods go on. `fairlane status` shows how far they are, and `fairlane stop` ends them."
            )
            raise
        if _last_event(self._folder) != "finished":
            raise HostError(self._journal.read()[-1].detail or "The run was stopped.")

    def refresh(self) -> list[str]:
        """Fetches what is new, and gives a line for each shard."""
        job, pods = self._cluster.get("Job", self._name), self._pods()
        has_results = self._shards.exists() or any(trouble.phase_of(pod) != "Pending" for pod in pods)
        if has_results or (job is None and self._may_have_run() and self._is_bound()):
            self._fetch()
        newest = {
            trouble.shard_of(pod): pod
            for pod in sorted(pods, key=lambda pod: pod["metadata"]["creationTimestamp"])
        }
        if _last_event(self._folder) == "started" and (job is None or self._has_ended(job)):
            self._note_end(job, newest)
        return [f"  shard {number}: {_state_of(pod)}" for number, pod in sorted(newest.items())]

    def stop(self) -> bool:
        job = self._cluster.get("Job", self._name)
        if was_running := bool(job and not self._has_ended(job)):
            self._remove_job()
            self._journal.write("stopped")
        self.refresh()
        return was_running

    def clean(self) -> list[str]:
        """The volume goes only once its results are here."""
        job = self._cluster.get("Job", self._name)
        if job and not self._has_ended(job):
            raise InputError(f"{self._folder.path} is running. `fairlane stop` ends it.")
        if not is_collected(self._folder):
            self.refresh()
        removed = self._remove_job()
        for pod in self._pods("reader"):
            self._cluster.delete("Pod", pod["metadata"]["name"])
        if self._cluster.delete("PersistentVolumeClaim", self._name):
            removed.append(f"PersistentVolumeClaim {self._name}")
        for run in self._local_shards():
            manifest = run.manifest.model_copy(update={"study": self._deployment.manifest.study})
            removed += remove_from_existing_clusters(run.folder, manifest, self._say)
        return removed

    def _pods(self, role: str = "shard") -> list[Object]:
        selector = f"{RUN_LABEL}={self._deployment.manifest.run_id},{ROLE_LABEL}={role}"
        return self._cluster.list("Pod", label_selector=selector)

    def _may_have_run(self) -> bool:
        """If not, there is nothing to fetch, and a reader could not start either."""
        marks = [each.name or each.event for each in self._journal.read()]
        return marks.count("started") > marks.count(_NEVER_RAN)

    def _is_bound(self) -> bool:
        claim = self._cluster.get("PersistentVolumeClaim", self._name) or {}
        return bool(claim.get("status", {}).get("phase") == "Bound")

    @staticmethod
    def _has_ended(job: Object) -> bool:
        return trouble.has_condition(job, "Complete") or trouble.has_condition(job, "Failed")

    def _remove_job(self) -> list[str]:
        removed = [f"{kind} {self._name}" for kind in _FOR_THE_JOB if self._cluster.delete(kind, self._name)]
        deadline = time.monotonic() + self._patience_s + 120
        while self._pods():
            if time.monotonic() > deadline:
                raise HostError(f"The pods of {self._name} do not end. `kubectl get pods` shows their nodes.")
            time.sleep(_ASK_EVERY_S)
        return removed

    def _await_start(self, look: Callable[[], list[Object]], others: tuple[str, ...] = ()) -> None:
        deadline = time.monotonic() + self._patience_s
        while set(map(trouble.phase_of, pods := look())) <= {"Pending"}:
            if cause := next(filter(None, map(trouble.cannot_start, pods)), None):
                raise HostError(printable(cause))
            if time.monotonic() > deadline:
                names = (*others, *(pod["metadata"]["name"] for pod in pods[:1]))
                selectors = (f"type=Warning,involvedObject.name={name}" for name in names)
                warnings = [
                    event for each in selectors for event in self._cluster.list("Event", field_selector=each)
                ]
                raise HostError(printable(trouble.why_waiting(pods, warnings)))
            time.sleep(_ASK_EVERY_S)

    def _note_end(self, job: Object | None, pods: dict[int, Object]) -> None:
        if job and trouble.has_condition(job, "Complete"):
            self._journal.write("finished")
            refresh_report(self._folder, Progress(self._folder, None))
            self._say(f"All results are here. `fairlane clean {self._folder.path}` frees the cluster.")
            return
        failed = [
            f"Shard {number} {_state_of(pod)}"
            for number, pod in pods.items()
            if trouble.phase_of(pod) == "Failed"
        ]
        self._journal.write("stopped", detail="\n".join(failed) or f"The Job {self._name} was deleted.")

    def _fetch(self) -> None:
        with cache_lock(self._name, "the results of this run", self._say), writing_to(self._shards):
            logs_before = {path: path.stat().st_size for path in self._shards.glob("*/logs/run.log")}
            while self._fetch_parcel():
                pass
            self._join_logs(logs_before)
            if shards := self._local_shards():
                whole = self._deployment.manifest
                manifest = merged_manifest(one_of_each(shards, self._say), whole.run_id)
                ours = relocated(
                    manifest.study, {place: path for path, place in places_in_pods(whole.study).items()}
                )
                kept = {"study": ours, "engine": whole.engine, "created_at": whole.created_at}
                write_merged(shards, manifest.model_copy(update=kept), self._folder)

    def _fetch_parcel(self) -> bool:
        cluster = self._cluster
        name = cluster.create(objects.reader(self._deployment, parcels.held_in(self._shards)))["metadata"][
            "name"
        ]
        try:
            self._await_start(lambda: [pod] if (pod := cluster.get("Pod", name)) else [])
            while (pod := cluster.get("Pod", name)) and trouble.phase_of(pod) == "Running":
                time.sleep(_ASK_EVERY_S / 2)
            if not pod or trouble.phase_of(pod) != "Succeeded":
                raise HostError(
                    f"The pod that reads the results {_state_of(pod) if pod else 'was deleted'}. Try again."
                )
            return parcels.unpack(cluster.log(name), self._shards)
        except ValueError as error:
            raise HostError(
                f"The log of {name} came cut short ({error}). The results are safe; try again."
            ) from error
        finally:
            cluster.delete("Pod", name)

    def _local_shards(self) -> list[StoredRun]:
        return [read_run(RunFolder(path.parent)) for path in sorted(self._shards.glob("*/manifest.json"))]

    def _join_logs(self, before: dict[Path, int]) -> None:
        self._folder.make_logs()
        with self._folder.run_log.open("a", encoding="utf-8") as joined:
            for path in sorted(self._shards.glob("*/logs/run.log")):
                lines = printable(
                    path.read_bytes()[before.get(path, 0) :].decode(errors="replace")
                ).splitlines()
                joined.writelines(f"shard {path.parent.parent.name}: {line}\n" for line in lines)


def _state_of(pod: Object) -> str:
    phase = trouble.phase_of(pod)
    if phase == "Failed":
        return f"failed: {printable(trouble.last_words(pod))}"
    waiting = trouble.cannot_start(pod) or "waits for a node"
    return {"Pending": printable(waiting), "Succeeded": "finished"}.get(phase, phase.lower())
