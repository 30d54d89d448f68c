"""What a run on Kubernetes consists of. It is kept in the run's folder, and each pod gets a copy."""

import hashlib
from pathlib import Path, PurePath

from pydantic import ValidationError

from fairlane.common.errors import InputError
from fairlane.common.files import POD_INPUTS
from fairlane.model.base import Frozen
from fairlane.model.manifest import Manifest, Shard
from fairlane.model.study import Study
from fairlane.results.folder import RunFolder

# In a pod, and in its image.
HOME = Path("/opt/fairlane")
PLAN = Path("/run/fairlane/plan/plan.json.gz")
RESULTS = Path("/results")
USER = 10001
JOB_ID = "FAIRLANE_JOB_ID"  # a variable, with a new value for each `run` and `resume`
AT_WORK = "Past the preflight, and at work."  # a line of its log


class Target(Frozen):
    """The flags of `run`."""

    parallel: int = 1
    image: str
    namespace: str | None = None
    context: str | None = None
    pod_cpus: int = 4
    pod_memory: str = "12GiB"
    storage_class: str | None = None
    node_selector: tuple[str, ...] = ()  # each KEY=VALUE
    tolerate: tuple[str, ...] = ()  # each KEY, or KEY=VALUE


class Deployment(Frozen):
    target: Target
    memory_bytes: int
    manifest: Manifest  # of the whole study, fitted once
    shards: tuple[Shard, ...]
    libraries: dict[str, str] = {}  # the hash of each one's source, which the image must hold

    @property
    def loads_existing_cluster(self) -> bool:
        return any(each.broker.external for each in self.manifest.study.scenarios)

    @property
    def name(self) -> str:
        """Of the Job, and of each object that goes with it."""
        return f"fairlane-{self.manifest.run_id}"


def read_deployment(folder: RunFolder) -> Deployment:
    try:
        return Deployment.model_validate_json(folder.deployment.read_bytes())
    except (OSError, ValidationError) as error:
        raise InputError(f"{folder.deployment} cannot be read. Restore it from a copy of the run.") from error


def own_libraries(study: Study) -> dict[str, Path]:
    """Each folder of the user's, with its place in the image."""
    folders = sorted({client.library for client in study.clients if PurePath(client.library).is_absolute()})
    return {folder: HOME / "libraries" / PurePath(folder).name for folder in folders}


def samples(study: Study) -> dict[str, Path]:
    return {file: _input(file, "sample") for each in study.scenarios if (file := each.workload.payload.file)}


def cluster_files(study: Study) -> dict[str, Path]:
    files = (each.broker.external.properties for each in study.scenarios if each.broker.external)
    return {file: _input(file, "connection") for file in files}


def _input(path: str, kind: str) -> Path:
    return POD_INPUTS / f"{hashlib.sha256(path.encode()).hexdigest()[:8]}.{kind}"


def places_in_pods(study: Study) -> dict[str, str]:
    return {
        path: str(place)
        for path, place in (own_libraries(study) | samples(study) | cluster_files(study)).items()
    }


def relocated(study: Study, places: dict[str, str]) -> Study:
    def move(value: object) -> object:
        if isinstance(value, dict):
            return {key: move(each) for key, each in value.items()}
        if isinstance(value, list):
            return [move(each) for each in value]
        return places.get(value, value) if isinstance(value, str) else value

    return Study.model_validate(move(study.model_dump(mode="json")))
