"""The driver: a pod for each instance of an xApp."""

import base64
import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http import HTTPStatus
from pathlib import Path
from typing import Any, Self

from kubernetes.client import CoreV1Api, V1Pod

from e2proto.addresses import Endpoint, Trust
from e2proto.errors import RunError
from e2proto.names import xapp_of
from ric.process import failure_line
from ric.smo.descriptor import Descriptor
from ric.smo.runtimes.driver import InstanceStatus, Launch
from ric.smo.runtimes.kube.api import TIMEOUT_S, ApiServerError, api_errors, own_cluster
from ric.smo.runtimes.kube.claims import DataClaims
from ric.smo.runtimes.kube.labels import COMPONENT, labels_of, selector
from ric.smo.runtimes.kube.logs import KeptLogs
from ric.smo.runtimes.kube.manifests import INSTANCE, RESTORER, SETUP, XAPP, Manifest, Manifests
from ric.smo.runtimes.kube.settings import ReleaseSettings
from ric.smo.runtimes.kube.status import annotations_of, is_being_deleted, name_of, status_of
from ric.smo.runtimes.kube.watcher import PodWatcher

log = logging.getLogger(__name__)

_FIRST_LIST_S = 5
_CHANGE_S = 60  # For a pod to appear, to go, or to restore files.
_KEPT_LINES = 2000
_RETRY_S = 2


class Pods:
    """The pods of one release. They outlive the SMO, and a new one adopts them."""

    def __init__(self, api: CoreV1Api, settings: ReleaseSettings, manifests: Manifests, folder: Path) -> None:
        self._api = api
        self._namespace = settings.namespace
        self._token_secret = settings.token_secret
        self._manifests = manifests
        self._claims = DataClaims(api, settings, manifests)
        self._kept = KeptLogs(folder)
        self._kept_pods: dict[str, str] = {}  # For each instance, the uid of the last pod whose output is kept.
        self._held_up: dict[str, InstanceStatus] = {}  # The starts that wait for the API server.
        self._started_last: dict[str, str] = {}  # For each xApp, the instance whose files are in its data folder.
        labels = labels_of(XAPP, settings.release)
        del labels[COMPONENT]
        ours = f"{selector(labels)},{COMPONENT} in ({XAPP},{RESTORER})"
        self._watcher = PodWatcher(api, settings.namespace, ours)
        self._watcher.wait_until(lambda: self._watcher.has_listed, _FIRST_LIST_S)

    @classmethod
    def beside_this_one(
        cls, settings_file: Path, folder: Path, *, bus: Endpoint, bus_key: str, api_trust: Trust | None
    ) -> Self:
        """For an SMO that the chart has started. `folder` is for the logs of pods that are gone."""
        settings = ReleaseSettings.read(settings_file)
        smo = Endpoint.parse(settings.smo, "SMO").trusting(api_trust)
        return cls(own_cluster(), settings, Manifests(settings, bus, bus_key, smo), folder)

    def start(self, launch: Launch) -> None:
        if launch.descriptor.command:
            raise RunError("this SMO runs xApps as pods: build an image, or use `riclab xapp attach`")
        try:
            while True:
                try:
                    return self._start(launch)
                except ApiServerError as error:  # It is no fault of the xApp's, and must not end its trial.
                    self._held_up[launch.name] = InstanceStatus("pending", str(error))
                time.sleep(_RETRY_S)
        finally:
            self._held_up.pop(launch.name, None)

    def _start(self, launch: Launch) -> None:
        name = launch.name
        self._watcher.check_current()
        self._kept.add(name)
        self._end_pod(name)
        self._claims.make(xapp_of(name))
        owner_uid = self._put_tokens({name: base64.b64encode(launch.token.encode()).decode()})
        self._started_last[xapp_of(name)] = name
        self._create(self._manifests.xapp_pod(launch, owner_uid))

    def stop(self, name: str, *, forget: bool = False) -> None:
        with self._sparing_the_server():
            self._end_pod(name)
            if forget:
                self._delete_and_wait(self._manifests.restorer_name(name))
                self._put_tokens({name: None})
                self._kept.remove(name)
                self._kept_pods.pop(name, None)

    def restore_files(self, xapp_name: str, descriptor: Descriptor) -> None:
        """The SMO cannot reach the volume, so a pod does it. An xApp that does not run does it as it starts."""
        if all(path.endswith(".py") for path in descriptor.files):
            return  # Modules are not copied to the data folder.
        for name, status in self.list().items():
            if xapp_of(name) == xapp_name and status.phase == "running" and self._started_last.get(xapp_name) != name:
                try:
                    self._run_restorer(name)
                except RunError as error:
                    log.warning("xApp %s: cannot put back its files before its next start: %s", xapp_name, error)

    def remove_data(self, xapp_name: str) -> None:
        with self._sparing_the_server():
            self._claims.remove(xapp_name)
        self._started_last.pop(xapp_name, None)

    def replace_outdated(self) -> None:
        """Ends the pods from before a change of image or keys, and the reconciler starts new ones. Call it often."""
        outdated = [pod for pod in self._watcher.pods.values() if self._is_outdated(pod) and not is_being_deleted(pod)]
        with suppress(RunError):  # It is tried again.
            for pod in outdated:
                with self._sparing_the_server():
                    self._keep_output(pod, annotations_of(pod)[INSTANCE], while_deleting=False)
                    self._delete(name_of(pod))

    def list(self) -> dict[str, InstanceStatus]:
        """While the API server is out of reach, each pod counts as what it last was."""
        watcher = self._watcher
        if watcher.has_listed:
            without_pod = InstanceStatus("ended", "its pod was deleted")
        else:
            without_pod = InstanceStatus("pending", watcher.outage)
        statuses = dict.fromkeys(self._kept.names(), without_pod)
        for pod_name, pod in watcher.pods.items():
            name = annotations_of(pod).get(INSTANCE, "")
            if pod_name == self._manifests.pod_name(name):  # Not a restorer, nor somebody's copy for debugging.
                statuses[name] = InstanceStatus("stopping") if self._is_outdated(pod) else status_of(pod)
        return statuses | self._held_up

    def logs(self, name: str, lines: int) -> str:
        latest = b""
        if pod := self._watcher.pods.get(self._manifests.pod_name(name)):
            latest = self._latest_output(pod, lines)
            if self._kept_pods.get(name) == _uid(pod):
                latest = b""
        return b"".join((self._kept.read(name) + latest).splitlines(keepends=True)[-lines:]).decode(errors="replace")

    def _latest_output(self, pod: V1Pod, lines: int) -> bytes:
        """Or why it cannot be had: a trial must be able to end without it."""
        try:
            self._watcher.check_current()
            with api_errors(HTTPStatus.BAD_REQUEST, HTTPStatus.NOT_FOUND):  # It has not started, or has just gone.
                output: bytes = self._open_output(pod, lines, follow=False).read()
                return output
        except RunError as error:
            return failure_line(f"cannot read the log of the pod {name_of(pod)}. {error}").encode()
        return b""

    def _is_outdated(self, pod: V1Pod) -> bool:
        return annotations_of(pod).get(SETUP, self._manifests.setup) != self._manifests.setup

    @contextmanager
    def _sparing_the_server(self) -> Iterator[None]:
        """For what the reconciler asks for again as soon as it has failed."""
        self._watcher.check_current()
        try:
            yield
        except RunError:
            time.sleep(_RETRY_S)
            raise

    def _end_pod(self, name: str) -> None:
        pod_name = self._manifests.pod_name(name)
        if pod := self._watcher.pods.get(pod_name):
            self._keep_output(pod, name, while_deleting=status_of(pod).phase == "running")
            self._delete_and_wait(pod_name)

    def _keep_output(self, pod: V1Pod, name: str, *, while_deleting: bool) -> None:
        """What it prints as it stops can be had only from a stream that was opened before."""
        if self._kept_pods.get(name) == _uid(pod):
            return
        with suppress(RunError), api_errors():  # It may never have run, or its node may be lost.
            stream = self._open_output(pod, _KEPT_LINES, follow=while_deleting)
            if while_deleting:
                self._delete(name_of(pod))
            output = stream.read()
            self._kept_pods[name] = _uid(pod)
            self._kept.add(name, output)

    def _open_output(self, pod: V1Pod, lines: int, *, follow: bool) -> Any:
        """A stream of bytes. The client itself would fail on output that is not UTF-8."""
        return self._api.read_namespaced_pod_log(
            name_of(pod),
            self._namespace,
            container=XAPP,
            tail_lines=lines,
            follow=follow,
            _preload_content=False,
            _request_timeout=TIMEOUT_S,
        )

    def _run_restorer(self, name: str) -> None:
        pod_name = self._manifests.restorer_name(name)

        def has_ended() -> bool:
            pod = self._watcher.pods.get(pod_name)
            return pod is None or status_of(pod).phase == "ended"

        self._delete_and_wait(pod_name)
        self._create(self._manifests.restorer_pod(name, owner_uid=self._put_tokens({})))
        self._watcher.wait_until(has_ended, _CHANGE_S)
        pod = self._watcher.pods.get(pod_name)
        self._delete_and_wait(pod_name)
        if pod and (status := status_of(pod)).exit_code != 0:
            raise RunError(status.reason or f"the pod {pod_name} did not finish")

    def _put_tokens(self, tokens: dict[str, str | None]) -> str:
        """In base64, and None removes one. Returns the uid of the Secret that holds them."""
        with api_errors():
            secret = self._api.patch_namespaced_secret(
                self._token_secret, self._namespace, {"data": tokens}, _request_timeout=TIMEOUT_S
            )
        assert secret.metadata
        return str(secret.metadata.uid)

    def _create(self, manifest: Manifest) -> None:
        """Returns once the list has it, or it would seem to have been deleted."""
        with api_errors():
            pod = self._api.create_namespaced_pod(
                self._namespace, V1Pod.model_validate(manifest), _request_timeout=TIMEOUT_S
            )
        self._watcher.wait_until(lambda: name_of(pod) in self._watcher.pods, _CHANGE_S)

    def _delete(self, pod_name: str) -> None:
        with api_errors(HTTPStatus.NOT_FOUND):
            self._api.delete_namespaced_pod(pod_name, self._namespace, _request_timeout=TIMEOUT_S)

    def _delete_and_wait(self, pod_name: str) -> None:
        if pod_name not in self._watcher.pods:
            return
        self._delete(pod_name)
        if not self._watcher.wait_until(lambda: pod_name not in self._watcher.pods, _CHANGE_S):
            self._watcher.check_current()
            raise RunError(f"the pod {pod_name} does not end: is its node out of reach?")


def _uid(pod: V1Pod) -> str:
    assert pod.metadata
    return str(pod.metadata.uid)
