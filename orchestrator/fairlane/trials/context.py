"""Everything that one trial is given."""

from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from fairlane.clients import connection_settings, in_java_terms, thread_role
from fairlane.clients.java_terms import CODEC
from fairlane.common.clock import ns
from fairlane.kafka.admin import total_of
from fairlane.kafka.cluster import Cluster
from fairlane.model.kinds import Kind, kind_of
from fairlane.model.study import Entry
from fairlane.model.workload import Commit, Role, Warmup, Workload
from fairlane.protocol.messages import Instance, Job, Offsets, Output, Transaction
from fairlane.runtimes.base import Program
from fairlane.trials.measure.warmup_limit import WarmupLimit
from fairlane.trials.pool import Pool
from fairlane.trials.prefill import FilledTopics
from fairlane.trials.run_context import Harness, RunContext
from fairlane.trials.topics import output_of
from fairlane.trials.workers.reuse import Lease, Terms

_ENDLESS_RECORDS = 2**31 - 1


@dataclass(frozen=True)
class TrialContext:
    run_context: RunContext
    cluster: Cluster
    workload: Workload
    entry: Entry
    pool: Pool
    topics: tuple[str, ...]
    stem: str  # names its logs and series
    warmup_limit: WarmupLimit = field(default_factory=lambda: WarmupLimit(Warmup()))
    filled: FilledTopics | None = None  # where its kind is prefilled
    lease: Lease | None = None  # None outside the rounds, where every worker is fresh

    @property
    def kind(self) -> Kind:
        return kind_of(self.workload)

    @property
    def harness(self) -> Harness:
        return self.run_context.builds.harness(self.entry)

    def harness_of(self, role: Role) -> Harness:
        return self.run_context.builds.harness(self.entry.of(role))

    @property
    def has_jit(self) -> bool:
        return any(self.harness_of(role).library.jit for role in self.kind.roles)

    @property
    def commit(self) -> Commit:
        return self.entry.commit_in(self.workload)

    @property
    def groups(self) -> dict[str, str]:
        """Each group's name, with its topic.

        A block's consumers share their topics. In a shared group each would wait for the last one's
        members to time out, and find its commits.
        """
        return {
            f"{topic}-{self.stem}-g{number}": topic
            for topic in self.topics
            for number in range(self.workload.groups)
        }

    @property
    def last_topics(self) -> tuple[str, ...]:
        """Where the records end up."""
        return tuple(map(output_of, self.topics)) if self.kind.has_output else self.topics

    @property
    def artifacts(self) -> Path:
        """Where a harness leaves files to keep with its logs."""
        return self.run_context.scratch / self.stem

    def cpus(self, role: Role) -> frozenset[int]:
        layout = self.run_context.cpus
        if not self.kind.is_followed:
            return layout.client
        return layout.producer if role == "produce" else layout.consumer

    def terms_of_reuse(self, role: Role, program: Program) -> Terms | None:
        """None if its worker neither takes a used process nor leaves one."""
        library, workload, lease = self.harness_of(role).library, self.workload, self.lease
        is_profiled = self.run_context.profilers or self.entry.of(role).options.get("profile")
        is_spoilt = self.kind.is_audited or program.pod or is_profiled
        # A used Node.js process produces more slowly than a fresh one, and warms up hardly sooner.
        is_wanted = workload.reuse == "true" or (workload.reuse == "auto" and library.is_on_jvm)
        if not lease or is_spoilt or not is_wanted or "reuse" not in library.features:
            return None
        settings = in_java_terms(self.harness.library, "produce", self.entry.settings.get("produce", {}))
        codec = workload.prefill.codec if self.kind.is_prefilled else settings.get(CODEC, "none")
        is_fresh = lease.needs_fresh or not self.kind.takes_used_workers
        return Terms(
            scenario=lease.scenario,
            program=repr((role, program.toolchain, program.command, sorted(program.cpus))),
            shape=repr(
                (codec, self.cluster.spec.security, bool(workload.groups), bool(workload.transaction))
            ),
            takes="none" if is_fresh else "alike" if workload.reuse == "auto" else "any",
            role_of=partial(thread_role, library),
        )

    def end_offsets(self) -> Offsets:
        return self.cluster.admin.end_offsets(self.topics, self.workload.partitions)

    def stored(self) -> int:
        return total_of(self.end_offsets())

    def job(self, role: Role, *, null_client: bool = False, seat: int = 0) -> Job:
        library, workload = self.harness_of(role).library, self.workload
        in_groups = role == "consume" and workload.groups and not null_client
        instances = self._members if in_groups else self._producers if role == "produce" else self._consumers
        is_static = in_groups and workload.static_members and workload.faults
        id_setting = library.settings.consume.static_member if is_static else None
        job = Job(
            role=role,
            pool=str(self.pool.save(self.run_context.scratch)),
            settings=self._settings(role) | ({id_setting: f"member-{seat + 1}"} if id_setting else {}),
            options={
                name: value
                for name, value in self.entry.of(role).options.items()
                if library.options[name].use == "job"
            },
            instances=instances(),
            partitioner="round-robin" if workload.partitioner == "round-robin" else "library",
            stamp=self.kind.record_stamp,
            commit=self.commit if in_groups and self.commit in ("sync", "async") else None,
            scratch=str(self.artifacts),
            null_client=null_client,
            headers=list(self.pool.headers),
            outstanding=self.entry.outstanding_in(workload) if role == "produce" else 0,
            work_ns=workload.work.cpu_ns if role == "consume" else 0,
            sleep_ns=workload.work.sleep_ns if role == "consume" else 0,
            audit=self.kind.is_audited,
            token_file=self.cluster.token_file(self.run_context.scratch),
        )
        changes: dict[str, object] = {}
        if self.kind.has_output and in_groups:
            output = Output(topic=self.last_topics[0], settings=self._settings("produce"))
            changes = {
                "output": output,
                "stamp": "none",
                "commit": None,
                "transaction": self._transaction(seat),
            }
        elif role == "produce" and not (self.kind.has_output or null_client):
            changes = {"transaction": self._transaction(seat)}
        return job.model_copy(update=changes)

    def reader_job(self) -> Job:
        """For the consumer at a pipeline's end, which is in no group and does no work."""
        topics = {topic: list(range(self.workload.partitions)) for topic in self.last_topics}
        plain = {
            "output": None,
            "transaction": None,
            "work_ns": 0,
            "sleep_ns": 0,
            "stamp": self.kind.record_stamp,
        }
        own = {"instances": [Instance(id=0, first=0, topics=topics)], "settings": self._settings("consume")}
        return self.job("consume").model_copy(update=plain | own)

    def _settings(self, role: Role) -> dict[str, str]:
        connection, library = (
            self.cluster.connection_over(self.workload.network),
            self.harness_of(role).library,
        )
        unjoined = f"{self.topics[0]}-{self.stem}-unjoined"
        return connection_settings(library, role, connection, unjoined) | self.entry.settings.get(role, {})

    def _transaction(self, seat: int) -> Transaction | None:
        """A member's replacement takes its id, as a StatefulSet's pod does."""
        if not (asked := self.workload.transaction):
            return None
        return Transaction(
            id=f"{self.topics[0]}-{self.stem}-t{seat}",
            records=asked.records or _ENDLESS_RECORDS,
            every_ns=ns(self.workload.longest_transaction_s),
            timeout_ms=round(1000 * asked.timeout_s),
            abort_share=asked.abort,
        )

    def _producers(self) -> list[Instance]:
        count, partitions = self.workload.instances, list(range(self.workload.partitions))
        return [
            Instance(
                id=index,
                first=index * len(self.pool) // count,
                topics=dict.fromkeys(self.topics[index % len(self.topics) :: count], partitions),
            )
            for index in range(count)
        ]

    def _members(self) -> list[Instance]:
        partitions = list(range(self.workload.partitions))
        each = 1 if self.kind.is_audited else self.workload.consumers
        seats = [(group, topic) for group, topic in self.groups.items() for _ in range(each)]
        return [
            Instance(id=index, first=0, topics={topic: partitions}, group=group)
            for index, (group, topic) in enumerate(seats)
        ]

    def _consumers(self) -> list[Instance]:
        count = self.workload.instances if self.kind.is_prefilled else 1
        everything = [(topic, index) for topic in self.topics for index in range(self.workload.partitions)]
        instances = []
        for index in range(count):
            share: dict[str, list[int]] = {}
            for topic, partition in everything[index::count]:
                share.setdefault(topic, []).append(partition)
            instances.append(Instance(id=index, first=0, topics=share))
        return instances
