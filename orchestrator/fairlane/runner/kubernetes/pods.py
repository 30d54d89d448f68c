"""A run on Kubernetes, looked after from its folder. Kubernetes does the scheduling and the retries."""

import time

from fairlane.common.errors import Exit, FairlaneError, HostError, InputError
from fairlane.results.folder import RunFolder
from fairlane.results.journal import Journal
from fairlane.results.reading import read_run
from fairlane.runner.backend import REAL
from fairlane.runner.control.leftovers import remove_from_existing_clusters
from fairlane.runner.kubernetes import objects, pod_status, volume, waiting
from fairlane.runner.kubernetes.deployment import RESULTS, read_deployment
from fairlane.runner.kubernetes.objects import ROLE_LABEL, RUN_LABEL, Object
from fairlane.runner.planning.plan import BlockHistory, blocks_of
from fairlane.runner.progress import Progress
from fairlane.runtimes.base import Say

CLEANED = "cleaned"
_FETCH_EVERY_S = 120.0  # each fetch starts pods, perhaps beside one that measures
_NEVER_RAN = "no pod started"
_FOR_THE_JOB = ("Job", "ConfigMap", "Secret")


def is_collected(folder: RunFolder) -> bool:
    """Then the folder is an ordinary run, and needs no cluster."""
    if _last_event(folder) != "finished":
        return False
    run = read_run(folder)
    return not run.manifest.unstopped and not BlockHistory(run.records).unfinished(blocks_of(run.manifest))


def _last_event(folder: RunFolder) -> str | None:
    events = reversed(Journal(folder).read())
    return next((each.event for each in events if each.event in ("started", "stopped", "finished")), None)


class Pods:
    def __init__(self, folder: RunFolder, say: Say) -> None:
        from fairlane.runner.kubernetes.cluster import KubernetesApi

        self._folder, self._say, self._journal = folder, say, Journal(folder)
        self._deployment = deployment = read_deployment(folder)
        self._name = deployment.name
        self._cluster = KubernetesApi(deployment.target.context, deployment.target.namespace)
        self._volume = volume.Volume(self._cluster, deployment, folder, say)

    def start(self) -> None:
        """Returns once the pods that run are past their preflight. A shard goes on from the volume."""
        cluster, deployment = self._cluster, self._deployment
        if self._has_live_job():
            return
        needed = objects.plan(deployment), objects.inputs(deployment), objects.job(deployment)
        self._remove_job()
        if not self._volume.exists():
            if self._volume.copy.exists():
                raise InputError(f"The volume of {self._folder.path} is gone, so it cannot go on. Run anew.")
            cluster.create(objects.volume(deployment))
        self._journal.write("started")
        try:
            for each in needed:
                cluster.create(each)
            self._say(f"Made the Job {self._name} in the namespace {cluster.namespace}.")
        except HostError as error:
            # A request that got no answer may have made the Job all the same.
            raise self._not_started(error, has_run=cluster.get("Job", self._name) is not None) from error
        try:
            waiting.until_one_starts(cluster, self._pods, self._name)
            failed = waiting.until_at_work(cluster, self._pods, lambda: not self._has_live_job(), self._say)
        except waiting.NoPodStartedError as error:
            raise self._not_started(error, has_run=False) from error
        except (HostError, KeyboardInterrupt):
            self._say_that_they_go_on()
            raise
        if failed:
            kind = FairlaneError if pod_status.exit_code_of(failed) == Exit.TRIAL_FAILED else HostError
            raise self._not_started(kind(self._describe(failed)), has_run=True)
        if not self._has_live_job():
            self.refresh()
            self._check_finished()

    def follow(self, show: Say) -> None:
        """Shows the shards' logs until the Job has ended. Ctrl-C leaves it running."""
        fetched_at, log = time.monotonic(), self._folder.run_log
        try:
            while True:
                is_over = not self._is_running()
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
                time.sleep(2 * waiting.ASK_EVERY_S)
        except KeyboardInterrupt:
            self._say_that_they_go_on()
            raise
        self._check_finished()

    def refresh(self) -> list[str]:
        """Fetches what is new, and gives a line for each shard that still has a pod."""
        is_over = not self._is_running()
        pods = sorted(self._pods(), key=lambda pod: pod["metadata"]["creationTimestamp"])
        newest = dict(sorted({pod_status.shard_of(pod): pod for pod in pods}.items()))
        self._fetch(is_final=is_over)
        if is_over:
            self._note_end(newest)
        return [f"  shard {number}: {self._state_of(pod)}" for number, pod in newest.items()]

    def stop(self) -> bool:
        """Returns only once no pod of the run is left."""
        if was_running := self._is_running():
            self._remove_job()
            self._journal.write("stopped")
        try:
            self.refresh()
        except HostError as error:
            self._say(f"{error}\nThe results stay on the volume, and `fairlane status` fetches them.")
        return was_running

    def clean(self, *, keeps_unfinished: bool = False) -> list[str]:
        """Nothing goes until each file of the volume is here, by its size and its hash."""
        if self._is_running():
            raise InputError(f"{self._folder.path} is running. `fairlane stop {self._folder.path}` ends it.")
        try:
            self.refresh()
        except FairlaneError as error:
            raise HostError(
                f"{error}\nNothing was removed, since the copy in {self._folder.path} could not be checked. "
                f"To give up what is not here: kubectl --context {self._cluster.context} --namespace "
                f"{self._cluster.namespace} delete job,configmap,secret,pvc {self._name} --ignore-not-found"
            ) from error
        removed, shards = self._remove_job(), self._volume.shards()
        for run in shards:
            manifest = run.manifest.model_copy(update={"study": self._deployment.manifest.study})
            removed += remove_from_existing_clusters(run.folder, manifest, self._say)
        can_go_on = any(run.trials for run in shards) and not is_collected(self._folder)
        if keeps_unfinished and can_go_on and self._volume.has_storage():
            raise InputError(
                f"{self._folder.path} is unfinished, so its volume alone is kept, for `fairlane resume`. "
                f"`fairlane clean {self._folder.path}` removes that too."
            )
        for pod in self._pods("reader"):
            self._cluster.delete("Pod", pod["metadata"]["name"])
        if self._cluster.delete(volume.KIND, self._name):
            removed.append(f"{volume.KIND} {self._name}")
        self._journal.write(CLEANED)
        return removed

    def _pods(self, role: str = "shard") -> list[Object]:
        selector = f"{RUN_LABEL}={self._deployment.manifest.run_id},{ROLE_LABEL}={role}"
        return self._cluster.list("Pod", label_selector=selector)

    def _has_live_job(self) -> bool:
        job = self._cluster.get("Job", self._name)
        return bool(job and not any(pod_status.has_condition(job, each) for each in ("Complete", "Failed")))

    def _is_running(self) -> bool:
        """Pods outlive a Job that has failed or was deleted."""
        return self._has_live_job() or not all(map(pod_status.has_ended, self._pods()))

    def _fetch(self, *, is_final: bool) -> None:
        """The pods tell nothing of what the volume holds: they go with their nodes."""
        marks = [each.name or each.event for each in self._journal.read()]
        # If no pod ever started, there is nothing to fetch, and a reader could not start either.
        if marks.count("started") > marks.count(_NEVER_RAN) and self._volume.has_storage():
            self._volume.fetch(is_final=is_final)

    def _remove_job(self) -> list[str]:
        removed = [f"{kind} {self._name}" for kind in _FOR_THE_JOB if self._cluster.delete(kind, self._name)]

        def left() -> list[Object]:
            for pod in (pods := self._pods()):
                if "deletionTimestamp" not in pod["metadata"]:  # it may have been parted from its Job
                    self._cluster.delete("Pod", pod["metadata"]["name"])
            return pods

        waiting.until_gone(left, self._name)
        return removed

    def _not_started(self, error: FairlaneError, *, has_run: bool) -> FairlaneError:
        self._remove_job()
        self._journal.write("stopped", name=None if has_run else _NEVER_RAN, detail=str(error))
        if has_run:
            self.stop()  # for the logs
        kind = HostError if isinstance(error, HostError) else FairlaneError
        return kind(f"{error}\n`fairlane resume` tries again, and `fairlane clean` removes the volume.")

    def _note_end(self, pods: dict[int, Object]) -> None:
        """By what has arrived here, whatever the Job says."""
        finished = sum(_last_event(run.folder) == "finished" for run in self._volume.shards())
        last = _last_event(self._folder)
        if finished == self._deployment.target.parallel:
            if last != "finished":
                self._journal.write("finished")
                REAL.write_report(self._folder, Progress(self._folder, None).say)
                self._say(f"All results are here. `fairlane clean {self._folder.path}` frees the cluster.")
        elif last in ("started", "finished") and not is_collected(self._folder):
            self._journal.write("stopped", detail=self._why_unfinished(pods))

    def _why_unfinished(self, pods: dict[int, Object]) -> str:
        if not self._volume.has_storage():
            return f"The volume {self._name} is gone, with the results that had not been fetched."
        causes = {}
        for run in self._volume.shards():
            events = Journal(run.folder).read()
            if events and events[-1].event == "stopped" and events[-1].detail:
                number = int(run.folder.path.name)
                causes[number] = f"Shard {number} stopped: {self._with_paths_here(events[-1].detail)}"
        causes |= {
            number: self._describe(pod)
            for number, pod in pods.items()
            if pod_status.phase_of(pod) == "Failed"
        }
        return (
            "\n".join(causes[each] for each in sorted(causes))
            or f"The Job {self._name} ended before its shards did."
        )

    def _check_finished(self) -> None:
        if _last_event(self._folder) != "finished":
            raise HostError(self._journal.read()[-1].detail or "The run was stopped.")

    def _describe(self, pod: Object) -> str:
        return f"Shard {pod_status.shard_of(pod)} {self._state_of(pod)}"

    def _state_of(self, pod: Object) -> str:
        return self._with_paths_here(pod_status.state_of(pod))

    def _with_paths_here(self, text: str) -> str:
        return text.replace(f" {RESULTS}/", f" {self._volume.copy}/")

    def _say_that_they_go_on(self) -> None:
        self._say("The pods go on. `fairlane status` shows how far they are, and `fairlane stop` ends them.")
