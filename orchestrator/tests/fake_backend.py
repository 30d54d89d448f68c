"""A broker, builds and trials that take no time. The rest of the runner is real, and so are its folders."""

import math
import random
import uuid
from collections import Counter
from itertools import count
from types import SimpleNamespace

from fairlane.analysis.verdicts.looks import stops_after
from fairlane.clients import in_java_terms, load_library
from fairlane.clients.java_terms import java_would_use
from fairlane.model.explanation import VerifyRequest
from fairlane.model.manifest import BuildRecord, Invocation
from fairlane.model.trial import WorkerRecord
from fairlane.results.folder import RunFolder
from fairlane.results.follow_ups import FollowUps
from fairlane.results.reading import read_manifest, read_run
from fairlane.results.starting import start_folder
from fairlane.runner.backend import Backend
from fairlane.runner.follow_up import verify
from fairlane.runner.lab import FollowUpLab
from fairlane.runner.planning.create import propose, propose_shard
from fairlane.runner.progress import Progress
from fairlane.runner.session import work_on
from fairlane.runner.setup import set_up
from fairlane.runner.signals import Interrupts
from fairlane.trials.block import BlockRunner
from fairlane.trials.outcome import Outcome, Results, WorkerFacts

CRASH = Outcome("failed", "it crashed", "client")
PAUSE = Outcome.disturbed_by_host("the host was paused")
LOST_BROKER = Outcome.disturbed_by_host("the broker ended", lost_broker=True)
_NOISY = ("msgs_per_s", "cpu_s_per_million", "e2e_p99_ms")


class Killed(BaseException):
    """Like `kill -9`, it gives the runner no chance to note that it stopped."""


class FakeBackend(Backend):
    """`respond` takes a client's name and its settings in force, and gives figures or an Outcome."""

    def __init__(self, respond=lambda *_: {"msgs_per_s": 1e5}, *, seed=0, noise=0.0, drift=0.0):
        self.respond, self.noise, self.drift, self.random = respond, noise, drift, random.Random(seed)
        self.trial_s = lambda client: 1.0
        self.broker_start_s = self.clock_s = 0.0
        self.planted = {}  # by a trial's number, from 1: an Outcome, or an exception to raise
        self.build_key = "first"
        self.counts = Counter()  # of trials, brokers and reports

    def create(self, study, out, *, seed=1, shard=None, **invocation):
        asked = Invocation(study=str(study), **invocation)
        proposal = propose_shard(asked, seed, "process", *shard) if shard else propose(asked, seed, "process")
        builds = self.build(proposal.study).records()
        start_folder(
            folder := RunFolder(out), proposal.manifest(f"test-{uuid.uuid4().hex[:12]}", builds=builds)
        )
        return folder

    def run(self, study, out, **flags):
        return self.resume(self.create(study, out, **flags))

    def resume(self, folder):
        work_on(folder, _Unwatched(), backend=self)
        return read_run(folder)

    def verify(self, folder, budget_s=3600):
        verify(folder, VerifyRequest(budget_s=budget_s), None, self)
        return list(FollowUps(folder).findings())

    def labs(self, folder, stack):
        """Any number of labs for this run, each with nothing on record."""
        manifest = read_manifest(folder)
        setup = stack.enter_context(set_up(folder, manifest, Progress(folder, None), Interrupts(), self))
        for number in count():
            follow_ups = FollowUps(folder, f"lab-{number}")
            follow_ups.prepare()
            yield FollowUpLab(setup, read_run(folder), follow_ups, 1e9)

    def now_s(self):
        return self.clock_s

    def build(self, study, *_):
        return _Builds(study, self.build_key)

    def open_cluster(self, run_context, spec):
        self.counts["brokers"] += 1
        self.clock_s += self.broker_start_s
        return SimpleNamespace(spec=spec, connection=SimpleNamespace(bootstrap="nowhere"), stop=lambda: None)

    def warm(self, run_context, cluster):
        return True

    def block_runner(self, run_context, recorder):
        runner = _Runner(run_context, recorder)
        runner.backend, runner.builds = self, run_context.builds
        return runner

    def write_report(self, folder, say):
        self.counts["reports"] += 1

    def stops_after(self, folder, round_):
        return stops_after(read_run(folder), round_)

    def outcome(self, entry, library, spell):
        self.counts["trials"] += 1
        if isinstance(planted := self.planted.get(self.counts["trials"]), BaseException):
            raise planted
        workers = [_worker(library, role, given) for role, given in entry.settings.items()]
        in_force = {name: value for each in workers for name, value in each.effective.items()}
        if isinstance(found := planted or self.respond(entry.client, in_force), Outcome):
            return found
        figures = {
            name: value * math.exp(spell + self.random.gauss(0, self.noise)) if name in _NOISY else value
            for name, value in found.items()
        }
        flags = {"cold": ""} if figures.pop("is_cold", False) else {}
        if reported := figures.pop("reports", None):
            workers = [each.model_copy(update={"common": each.common | reported}) for each in workers]
        return Outcome(results=Results(figures, flags=flags), evidence=WorkerFacts(workers=tuple(workers)))


class _Runner(BlockRunner):
    def run_together(self, cluster, drafts, stack):
        backend = self.backend
        spell = backend.random.gauss(0, backend.drift)  # the host's speed, which turns share
        for draft in drafts:
            entry = draft.slot.entry
            draft.outcome = backend.outcome(entry, self.builds.harness(entry).library, spell)
            draft.elapsed_s = backend.trial_s(entry.client)
            backend.clock_s += draft.elapsed_s


class _Builds:
    brokers = {}

    def __init__(self, study, key):
        self._clients = {each.name: each for each in study.clients}
        self._record = BuildRecord(name="every library", version="1", key=key, source_sha256="")

    def add(self, other):
        self._clients |= other._clients

    def harness(self, entry):
        client = self._clients[entry.client]
        library = load_library(client.library).at(client.version, entry.options)
        return SimpleNamespace(library=library, build=SimpleNamespace(record=self._record))

    def records(self):
        return (self._record,)

    def check_intact(self):
        pass


class _Unwatched:
    def say(self, *_):
        pass

    def show(self, *_):
        pass


def _worker(library, role, given):
    known = library.settings
    effective = java_would_use(role, given) if known.java_names else known.of(role).defaults | given
    return WorkerRecord(
        role=role, cpus="1", effective=effective, common=in_java_terms(library, role, effective)
    )
