"""A Kubernetes namespace in memory, for what a real one does not do on demand. Its readers really run."""

import subprocess
import sys
from itertools import count

from fairlane.runner.kubernetes.deployment import AT_WORK, RESULTS

INDEX = "batch.kubernetes.io/job-completion-index"


class MadeUpCluster:
    context, namespace = "made-up", "bench"

    def __init__(self, volume):
        self.volume, self.objects, self.logs, self._numbers = volume, {}, {}, count()
        self.spoil = lambda chunk: chunk
        self.steps = []  # one happens at each look at the shards' pods, once there is a Job
        self.on_job = lambda: self.pod(0, "Running", f"{AT_WORK}\n")
        self.looks_until_gone = 0

    def kinds(self):
        return {kind for kind, _ in self.objects}

    def pod(self, index, phase, log="", **state):
        name = f"shard-{index}"
        self.logs[name] = log.encode()
        self.objects["Pod", name] = {
            "metadata": {"name": name, "annotations": {INDEX: index}, "creationTimestamp": "1"},
            "spec": {"containers": [{"image": "image"}]},
            "status": {"phase": phase, "containerStatuses": [{"state": state}]},
        }

    def end_job(self, condition="Complete"):
        """An autoscaler then takes the nodes, and the pods with them."""
        (job,) = (each for (kind, _), each in self.objects.items() if kind == "Job")
        job["status"] = {"conditions": [{"type": condition, "status": "True"}]}
        self.forget("Pod")

    def forget(self, *kinds):
        self.objects = {key: each for key, each in self.objects.items() if key[0] not in kinds}

    def create(self, body):
        name = body["metadata"].setdefault("name", f"reader-{next(self._numbers)}")
        self.objects[body["kind"], name] = body
        if body["kind"] == "PersistentVolumeClaim":
            body["status"] = {"phase": "Bound"}
            self.volume.mkdir()
        elif body["kind"] == "Job":
            self.on_job()
        elif body["kind"] == "Pod":
            (container,) = body["spec"]["containers"]
            words = [str(self.volume) if each == str(RESULTS) else each for each in container["command"][1:]]
            env = {each["name"]: each["value"] for each in container["env"]}
            self.logs[name] = self.spoil(subprocess.check_output([sys.executable, "-S", *words], env=env))
            body["status"] = {"phase": "Succeeded"}
        return body

    def get(self, kind, name):
        return self.objects.get((kind, name))

    def list(self, kind, label_selector="", **_selectors):
        role = label_selector.rpartition("=")[2]
        if role == "shard" and self.steps and "Job" in self.kinds():
            self.steps.pop(0)()
        if any("deletionTimestamp" in each["metadata"] for each in self.objects.values()):
            self.looks_until_gone -= 1
            if not self.looks_until_gone:
                self.forget("Pod")
        return [each for (its, name), each in self.objects.items() if its == kind and name.startswith(role)]

    def delete(self, kind, name):
        if kind == "Pod" and self.looks_until_gone and name.startswith("shard"):
            self.objects[kind, name]["metadata"]["deletionTimestamp"] = "now"
            return True
        return self.objects.pop((kind, name), None) is not None

    def log(self, pod):
        return self.logs[pod]
