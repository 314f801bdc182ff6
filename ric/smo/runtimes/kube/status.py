"""What a pod's status means to the SMO."""

from kubernetes.client import V1ContainerStateTerminated, V1ContainerStatus, V1Pod, V1PodStatus
from kubernetes.utils.quantity import parse_quantity

from ric.smo.runtimes.driver import InstanceStatus, out_of_memory

# The kubelet would try these for ever. As failures they end a trial, and the SMO tries again in its own time.
_PULL_FAILURES = ("ErrImagePull", "ImagePullBackOff", "InvalidImageName", "ErrImageNeverPull", "RegistryUnavailable")
_START_FAILURES = ("CreateContainerConfigError", "CreateContainerError", "RunContainerError", "ImageInspectError")
_NEVER_RAN = ("StartError", "ContainerCannotRun", "ContainerStatusUnknown")


def name_of(pod: V1Pod) -> str:
    assert pod.metadata
    assert pod.metadata.name
    return pod.metadata.name


def annotations_of(pod: V1Pod) -> dict[str, str]:
    return (pod.metadata and pod.metadata.annotations) or {}


def is_being_deleted(pod: V1Pod) -> bool:
    return bool(pod.metadata and pod.metadata.deletion_timestamp)


def is_ready(pod: V1Pod) -> bool:
    conditions = (pod.status and pod.status.conditions) or ()
    return not is_being_deleted(pod) and any(each.type == "Ready" and each.status == "True" for each in conditions)


def last_failure(pod: V1Pod) -> str:
    """Of a pod that starts its container again by itself, as a service's does."""
    for container in (pod.status and pod.status.container_statuses) or ():
        if container.last_state and container.last_state.terminated:
            return _ending(pod, container.last_state.terminated).reason
    return ""


def status_of(pod: V1Pod) -> InstanceStatus:
    """For a pod with one container, which may have another before it that fetches its files."""
    status = pod.status or V1PodStatus()
    if is_being_deleted(pod):
        return InstanceStatus("stopping")
    if status.phase == "Failed" and status.reason:  # Its node has evicted or rejected it.
        return InstanceStatus("ended", f"its pod was ended ({status.reason}): {status.message}")
    for fetcher in status.init_container_statuses or ():
        found = _container_status(pod, fetcher)
        if found.phase == "running":
            return InstanceStatus("pending", "it is fetching its files")
        if found.exit_code != 0:
            return InstanceStatus(found.phase, found.reason or "it could not fetch its files")
    if status.container_statuses:
        return _container_status(pod, status.container_statuses[0])
    for condition in status.conditions or ():
        if condition.type == "PodScheduled" and condition.status == "False":
            return InstanceStatus("pending", f"its pod cannot be scheduled ({condition.reason}): {condition.message}")
    return InstanceStatus("pending", "its pod waits for a node")


def _container_status(pod: V1Pod, container: V1ContainerStatus) -> InstanceStatus:
    state = container.state
    if state and state.running:
        return InstanceStatus("running")
    if state and state.terminated:
        return _ending(pod, state.terminated)
    if state and (waiting := state.waiting):
        cause = f"({waiting.reason}): {waiting.message}"
        if waiting.reason in _PULL_FAILURES:
            return InstanceStatus("ended", f"cannot pull the image {container.image} {cause}")
        if waiting.reason in _START_FAILURES:
            return InstanceStatus("ended", f"its container cannot start {cause}")
        if waiting.message:
            return InstanceStatus("pending", f"its container waits {cause}")
    return InstanceStatus("pending", f"the pod {name_of(pod)} is getting its volumes and the image {container.image}")


def _ending(pod: V1Pod, ended: V1ContainerStateTerminated) -> InstanceStatus:
    if ended.reason in _NEVER_RAN:
        return InstanceStatus("ended", f"its container cannot start ({ended.reason}): {ended.message}")
    if ended.reason != "OOMKilled":
        return InstanceStatus("ended", (ended.message or "").strip(), ended.exit_code)
    assert pod.spec
    resources = pod.spec.containers[0].resources
    limit = (resources.limits or {}).get("memory") if resources else None
    cause = out_of_memory(int(parse_quantity(limit)) // 2**20) if limit else "its node ran out of memory"
    return InstanceStatus("ended", f"{cause} (OOMKilled)", ended.exit_code)
