"""A release of the chart, as its user sees it through Kubernetes' API server."""

import base64
import os
import socket
from http import HTTPStatus
from pathlib import Path

import yaml
from kubernetes.client import Configuration, CoreV1Api, V1Pod, V1Service
from kubernetes.config import ConfigException
from kubernetes.config.kube_config import list_kube_config_contexts, load_kube_config
from kubernetes.stream.stream import portforward

from e2proto.addresses import Trust
from e2proto.errors import InputError, RunError, listing, unknown
from ric.smo.runtimes.kube.api import TIMEOUT_S, api_errors, core_api
from ric.smo.runtimes.kube.labels import RELEASE, labels_of, selector
from ric.smo.runtimes.kube.status import annotations_of, is_ready, last_failure, name_of, status_of
from riclab.deploy.keys import trust_in
from riclab.deploy.tunnel import Target


class NotReadyError(RunError):
    """It may be soon."""


class HelmRelease:
    """Any thread may use it."""

    def __init__(self, target: Target) -> None:
        self._target = target
        self._configuration = _configuration(target.kubeconfig, target.context)
        self._api = core_api(self._configuration)

    def ready_pod(self, component: str) -> V1Pod:
        target = self._target
        ours = selector(labels_of(component, target.release))
        with api_errors():
            found = self._api.list_namespaced_pod(target.namespace, label_selector=ours, _request_timeout=TIMEOUT_S)
        for pod in found.items:
            if is_ready(pod):
                return pod
        if not _smo_services(self._api, target.namespace, target.release):
            raise RunError(f"the release {target.release} is no longer in the namespace {target.namespace}")
        raise NotReadyError(f"the {component} of the release {target.release} is not ready: {_why(found.items)}")

    def token(self, smo: V1Pod) -> str:
        return self._api_secret(smo, "token").strip()

    def trust(self, smo: V1Pod) -> Trust | None:
        """None if it speaks plain text."""
        notes = annotations_of(smo)
        if notes["riclab/scheme"] == "http":
            return None
        trust = trust_in(self._api_secret(smo, "ca.crt"), f"the ca.crt of the Secret {notes['riclab/api-secret']}")
        return Trust(trust.key, trust.name or notes["riclab/host"])

    def dial(self, pod: V1Pod, port: int) -> socket.socket:
        api = core_api(self._configuration)  # The library changes the client that it forwards with.
        with api_errors():
            forward = portforward(
                api.connect_get_namespaced_pod_portforward, name_of(pod), self._target.namespace, ports=str(port)
            )
        connection: socket.socket = forward.socket(port).dup()  # A real socket, in place of its wrapper.
        forward.close()
        return connection

    def _api_secret(self, smo: V1Pod, key: str) -> str:
        name = annotations_of(smo)["riclab/api-secret"]
        with api_errors():
            secret = self._api.read_namespaced_secret(name, self._target.namespace, _request_timeout=TIMEOUT_S)
        if key not in (secret.data or {}):
            raise InputError(f"the Secret {name} has no {key}")
        return base64.b64decode((secret.data or {})[key]).decode("utf-8-sig")


def find_release(context: str | None, namespace: str | None, release: str | None) -> Target:
    """With no namespace it looks in the context's, and then in all."""
    files = (os.environ.get("KUBECONFIG") or "~/.kube/config").split(os.pathsep)
    kubeconfig = os.pathsep.join(str(Path(file).expanduser().absolute()) for file in files if file)
    try:
        contexts, current = list_kube_config_contexts(kubeconfig)
    except (ConfigException, OSError, yaml.YAMLError) as error:
        raise _unusable(kubeconfig, error) from None
    namespaces = {entry["name"]: entry["context"].get("namespace") or "default" for entry in contexts}
    context = context or str(current["name"])
    if context not in namespaces:
        raise InputError(unknown("context", context, namespaces))
    api = core_api(_configuration(kubeconfig, context))
    found = _smo_services(api, namespace or namespaces[context], release)
    if not found and not namespace:
        found = _smo_services(api, None, release)
    targets = [
        Target(kubeconfig, context, namespace=str(meta.namespace), release=(meta.labels or {})[RELEASE])
        for service in found
        if (meta := service.metadata)
    ]
    if not targets:
        which = f"riclab has no release {release}" if release else "riclab is not installed"
        where = f"the namespace {namespace}" if namespace else "any namespace that you may list"
        raise InputError(f"{which} in {where}, in the context {context}. See `helm list --all-namespaces`.")
    if len(targets) > 1:
        choices = listing(f"--namespace {target.namespace} --release {target.release}" for target in targets)
        raise InputError(f"riclab is installed more than once. Choose with one of: {choices}")
    return targets[0]


def _smo_services(api: CoreV1Api, namespace: str | None, release: str | None) -> list[V1Service]:
    """A Service is there even while its pod is not."""
    smos = selector(labels_of("smo", release))
    if namespace:
        with api_errors():
            return api.list_namespaced_service(namespace, label_selector=smos, _request_timeout=TIMEOUT_S).items
    with api_errors(HTTPStatus.FORBIDDEN):
        return api.list_service_for_all_namespaces(label_selector=smos, _request_timeout=TIMEOUT_S).items
    return []


def _configuration(kubeconfig: str, context: str) -> Configuration:
    configuration = Configuration()
    try:
        load_kube_config(kubeconfig, context, configuration, persist_config=False)
    except (ConfigException, OSError, yaml.YAMLError) as error:
        raise _unusable(kubeconfig, error) from None
    return configuration


def _unusable(kubeconfig: str, error: Exception) -> InputError:
    return InputError(f"{kubeconfig} leads to no cluster. riclab finds one as kubectl does, by KUBECONFIG. ({error})")


def _why(pods: list[V1Pod]) -> str:
    if not pods:
        return "it has no pod. See `kubectl get events`."
    pod = pods[0]
    return last_failure(pod) or status_of(pod).reason or f"the pod {name_of(pod)} is starting or stopping"
