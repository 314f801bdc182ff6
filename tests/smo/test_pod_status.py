"""States of a pod that a test cannot bring about on a cluster of one node. tests/cluster has the others."""

import pytest

client = pytest.importorskip("kubernetes.client", reason="needs the extra [kubernetes]")

from ric.smo.runtimes.driver import InstanceStatus  # noqa: E402
from ric.smo.runtimes.kube.status import status_of  # noqa: E402


def container(**state):
    return [{"name": "c", "image": "i", "imageID": "", "ready": False, "restartCount": 0, "state": state}]


@pytest.mark.parametrize(
    ("status", "expected"),
    [
        (
            {"phase": "Failed", "reason": "Evicted", "message": "low on memory"},
            InstanceStatus("ended", "its pod was ended (Evicted): low on memory"),
        ),
        (
            {"containerStatuses": container(terminated={"exitCode": 137, "reason": "OOMKilled"})},
            InstanceStatus("ended", "its node ran out of memory (OOMKilled)", 137),
        ),
        (
            {"containerStatuses": container(terminated={"exitCode": 128, "reason": "StartError", "message": "no sh"})},
            InstanceStatus("ended", "its container cannot start (StartError): no sh"),
        ),
        (  # With no exit code, which would blame the xApp's settings.
            {
                "initContainerStatuses": container(terminated={"exitCode": 1, "message": "cannot fetch its files"}),
                "containerStatuses": container(waiting={"reason": "PodInitializing"}),
            },
            InstanceStatus("ended", "cannot fetch its files"),
        ),
    ],
)
def test_a_pods_end_has_its_cause(status, expected):
    pod = {"metadata": {"name": "p"}, "spec": {"containers": [{"name": "c"}]}, "status": status}
    assert status_of(client.V1Pod.model_validate(pod)) == expected
