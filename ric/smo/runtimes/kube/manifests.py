"""The pods and claims that the SMO asks for. Each pod passes the `restricted` level of Pod Security."""

import hashlib
import json
from collections.abc import Mapping
from typing import Any

from e2proto.addresses import Endpoint
from e2proto.credentials import peer_token
from e2proto.deployed import DATA_VARIABLE, FILES_VARIABLE, TERMINATION_VARIABLE
from e2proto.names import xapp_of
from ric.smo.descriptor import Limits
from ric.smo.runtimes.driver import STOP_GRACE_S, TOKEN_VARIABLE, Launch
from ric.smo.runtimes.kube import fetch
from ric.smo.runtimes.kube.labels import RELEASE, labels_of
from ric.smo.runtimes.kube.settings import ReleaseSettings

Manifest = dict[str, Any]

XAPP = "xapp"  # The component of an xApp's pod, and the name of its container.
RESTORER = "restorer"  # The component of a pod that puts files back in a data folder, and ends.
FETCHER = "fetch"  # The container that brings the files.

INSTANCE = "riclab/instance"  # An annotation: it may be too long for a label.
SETUP = "riclab/setup"
_XAPP_NAME = "riclab/xapp"

_USER = 10001
_FILES = "/xapp"
_DATA = "/xapp-data"
_TERMINATION = "/dev/termination-log"


class Manifests:
    def __init__(self, settings: ReleaseSettings, bus: Endpoint, bus_key: str, smo: Endpoint) -> None:
        self._settings = settings
        self._bus = bus
        self._smo = smo
        public_key = bus.trust.key if bus.trust else ""
        given = json.dumps([settings.pods.model_dump(), str(bus), public_key, peer_token(bus_key, SETUP)])
        self.setup = _digest(given, 16)  # A pod with another is from before a change of the release.

    def pod_name(self, instance: str) -> str:
        return f"{self._settings.prefix}-xapp-{instance.replace('.', '-')}"

    def restorer_name(self, instance: str) -> str:
        return f"{self.pod_name(instance)}-restorer"

    def claim_name(self, xapp_name: str) -> str:
        # The digest keeps the release a's xApp b-data-c apart from the release a-data-b's xApp c.
        return f"{self._settings.prefix}-data-{xapp_name}-{_digest(f'{self._settings.release} {xapp_name}', 6)}"

    def claim(self, xapp_name: str, owner_uid: str) -> Manifest:
        claims = self._settings.claims
        return {
            "metadata": {
                "name": self.claim_name(xapp_name),
                "labels": self._labels(XAPP, xapp_name),
                "ownerReferences": [_owner("PersistentVolumeClaim", claims.owner, owner_uid)],
            },
            "spec": {
                "accessModes": ["ReadWriteOnce"],
                "storageClassName": claims.storage_class or None,
                "resources": {"requests": {"storage": claims.size}},
            },
        }

    def xapp_pod(self, launch: Launch, owner_uid: str) -> Manifest:
        descriptor = launch.descriptor
        environment = launch.environment(self._bus) | {DATA_VARIABLE: _DATA}
        mounts: list[Manifest] = [{"name": "data", "mountPath": _DATA}]
        if descriptor.files:
            environment[FILES_VARIABLE] = _FILES
            mounts.append({"name": "files", "mountPath": _FILES, "readOnly": True})
        container = self._container(XAPP, launch.name, environment, mounts)
        container["resources"] = self._resources(descriptor.limits)
        if descriptor.image:
            container["image"] = descriptor.image
        if descriptor.entry:
            container["command"] = ["python", "-P", "-m", "ric.sdk", _literal(descriptor.entry)]
        # An image with no files keeps its own folder, where its command expects its code.
        if descriptor.files:
            container["workingDir"] = _FILES
        elif not descriptor.image:
            container["workingDir"] = _DATA
        pod = self._pod(XAPP, self.pod_name(launch.name), launch.name, container, owner_uid)
        if descriptor.files:
            mount = {"name": "files", "mountPath": _FILES}
            pod["spec"]["initContainers"] = [self._fetcher(launch.name, fetch.UNPACK, mount)]
        return pod

    def restorer_pod(self, instance: str, owner_uid: str) -> Manifest:
        mount = {"name": "data", "mountPath": f"{_DATA}/{xapp_of(instance)}"}
        container = self._fetcher(instance, fetch.RESTORE, mount)
        return self._pod(RESTORER, self.restorer_name(instance), instance, container, owner_uid)

    def _pod(self, component: str, name: str, instance: str, container: Manifest, owner_uid: str) -> Manifest:
        pods = self._settings.pods
        xapp_name = xapp_of(instance)
        labels = self._labels(component, xapp_name)
        # A ReadWriteOnce volume serves one node, and two versions share it during a trial. The first goes anywhere.
        same_xapp = {"matchLabels": {key: labels[key] for key in (RELEASE, _XAPP_NAME)}}
        same_node = {"labelSelector": same_xapp, "topologyKey": "kubernetes.io/hostname"}
        return {
            "metadata": {
                "name": name,
                "labels": labels,
                "annotations": {INSTANCE: instance, SETUP: self.setup},
                "ownerReferences": [_owner("Secret", self._settings.token_secret, owner_uid)],
            },
            "spec": {
                "containers": [container],
                "volumes": [
                    {"name": "data", "persistentVolumeClaim": {"claimName": self.claim_name(xapp_name)}},
                    {"name": "files", "emptyDir": {}},
                ],
                "restartPolicy": "Never",  # The SMO decides that, as it does for a process.
                "terminationGracePeriodSeconds": STOP_GRACE_S,
                "serviceAccountName": pods.service_account,
                "automountServiceAccountToken": False,
                "enableServiceLinks": False,
                "imagePullSecrets": [{"name": secret} for secret in pods.pull_secrets],
                "nodeSelector": pods.node_selector,
                "tolerations": pods.tolerations,
                "affinity": {"podAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [same_node]}},
                "securityContext": {
                    "runAsNonRoot": True,
                    "runAsUser": _USER,  # Whichever user its image names.
                    "runAsGroup": _USER,
                    "fsGroup": _USER,
                    "fsGroupChangePolicy": "OnRootMismatch",
                    "seccompProfile": {"type": "RuntimeDefault"},
                },
            },
        }

    def _fetcher(self, instance: str, action: str, mount: Manifest) -> Manifest:
        container = self._container(FETCHER, instance, fetch.environment(self._smo, instance), [mount])
        container["command"] = ["python", "-P", "-m", fetch.__name__, action, mount["mountPath"]]
        return container

    def _container(self, name: str, instance: str, environment: Mapping[str, str], mounts: list[Manifest]) -> Manifest:
        plain = {**environment, TERMINATION_VARIABLE: _TERMINATION}
        plain.pop(TOKEN_VARIABLE, None)
        token = {"secretKeyRef": {"name": self._settings.token_secret, "key": instance}}
        return {
            "name": name,
            "image": self._settings.pods.image,
            "imagePullPolicy": self._settings.pods.pull_policy,
            "env": [
                *({"name": key, "value": _literal(value)} for key, value in plain.items()),
                {"name": TOKEN_VARIABLE, "valueFrom": token},
            ],
            "volumeMounts": mounts,
            "resources": self._resources(Limits()),
            "terminationMessagePath": _TERMINATION,
            "securityContext": {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}},
        }

    def _resources(self, limits: Limits) -> Manifest:
        """What a descriptor allows is also reserved."""
        own = {}
        if limits.memory_mb:
            own["memory"] = f"{limits.memory_mb}Mi"
        if limits.cpus:
            own["cpu"] = f"{round(limits.cpus * 1000)}m"
        resources = {}
        for kind in ("requests", "limits"):
            usual = self._settings.pods.resources.get(kind, {})
            resources[kind] = {key: str(amount) for key, amount in usual.items()} | own
        return resources

    def _labels(self, component: str, xapp_name: str) -> dict[str, str]:
        return labels_of(component, self._settings.release) | {_XAPP_NAME: xapp_name.rstrip("-")}


def _owner(kind: str, name: str, uid: str) -> Manifest:
    return {"apiVersion": "v1", "kind": kind, "name": name, "uid": uid}


def _literal(text: str) -> str:
    """Kubernetes would replace $(NAME) by a variable, and $$ by $."""
    return text.replace("$", "$$")


def _digest(text: str, length: int) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:length]
