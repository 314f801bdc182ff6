"""A copy of the xApps' pods that a watch keeps current, so that looking at them costs the API server nothing."""

import logging
import threading
import time
from collections.abc import Callable, Mapping
from http import HTTPStatus

from kubernetes.client import CoreV1Api, V1Pod
from kubernetes.watch.watch import Watch

from e2proto.errors import RunError
from ric.smo.runtimes.kube.api import TIMEOUT_S, ApiServerError, api_errors
from ric.smo.runtimes.kube.status import name_of

log = logging.getLogger(__name__)

_WATCH_S = 30  # A link that has gone silent is noticed only when a watch should have ended.
_RETRY_S = 1


class PodWatcher:
    def __init__(self, api: CoreV1Api, namespace: str, selector: str) -> None:
        self._api = api
        self._namespace = namespace
        self._selector = selector
        self._changed = threading.Condition()
        self.pods: Mapping[str, V1Pod] = {}  # By name, as last seen. It is replaced and never changed.
        self.has_listed = False
        self.outage = "Kubernetes' API server has not answered yet"  # Empty while `pods` is current.
        threading.Thread(target=self._run, name="pod watcher", daemon=True).start()

    def check_current(self) -> None:
        if outage := self.outage:
            raise ApiServerError(outage)

    def wait_until(self, condition: Callable[[], bool], timeout_s: float) -> bool:
        with self._changed:
            return self._changed.wait_for(condition, timeout_s)

    def _run(self) -> None:
        while True:
            try:
                with api_errors(HTTPStatus.GONE):  # The watch has fallen too far behind.
                    self._follow()
            except Exception as error:  # Were this thread to end, the SMO would go by an old list for ever.
                outage = str(error) if isinstance(error, RunError) else f"cannot read the xApps' pods: {error!r}"
                if outage != self.outage:
                    log.warning("%s. The xApps that run go on.", outage)
                self._publish(self.pods, outage)
            time.sleep(_RETRY_S)

    def _follow(self) -> None:
        while True:
            listed = self._api.list_namespaced_pod(
                self._namespace, label_selector=self._selector, _request_timeout=TIMEOUT_S
            )
            if self.outage and self.has_listed:
                log.info("Kubernetes' API server answers again")
            self._publish({name_of(pod): pod for pod in listed.items})
            assert listed.metadata
            began_s = time.monotonic()
            self._watch(listed.metadata.resource_version)
            if time.monotonic() - began_s < _RETRY_S:
                return  # A server that is shutting down ends each watch at once.

    def _watch(self, version: str | None) -> None:
        events = Watch(V1Pod).stream(
            self._api.list_namespaced_pod,
            self._namespace,
            label_selector=self._selector,
            resource_version=version,
            timeout_seconds=_WATCH_S,
            _request_timeout=(TIMEOUT_S, _WATCH_S + TIMEOUT_S),
        )
        for event in events:
            pod = event["object"]
            pods = {**self.pods, name_of(pod): pod}
            if event["type"] == "DELETED":
                del pods[name_of(pod)]
            self._publish(pods)

    def _publish(self, pods: Mapping[str, V1Pod], outage: str = "") -> None:
        with self._changed:
            self.pods = pods
            self.outage = outage
            self.has_listed = self.has_listed or not outage
            self._changed.notify_all()
