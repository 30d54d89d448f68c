"""One broker on which many small studies run, block by block, inside this process."""

import uuid
from contextlib import contextmanager
from dataclasses import replace

from fairlane.model.manifest import Invocation
from fairlane.results.folder import RunFolder
from fairlane.results.journal import Journal
from fairlane.results.writing import append_line
from fairlane.runner.control.leftovers import registered
from fairlane.runner.planning.create import propose
from fairlane.runner.planning.plan import plan_blocks, sharing_turns
from fairlane.runtimes.cache import scratch_dir
from fairlane.trials.block import BlockRunner
from fairlane.trials.broker_warmup import warm_broker
from fairlane.trials.run_context import RunContext, build_all


class SharedBroker:
    def __init__(self, run_context, cluster):
        self.run_context = run_context
        self.cluster = cluster
        self.records = []

    def run(self, study_path, **options):
        """The study's measured trials, in the order in which they ran."""
        self._study = proposal_for(study_path).study
        builds = build_all(self._study, self.run_context.runtime, print)
        self._runner = BlockRunner(replace(self.run_context, builds=builds), self)
        return self.run_again(**options)

    def run_again(self, order=lambda block: block.number):
        self.records = []
        pending = sorted(plan_blocks(self._study, seed=1), key=order)
        try:
            while pending:
                blocks = sharing_turns(pending)
                with self._runner:
                    self._runner.run(self.cluster, *blocks, is_last_try=True)
                del pending[: len(blocks)]
        finally:
            self.run_context.idle_workers.clear()
        return [trial for trial in self.records if trial.purpose == "measure"]

    def beginning(self, block, slot):
        pass

    def record(self, trial):
        self.records.append(trial)
        append_line(self.run_context.folder.trials, trial)


def proposal_for(study_path):
    return propose(Invocation(study=str(study_path)), 1, "process")


def new_run_id():
    return f"test-{uuid.uuid4().hex[:12]}"


@contextmanager
def shared_broker(runtime, run_id, study_path, settings=None, *, logs_requests=False):
    """The broker is the one that this study asks for, and its logs go beside the study."""
    proposal, folder = proposal_for(study_path), RunFolder(study_path.parent / run_id)
    folder.logs.mkdir(parents=True)
    with registered(runtime, run_id):
        builds = build_all(proposal.study, runtime, print)
        run_context = RunContext(
            runtime, proposal.cpus, builds, folder, Journal(folder), scratch_dir(run_id), run_id
        )
        spec = proposal.study.scenarios[0].broker
        spec = spec.model_copy(update={"settings": spec.settings | (settings or {})})
        cluster = run_context.start_cluster(spec, logs_requests=logs_requests)
        try:
            warm_broker(run_context, cluster)
            yield SharedBroker(run_context, cluster)
        finally:
            cluster.stop()
