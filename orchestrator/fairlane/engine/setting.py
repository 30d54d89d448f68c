"""Everything that one trial is given."""

from dataclasses import dataclass
from pathlib import Path

from fairlane.clients import connection_settings
from fairlane.engine.pool import Pool
from fairlane.engine.rig import Harness, Rig
from fairlane.kafka.admin import total_of
from fairlane.kafka.cluster import Cluster
from fairlane.model.study import Entry, Role, Workload
from fairlane.protocol.messages import Instance, Job, Offsets


@dataclass(frozen=True)
class Setting:
    rig: Rig
    cluster: Cluster
    workload: Workload
    entry: Entry
    pool: Pool
    topics: tuple[str, ...]
    stem: str  # names its logs and series

    @property
    def harness(self) -> Harness:
        return self.rig.builds.harness(self.entry)

    @property
    def keepsakes(self) -> Path:
        """Where a harness leaves files to keep with its logs."""
        return self.rig.scratch / self.stem

    def cpus(self, role: Role) -> frozenset[int]:
        layout = self.rig.cpus
        if self.workload.kind != "latency":
            return layout.client
        return layout.producer if role == "produce" else layout.consumer

    def end_offsets(self) -> Offsets:
        return self.cluster.admin.end_offsets(self.topics, self.workload.partitions)

    def stored(self) -> int:
        return total_of(self.end_offsets())

    def job(self, role: Role, *, null_client: bool = False) -> Job:
        library, workload = self.harness.library, self.workload
        return Job(
            role=role,
            pool=str(self.pool.save(self.rig.scratch)),
            settings=connection_settings(library, role, self.cluster.bootstrap)
            | self.entry.settings.get(role, {}),
            options={
                name: value
                for name, value in self.entry.options.items()
                if library.options[name].use == "job"
            },
            instances=self._producers() if role == "produce" else self._consumers(),
            partitioner="round-robin" if workload.partitioner == "round-robin" else "library",
            stamp=workload.stamp if workload.kind == "latency" else "none",
            scratch=str(self.keepsakes),
            null_client=null_client,
        )

    def _producers(self) -> list[Instance]:
        count, partitions = self.workload.instances, list(range(self.workload.partitions))
        return [
            Instance(
                id=index,
                first=index * len(self.pool) // count,
                topics={self.topics[index % len(self.topics)]: partitions},
            )
            for index in range(count)
        ]

    def _consumers(self) -> list[Instance]:
        count = self.workload.instances if self.workload.kind == "consume" else 1
        everything = [(topic, index) for topic in self.topics for index in range(self.workload.partitions)]
        instances = []
        for index in range(count):
            share: dict[str, list[int]] = {}
            for topic, partition in everything[index::count]:
                share.setdefault(topic, []).append(partition)
            instances.append(Instance(id=index, first=0, topics=share))
        return instances
