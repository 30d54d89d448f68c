"""Keeps a warm broker of the wanted set-up ready, through its failures."""

import time

from fairlane.common.clock import format_duration, seconds_since
from fairlane.common.errors import HostError
from fairlane.kafka.cluster import Cluster
from fairlane.kafka.errors import BrokerLostError, RefusedError
from fairlane.kafka.external import connect
from fairlane.kafka.launch import BrokerSite, start_cluster
from fairlane.model.study import Broker
from fairlane.runner.planning.estimate import Estimator
from fairlane.runtimes.base import Say
from fairlane.trials.block import HostFault
from fairlane.trials.broker_warmup import warm_broker
from fairlane.trials.run_context import RunContext

_TRIES = 3


class BrokerKeeper:
    def __init__(self, run_context: RunContext, say: Say) -> None:
        self._run_context = run_context
        self._say = say
        self._site = BrokerSite(
            run_context.runtime,
            run_context.cpus.broker,
            run_context.scratch,
            run_context.folder.logs / "broker.log",
        )
        self._cluster: Cluster | None = None

    @property
    def running(self) -> Broker | None:
        return self._cluster.spec if self._cluster else None

    def ready(self, spec: Broker, estimator: Estimator) -> Cluster:
        """The estimator learns how long a start takes."""
        if self._cluster and self._cluster.spec == spec:
            return self._cluster
        if spec.external:
            self.stop()
            self._cluster = connect(spec)
            return self._cluster
        for _ in range(_TRIES):
            self.stop()
            try:
                return self._start(spec, estimator)
            except (BrokerLostError, RefusedError) as error:
                cause = str(error)
                self._say(f"The broker failed in its warm-up: {cause}.")
        raise HostError(f"The broker failed in its warm-up {_TRIES} times: {cause}. See {self._site.log}.")

    def stop(self) -> None:
        if self._cluster:
            self._cluster.stop()
            self._cluster = None

    def recover_from(self, fault: HostFault) -> None:
        if not fault.lost_broker:
            return
        was_external = self.running is not None and self.running.external is not None
        self.stop()
        if was_external:
            raise HostError(
                f"The cluster stopped answering: {fault.reason}. The run's load may be the cause, so no "
                "more is sent. Check the cluster, then use `fairlane resume`."
            )

    def _start(self, spec: Broker, estimator: Estimator) -> Cluster:
        began_ns = time.monotonic_ns()
        self._say(
            f"Starting and warming Kafka {spec.version}{f', {spec.nodes} nodes' if spec.nodes > 1 else ''}."
        )
        self._run_context.journal.write("broker", name=spec.version)
        builds = self._run_context.builds
        self._cluster = start_cluster(self._site, spec, builds.brokers[spec.version], builds.relay)
        if not warm_broker(self._run_context, self._cluster):
            self._say("The broker's JIT is still busy. Each trial's own warm-up waits for it.")
        elapsed_s = seconds_since(began_ns)
        self._run_context.journal.write("broker-warm", elapsed_s=elapsed_s)
        estimator.saw_broker_start(elapsed_s)
        address = self._cluster.connection.bootstrap
        self._say(f"The broker is ready at {address}, after {format_duration(elapsed_s)}.")
        return self._cluster
