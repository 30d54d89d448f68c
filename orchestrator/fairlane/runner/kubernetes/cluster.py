"""One namespace of a cluster, through the official client. Each failure says its cause and the fix."""

import json
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from fairlane.common.errors import HostError
from fairlane.runner.kubernetes.objects import Object

try:
    from kubernetes import client, config
    from urllib3.exceptions import HTTPError
except ModuleNotFoundError as error:
    raise HostError(
        "--runtime kubernetes needs its extra. In fairlane's checkout: pip install '.[kubernetes]'"
    ) from error

_TIMEOUTS_S = (10, 120)  # to connect, and for each read
_KINDS = {
    "Job": ("batch", "jobs", "job"),
    "Pod": ("", "pods", "pod"),
    "ConfigMap": ("", "configmaps", "config_map"),
    "Secret": ("", "secrets", "secret"),
    "PersistentVolumeClaim": ("", "persistentvolumeclaims", "persistent_volume_claim"),
    "Event": ("", "events", "event"),
}
_RIGHTS = {
    "Job": ("create", "get", "delete"),
    "Pod": ("create", "get", "list", "delete"),
    "ConfigMap": ("create", "delete"),
    "Secret": ("create", "delete"),
    "PersistentVolumeClaim": ("create", "get", "delete"),
    "Event": ("list",),
}


class KubernetesApi:
    def __init__(self, context: str | None, namespace: str | None) -> None:
        logging.getLogger("urllib3").setLevel(logging.ERROR)  # it warns of each retry
        try:
            contexts, current = config.list_kube_config_contexts()
            chosen = next(each for each in contexts if each["name"] == (context or current["name"]))
            self._api = config.new_client_from_config(context=chosen["name"], persist_config=False)
        except StopIteration:
            names = ", ".join(each["name"] for each in contexts)
            raise HostError(
                f"Your kubeconfig has no context {context}. Give --context one of: {names}."
            ) from None
        except Exception as error:  # of its own, of YAML's, and of any login plug-in's
            cause = error if isinstance(error, config.ConfigException) else type(error).__name__
            raise HostError(
                f"No Kubernetes cluster is set up here ({cause}). Set KUBECONFIG, or log in as for kubectl."
            ) from error
        self.context: str = chosen["name"]
        self.namespace: str = namespace or chosen["context"].get("namespace") or "default"

    def version(self) -> str:
        with self._asking("read the cluster's version"):
            return str(client.VersionApi(self._api).get_code(_request_timeout=_TIMEOUTS_S).git_version)

    def check_rights(self) -> None:
        needed = [(verb, *_KINDS[kind][:2], "") for kind, verbs in _RIGHTS.items() for verb in verbs]
        lacking = []
        for verb, group, resource, part in [*needed, ("get", "", "pods", "log")]:
            asked = {
                "namespace": self.namespace,
                "verb": verb,
                "group": group,
                "resource": resource,
                "subresource": part,
            }
            with self._asking("check your rights"):
                review = client.AuthorizationV1Api(self._api).create_self_subject_access_review(
                    {"spec": {"resourceAttributes": asked}}, _request_timeout=_TIMEOUTS_S
                )
            lacking += [] if review.status.allowed else [f"{verb} {resource}{f'/{part}' if part else ''}"]
        if lacking:
            raise HostError(
                f"In the namespace {self.namespace} of {self.context} you may not {', '.join(lacking)}. "
                "Ask for the role `edit` there, or name another --namespace."
            )

    def create(self, body: Object) -> Object:
        return self._call("create", body["kind"], self.namespace, body)

    def get(self, kind: str, name: str) -> Object | None:
        return self._call("read", kind, name, self.namespace) or None

    def list(self, kind: str, **selectors: str) -> list[Object]:
        return list(self._call("list", kind, self.namespace, **selectors).get("items") or ())

    def delete(self, kind: str, name: str) -> bool:
        """False if it was not there."""
        return bool(self._call("delete", kind, name, self.namespace, propagation_policy="Background"))

    def log(self, pod: str) -> bytes:
        with self._asking(f"read the log of {pod}"):
            read = client.CoreV1Api(self._api).read_namespaced_pod_log
            return bytes(
                _content(read(pod, self.namespace, _preload_content=False, _request_timeout=_TIMEOUTS_S))
            )

    def _call(self, verb: str, kind: str, *arguments: object, **options: object) -> Object:
        """As plain data, and empty for an object that is not there."""
        group, _, noun = _KINDS[kind]
        call = getattr(
            (client.BatchV1Api if group else client.CoreV1Api)(self._api), f"{verb}_namespaced_{noun}"
        )
        with self._asking(f"{verb} a {kind} in the namespace {self.namespace}"):
            try:
                answer = call(*arguments, _preload_content=False, _request_timeout=_TIMEOUTS_S, **options)
                return dict(json.loads(_content(answer)))
            except client.ApiException as error:
                if error.status == 404 and verb in ("read", "delete"):
                    return {}
                raise

    @contextmanager
    def _asking(self, what: str) -> Iterator[None]:
        try:
            yield
        except client.ApiException as error:
            fixes = {
                401: "Log in again, as for kubectl.",
                403: "Ask for the role `edit` and for quota there, or name another --namespace.",
                404: "Name a --namespace that exists.",
                422: "Check the flags. The cluster must be of version 1.29 or later.",
            }
            raise HostError(
                f"Cannot {what}: {_message(error)}. {fixes.get(error.status, 'Try again.')}"
            ) from error
        except (HTTPError, OSError) as error:
            raise HostError(
                f"The cluster of {self.context} does not answer at {self._api.configuration.host}. "
                "Check the network and `kubectl version`, or name another --context."
            ) from error


def _content(answer: Any) -> bytes:
    if answer.status >= 400:
        error = client.ApiException(answer.status, answer.reason)
        error.body = answer.data
        raise error
    return bytes(answer.data)


def _message(error: Any) -> str:
    try:
        return str(json.loads(error.body)["message"]).rstrip(".")
    except (TypeError, ValueError, KeyError):
        return str(error.reason)
