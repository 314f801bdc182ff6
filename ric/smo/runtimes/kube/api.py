"""Kubernetes' API server: reaching it, and its errors."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus

from kubernetes.client import ApiClient, Configuration, CoreV1Api
from kubernetes.client.exceptions import ApiException
from kubernetes.config import ConfigException
from kubernetes.config.incluster_config import load_incluster_config
from urllib3.exceptions import HTTPError

from e2proto.errors import InputError, RunError

TIMEOUT_S = 10
_OUT_OF_REACH = "Kubernetes' API server is out of reach"
_NOT_NOW = (HTTPStatus.TOO_MANY_REQUESTS, HTTPStatus.BAD_GATEWAY, HTTPStatus.SERVICE_UNAVAILABLE)


class ApiServerError(RunError):
    """The API server does not answer, or cannot serve anyone just now."""


@contextmanager
def api_errors(*harmless: HTTPStatus) -> Iterator[None]:
    """An answer with one of these statuses only ends the block."""
    try:
        yield
    except ApiException as error:
        if error.status in _NOT_NOW:
            raise ApiServerError(f"{_OUT_OF_REACH}: {_cause(error)}") from None
        if error.status not in harmless:
            raise RunError(f"Kubernetes: {_cause(error)}") from None
    except (HTTPError, OSError) as error:
        raise ApiServerError(f"{_OUT_OF_REACH}: {getattr(error, 'reason', None) or error}") from None


def _cause(error: ApiException) -> str:
    try:
        return str(json.loads(error.body or "")["message"])
    except (ValueError, KeyError, TypeError):  # A proxy's answer, or none at all.
        return str(error.reason)


def core_api(configuration: Configuration) -> CoreV1Api:
    configuration.retries = 0  # Or a call would take several times its timeout.
    return CoreV1Api(ApiClient(configuration))


def own_cluster() -> CoreV1Api:
    """That of the pod in which this process runs, with the rights of its service account."""
    configuration = Configuration()
    try:
        load_incluster_config(configuration)
    except ConfigException as error:
        raise InputError(f"--kubernetes is for an SMO in a pod, as the Helm chart starts it. {error}") from None
    return core_api(configuration)
