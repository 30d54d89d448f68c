"""Keeps a warm broker of the wanted set-up ready, and runs a block again after a fault of the host."""

from collections.abc import Callable

from fairlane.common.clock import format_duration
from fairlane.common.errors import HostError
from fairlane.kafka.cluster import Cluster
from fairlane.kafka.errors import BrokerLostError, RefusedError
from fairlane.model.study import Broker
from fairlane.runner.backend import Backend
from fairlane.runner.planning.estimate import Estimator
from fairlane.runtimes.base import Say
from fairlane.trials.block import HostFault
from fairlane.trials.run_context import RunContext

TRIES = 3  # of a broker's start, and of a block
Attempt = Callable[[Cluster, bool], HostFault | None]  # is told whether it is the last


class BrokerKeeper:
    def __init__(self, run_context: RunContext, backend: Backend, say: Say) -> None:
        self._run_context, self._backend, self._say = run_context, backend, say
        self._cluster: Cluster | None = None

    @property
    def running(self) -> Broker | None:
        return self._cluster.spec if self._cluster else None

    def run_with_retries(self, spec: Broker, estimator: Estimator, attempt: Attempt) -> HostFault | None:
        """Gives the last fault, if every try had one. The estimator learns how long a start takes."""
        for tries_left in reversed(range(TRIES)):
            if not (fault := attempt(self._ready(spec, estimator), not tries_left)):
                return None
            if fault.lost_broker:
                self.stop()
            if fault.lost_broker and spec.external:
                raise HostError(
                    f"The cluster stopped answering: {fault.reason}. The run's load may be the cause, so no "
                    "more is sent. Check the cluster, then use `fairlane resume`."
                )
            what = "The broker was lost" if fault.lost_broker else "The host disturbed a trial"
            then = (
                ", so the block runs again." if tries_left else " again. `fairlane resume` retries the block."
            )
            self._say(what + then)
        return fault

    def stop(self) -> None:
        if self._cluster:
            self._cluster.stop()
            self._cluster = None

    def _ready(self, spec: Broker, estimator: Estimator) -> Cluster:
        if self._cluster and self._cluster.spec == spec:
            return self._cluster
        if spec.external:
            self.stop()
            self._cluster = self._backend.open_cluster(self._run_context, spec)
            return self._cluster
        for _ in range(TRIES):
            self.stop()
            try:
                return self._start(spec, estimator)
            except (BrokerLostError, RefusedError) as error:
                cause = str(error)
                self._say(f"The broker failed in its warm-up: {cause}.")
        log = self._run_context.folder.broker_log
        raise HostError(f"The broker failed in its warm-up {TRIES} times: {cause}. See {log}.")

    def _start(self, spec: Broker, estimator: Estimator) -> Cluster:
        began_s, nodes = self._backend.now_s(), f", {spec.nodes} nodes" if spec.nodes > 1 else ""
        self._say(f"Starting and warming Kafka {spec.version}{nodes}.")
        self._run_context.journal.write("broker", name=spec.version)
        self._cluster = self._backend.open_cluster(self._run_context, spec)
        if not self._backend.warm(self._run_context, self._cluster):
            self._say("The broker's JIT is still busy. Each trial's own warm-up waits for it.")
        elapsed_s = self._backend.now_s() - began_s
        self._run_context.journal.write("broker-warm", elapsed_s=elapsed_s)
        estimator.saw_broker_start(elapsed_s)
        address = self._cluster.connection.bootstrap
        self._say(f"The broker is ready at {address}, after {format_duration(elapsed_s)}.")
        return self._cluster
