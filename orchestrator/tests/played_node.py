"""Plays a Kubernetes node: runs each pod's own command in its own image, and reports its status and log."""

import base64
import json
import os
import ssl
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import docker
from docker.types import Mount
from kubernetes import client, config

NAME = "played"
LABEL = "fairlane.test-node"


def plain(answer):
    return json.loads(answer.data)


class PlayedNode:
    """Only one shard's pod runs at a time, since this host has the CPUs for one."""

    def __init__(self, kubeconfig, folder):
        self.api = client.CoreV1Api(config.new_client_from_config(str(kubeconfig)))
        self.engine, self.folder = docker.from_env(timeout=300), folder
        self.containers, self.logs, self.failure = {}, {}, None
        self._ended, self._stopping = set(), threading.Event()
        self._thread = threading.Thread(target=self._keep_working)

    def __enter__(self):
        self._server = self._serve_logs()
        room = {"cpu": "16", "memory": "64Gi", "pods": "50"}
        status = {
            "capacity": room,
            "allocatable": room,
            "addresses": [{"type": "InternalIP", "address": "127.0.0.1"}],
            "daemonEndpoints": {"kubeletEndpoint": {"Port": self._server.server_port}},
            "conditions": [{"type": "Ready", "status": "True"}],
        }
        metadata = {"name": NAME, "labels": {"kubernetes.io/hostname": NAME}}
        self.api.create_node({"metadata": metadata, "status": status}, _preload_content=False)
        self._patch(self.api.patch_node, NAME, body={"spec": {"taints": None}})
        self._thread.start()
        return self

    def __exit__(self, *_error):
        self._stopping.set()
        self._thread.join()
        self._server.shutdown()
        for container in self.engine.containers.list(all=True, filters={"label": f"{LABEL}={self.folder}"}):
            container.remove(force=True)
        assert self.failure is None, self.failure

    def pods(self):
        return plain(self.api.list_pod_for_all_namespaces(_preload_content=False))["items"]

    def running_shard(self):
        return next((name for name in list(self.containers) if "reader" not in name), None)

    def _keep_working(self):
        while not self._stopping.wait(0.4):
            try:
                self._provide_volumes()
                for pod in self.pods():
                    if pod["spec"].get("nodeName") == NAME:
                        self._look_after(pod)
            except client.ApiException as error:
                self.failure = self.failure if error.status in (404, 409) else error
            except Exception as error:
                self.failure = error

    def _provide_volumes(self):
        for claim in plain(self.api.list_persistent_volume_claim_for_all_namespaces(_preload_content=False))[
            "items"
        ]:
            name, spec = claim["metadata"]["name"], claim["spec"]
            if not (self.folder / name).exists() and "storageClassName" not in spec:
                volume = {
                    "capacity": spec["resources"]["requests"],
                    "accessModes": spec["accessModes"],
                    "hostPath": {"path": str(self.folder / name)},
                    "claimRef": {"name": name, "namespace": claim["metadata"]["namespace"]},
                }
                self.api.create_persistent_volume(
                    {"metadata": {"name": name}, "spec": volume}, _preload_content=False
                )
                (self.folder / name).mkdir()

    def _look_after(self, pod):
        name, is_deleted = pod["metadata"]["name"], "deletionTimestamp" in pod["metadata"]
        if container := self.containers.get(name):
            if is_deleted:
                container.stop(timeout=pod["spec"]["terminationGracePeriodSeconds"])
            container.reload()
            if container.status == "exited":
                self._report_end(pod, container)
        elif name not in self._ended and is_deleted:
            self._ended.add(name)
            self._report(pod, "Failed", {"terminated": {"exitCode": 137, "reason": "ContainerStatusUnknown"}})
        elif is_deleted:
            self.api.delete_namespaced_pod(
                name, pod["metadata"]["namespace"], grace_period_seconds=0, _preload_content=False
            )
        elif name not in self._ended and ("reader" in name or not self.running_shard()):
            self._start(pod)

    def _start(self, pod):
        (own,), security = pod["spec"]["containers"], pod["spec"]["securityContext"]
        try:
            self.engine.images.get(own["image"])
        except docker.errors.ImageNotFound:
            self._report(
                pod, "Pending", {"waiting": {"reason": "ErrImagePull", "message": "manifest unknown"}}
            )
            return
        # The Job controller gives the index by a reference to the pod's own label.
        index = pod["metadata"]["labels"].get("batch.kubernetes.io/job-completion-index")
        volumes = {each["name"]: each for each in pod["spec"]["volumes"]}
        in_memory = {each["mountPath"]: volumes[each["name"]].get("emptyDir") for each in own["volumeMounts"]}
        self.containers[pod["metadata"]["name"]] = self.engine.containers.run(
            own["image"],
            entrypoint=own["command"],
            environment={each["name"]: each.get("value", index) for each in own.get("env", ())},
            user=f"{security['runAsUser']}:{security['runAsGroup']}",
            cap_drop=own["securityContext"]["capabilities"]["drop"],
            security_opt=["no-new-privileges"],
            mounts=[
                Mount(
                    each["mountPath"],
                    str(self._folder_of(pod, volumes[each["name"]])),
                    "bind",
                    each.get("readOnly", False),
                )
                for each in own["volumeMounts"]
                if not in_memory[each["mountPath"]]
            ],
            tmpfs={path: "size=4g,mode=1777" for path, medium in in_memory.items() if medium},
            mem_limit=None if "reader" in own["name"] else int(own["resources"]["limits"]["memory"]),
            network_mode="none",  # so it can download nothing
            labels={LABEL: str(self.folder)},
            detach=True,
        )
        self._report(pod, "Running", {"running": {}})

    def _folder_of(self, pod, volume):
        namespace = pod["metadata"]["namespace"]
        if claim := volume.get("persistentVolumeClaim"):
            folder, files = self.folder / claim["claimName"], {}
        elif "configMap" in volume:
            found = self.api.read_namespaced_config_map(
                volume["configMap"]["name"], namespace, _preload_content=False
            )
            folder, files = self.folder / f"{pod['metadata']['name']}-plan", plain(found)["binaryData"]
        else:
            found = self.api.read_namespaced_secret(
                volume["secret"]["secretName"], namespace, _preload_content=False
            )
            folder, files = self.folder / f"{pod['metadata']['name']}-secret", plain(found).get("data", {})
        folder.mkdir(exist_ok=True)
        for name, content in files.items():
            (folder / name).write_bytes(base64.b64decode(content))
        os.chown(folder, -1, pod["spec"]["securityContext"]["fsGroup"])
        folder.chmod(0o2770)
        return folder

    def _report_end(self, pod, container):
        name, code = pod["metadata"]["name"], container.attrs["State"]["ExitCode"]
        self.logs[name] = container.logs()
        container.remove()
        self._ended.add(name)
        del self.containers[name]
        ended = {"exitCode": code} | ({"message": self.logs[name][-2048:].decode()} if code else {})
        self._report(pod, "Failed" if code else "Succeeded", {"terminated": ended})

    def _report(self, pod, phase, state):
        (own,) = pod["spec"]["containers"]
        container = {
            "name": own["name"],
            "image": own["image"],
            "imageID": "",
            "ready": False,
            "restartCount": 0,
        }
        body = {"status": {"phase": phase, "containerStatuses": [container | {"state": state}]}}
        self._patch(
            self.api.patch_namespaced_pod_status,
            pod["metadata"]["name"],
            pod["metadata"]["namespace"],
            body=body,
        )

    @staticmethod
    def _patch(call, *names, body):
        answer = call(*names, body, _preload_content=False, _content_type="application/merge-patch+json")
        assert answer.status in (200, 404, 409), answer.data

    def _serve_logs(self):
        def log_of(name):
            with suppress(KeyError, docker.errors.APIError):  # it has ended, perhaps just now
                return self.containers[name].logs()
            return self.logs[name]

        class Kubelet(BaseHTTPRequestHandler):
            def do_GET(self):
                content = log_of(self.path.split("/")[3])  # /containerLogs/NAMESPACE/POD/CONTAINER
                self.send_response(200)
                self.send_header("Content-Length", str(len(content)))
                self.end_headers()
                with suppress(OSError):
                    self.wfile.write(content)

            def log_message(self, *_arguments):
                pass

        server, tls = ThreadingHTTPServer(("127.0.0.1", 0), Kubelet), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(self.folder / "apiserver.crt", self.folder / "apiserver.key")
        server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        return server
