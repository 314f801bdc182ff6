"""The xApps' data folders: a PersistentVolumeClaim for each name, so that xApps can run on any node."""

import time
from http import HTTPStatus

from kubernetes.client import CoreV1Api, V1ObjectMeta, V1PersistentVolumeClaim

from e2proto.errors import RunError
from ric.smo.runtimes.kube.api import TIMEOUT_S, api_errors
from ric.smo.runtimes.kube.manifests import Manifests
from ric.smo.runtimes.kube.settings import ReleaseSettings

_DELETION_S = 30
_POLL_S = 0.5


class DataClaims:
    def __init__(self, api: CoreV1Api, settings: ReleaseSettings, manifests: Manifests) -> None:
        self._api = api
        self._namespace = settings.namespace
        self._owner = settings.claims.owner
        self._manifests = manifests

    def make(self, xapp_name: str) -> None:
        """The claim is new only the first time, or if somebody has deleted it."""
        name = self._manifests.claim_name(xapp_name)
        if found := self._find(name):
            if not found.deletion_timestamp:
                return
            self._wait_for_deletion(name)
        owner = self._find(self._owner)
        if owner is None or owner.uid is None:
            raise RunError(f"the claim {self._owner} is gone: `helm upgrade` makes it again")
        claim = V1PersistentVolumeClaim.model_validate(self._manifests.claim(xapp_name, owner.uid))
        with api_errors(HTTPStatus.CONFLICT):
            self._api.create_namespaced_persistent_volume_claim(self._namespace, claim, _request_timeout=TIMEOUT_S)

    def remove(self, xapp_name: str) -> None:
        name = self._manifests.claim_name(xapp_name)
        with api_errors(HTTPStatus.NOT_FOUND):
            self._api.delete_namespaced_persistent_volume_claim(name, self._namespace, _request_timeout=TIMEOUT_S)
        self._wait_for_deletion(name)

    def _wait_for_deletion(self, name: str) -> None:
        deadline_s = time.monotonic() + _DELETION_S
        while self._find(name):
            if time.monotonic() > deadline_s:
                raise RunError(f"the claim {name} is still being deleted: some pod uses it")
            time.sleep(_POLL_S)

    def _find(self, name: str) -> V1ObjectMeta | None:
        with api_errors(HTTPStatus.NOT_FOUND):
            claim = self._api.read_namespaced_persistent_volume_claim(name, self._namespace, _request_timeout=TIMEOUT_S)
            return claim.metadata
        return None
