"""How far a run has got, read from its folder alone."""

from dataclasses import dataclass
from typing import Literal

from fairlane.results.folder import RunFolder
from fairlane.results.follow_ups import FollowUps
from fairlane.results.journal import Event, Journal
from fairlane.results.lock import running_pid
from fairlane.results.merging import how_to_finish
from fairlane.results.reading import read_run
from fairlane.runner.planning.capacity import rate_groups
from fairlane.runner.planning.estimate import Estimator, spent_s
from fairlane.runner.planning.plan import BlockHistory, blocks_of

State = Literal["running", "finished", "stopped", "died"]


@dataclass(frozen=True)
class Failure:
    scenario: str
    client: str
    round: int
    status: str
    reason: str | None


@dataclass(frozen=True)
class Status:
    run: str
    study: str
    state: State
    pid: int | None
    done: int
    total: int
    seconds_left: float
    failures: list[Failure]
    stopped_by: str | None  # the error that stopped it
    follow_ups: State | None  # of the last `explain --verify`
    search_trials: int | None  # of `tune` or `bisect`, while it searches; `done` and `total` count its proof
    spoilt_blocks: int  # of a finished run: the host disturbed every try, and a resume runs them again
    merge_advice: str | None  # of a merged run with trials to come, which no resume can run

    def progress(self, between: str) -> str:
        if self.search_trials is not None:
            return f"{self.search_trials} trials of the search"
        return f"{self.done}{between}{self.total} trials, {len(self.failures)} failed"


def read_status(folder: RunFolder) -> Status:
    # The lock first: a run that ends just now has written its last event by the time that it lets go.
    pid = running_pid(folder)
    run, events = read_run(folder), Journal(folder).read()
    manifest, history = run.manifest, BlockHistory(run.records)
    pending = history.unfinished(blocks_of(manifest))
    last = next(
        (event for event in reversed(events) if event.event in ("started", "stopped", "finished")), None
    )
    state = _state(pid, last, is_complete=not pending and not manifest.unstopped)
    if state == "died" and folder.deployment.exists():  # its pods need no process here
        state = "running"
    to_come = [] if state == "finished" else pending
    broker_events = [event.event for event in events if event.event in ("started", "broker", "broker-warm")]
    has_broker = bool(pid and pending) and broker_events[-1:] == ["broker-warm"]
    estimator = Estimator(manifest.study, manifest.cpus, events)
    seconds_left = estimator.seconds(to_come, pending[0].scenario.broker if has_broker else None)
    seconds_left += estimator.probes_s(rate_groups(manifest.own_study, manifest.capacities))
    seconds_left /= manifest.shards or 1
    if manifest.unstopped and manifest.sequential and manifest.sequential.budget_s:
        seconds_left = max(0, manifest.sequential.budget_s - spent_s(run.records, events))
    searched = (
        FollowUps(folder, "tune" if manifest.tuning else "bisect").trials() if manifest.is_searching else None
    )
    if manifest.search and searched is not None:
        seconds_left = max(0, manifest.search.budget_s - spent_s([*run.records, *searched], events))
    is_merged = manifest.shards and not folder.deployment.exists()
    return Status(
        run=str(folder.path),
        study=manifest.study.name,
        state=state,
        pid=pid,
        done=len(run.trials),
        total=manifest.planned_trials,
        seconds_left=round(seconds_left),
        failures=[
            Failure(trial.scenario, trial.client, trial.round, trial.status, trial.reason)
            for trial in run.trials
            if trial.status in ("failed", "invalid")
        ],
        stopped_by=last.detail if last and state == "stopped" else None,
        follow_ups=_follow_up_state(pid, events),
        search_trials=None if searched is None else sum(each.purpose == "measure" for each in searched),
        spoilt_blocks=len(pending) - len(to_come),
        merge_advice=how_to_finish(folder) if is_merged and pending else None,
    )


def _follow_up_state(pid: int | None, events: list[Event]) -> State | None:
    names = [
        event.event for event in events if event.event.startswith("explain-") or event.event == "started"
    ]
    if not names or names[-1] == "started":
        return None
    if names[-1] == "explain-finished":
        return "finished"
    return "stopped" if names[-1] == "explain-stopped" else "running" if pid else "died"


def _state(pid: int | None, last: Event | None, *, is_complete: bool) -> State:
    if pid:
        return "running"
    if is_complete or (last and last.event == "finished"):
        return "finished"
    return "stopped" if last and last.event == "stopped" else "died"
