"""A real etcd, kube-apiserver, controller manager and scheduler on loopback, with no node."""

import json
import os
import shutil
import socket
import subprocess
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from kubernetes import client, config
from urllib3.exceptions import HTTPError

import needs
from runs import until

PROGRAMS = Path(os.environ.get("FAIRLANE_TEST_KUBERNETES", "/var/tmp/fairlane-test-kubernetes"))
TOKENS = "admin-token,admin,1,system:masters\nnobody-token,nobody,2\n"


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def install():
    if not (PROGRAMS / "bin/kube-apiserver").exists():
        if not shutil.which("micromamba"):
            needs.absent(f"install conda-forge's kubernetes-server and etcd in {PROGRAMS}, or micromamba")
        packages = ["kubernetes-server=1.34", "etcd"]
        subprocess.run(
            ["micromamba", "create", "-qy", "-p", PROGRAMS, "-c", "conda-forge", *packages], check=True
        )


def write_kubeconfig(path, port, certificates):
    """Its contexts are `admin`, `nobody`, and `gone`, whose server is not there."""
    clusters = {
        "test": {"server": f"https://127.0.0.1:{port}", "certificate-authority": str(certificates)},
        "gone": {"server": f"https://127.0.0.1:{free_port()}"},
    }
    contexts = {"admin": ("test", "admin"), "nobody": ("test", "nobody"), "gone": ("gone", "admin")}
    content = {
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": "admin",
        "clusters": [{"name": name, "cluster": cluster} for name, cluster in clusters.items()],
        "users": [{"name": name, "user": {"token": f"{name}-token"}} for name in ("admin", "nobody")],
        "contexts": [
            {"name": name, "context": {"cluster": cluster, "user": user}}
            for name, (cluster, user) in contexts.items()
        ],
    }
    path.write_text(json.dumps(content))


@contextmanager
def control_plane(folder):
    """Gives the path of its kubeconfig."""
    install()
    (etcd, peer, port), kubeconfig = (free_port() for _ in range(3)), folder / "kubeconfig"
    (folder / "tokens.csv").write_text(TOKENS)
    subprocess.run(
        ["openssl", "genrsa", "-out", folder / "accounts.key", "2048"], check=True, capture_output=True
    )
    with ExitStack() as running:

        def start(program, **flags):
            words = [f"--{name.replace('_', '-')}={value}" for name, value in flags.items()]
            log = running.enter_context((folder / f"{program}.log").open("w"))
            process = subprocess.Popen([PROGRAMS / "bin" / program, *words], stdout=log, stderr=log)
            running.callback(process.wait)
            running.callback(process.kill)

        url, peers = f"http://127.0.0.1:{etcd}", f"http://127.0.0.1:{peer}"
        start(
            "etcd",
            data_dir=folder / "etcd",
            listen_client_urls=url,
            advertise_client_urls=url,
            listen_peer_urls=peers,
            initial_advertise_peer_urls=peers,
            initial_cluster=f"default={peers}",
        )
        start(
            "kube-apiserver",
            etcd_servers=url,
            bind_address="127.0.0.1",
            advertise_address="127.0.0.1",
            endpoint_reconciler_type="none",  # it refuses to advertise loopback
            secure_port=port,
            cert_dir=folder,
            token_auth_file=folder / "tokens.csv",
            authorization_mode="RBAC",
            service_account_issuer="test",
            service_account_key_file=folder / "accounts.key",
            service_account_signing_key_file=folder / "accounts.key",
            service_cluster_ip_range="10.0.0.0/24",
            kubelet_preferred_address_types="InternalIP",
        )
        until((folder / "apiserver.crt").exists)
        write_kubeconfig(kubeconfig, port, folder / "apiserver.crt")

        def has_namespace():
            with suppress(HTTPError, client.ApiException):
                return client.CoreV1Api(config.new_client_from_config(str(kubeconfig))).read_namespace(
                    "default"
                )

        until(has_namespace)
        common = {"kubeconfig": kubeconfig, "secure_port": 0, "leader_elect": "false"}
        controllers = (
            "job,garbagecollector,serviceaccount,persistentvolume-binder,pvc-protection,resourcequota"
        )
        # By default a claim can wait 15 s for its volume, which outlasts the tests' patience.
        start("kube-controller-manager", controllers=controllers, pvclaimbinder_sync_period="1s", **common)
        start("kube-scheduler", **common)
        yield kubeconfig
