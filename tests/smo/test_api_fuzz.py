import contextlib

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from hypothesis.errors import Unsatisfiable

from e2proto.addresses import Endpoint
from e2proto.encryption import Peer
from ric.smo.api import create_app
from ric.smo.core import Smo
from ric.smo.descriptor import Descriptor
from ric.smo.desired import DesiredState
from ric.smo.records import Schema, StoredPolicy
from ric.smo.runtimes.processes import Processes
from ric.smo.runtimes.runtime import Runtime


@pytest.mark.slow
def test_schemathesis_finds_no_server_error(tmp_path):
    schemathesis = pytest.importorskip("schemathesis", reason="needs the extra [oracles]")
    from schemathesis.core.control import SkipTest

    """No reconciler or notifier runs here, so nothing that the requests dream up is started or contacted."""
    desired = DesiredState(tmp_path / "db", {})
    nowhere = Endpoint("127.0.0.1", 0)
    smo = Smo(desired, Runtime(Processes(tmp_path, nowhere)), Peer(nowhere), "key")
    smo.liaison.sync = lambda: smo.liaison._directives("")
    schema = schemathesis.openapi.from_asgi(
        "/openapi.json", create_app(smo, "t"), headers={"Authorization": "Bearer t"}
    )
    known = {"name": "x", "type_id": "t", "policy_id": "p"}
    desired.policy_types.put("t", Schema(text="{}"))
    for operation in (result.ok() for result in schema.get_all_operations()):
        for mode in schemathesis.GenerationMode:

            @settings(max_examples=12, suppress_health_check=list(HealthCheck))
            @given(operation.as_strategy(generation_mode=mode), st.booleans())
            def no_server_error(case, exists):
                desired.deploy("x", Descriptor(entry="a:B"))
                desired.policies.put("t/p", StoredPolicy(body="{}"))
                if exists and case.path_parameters:
                    case.path_parameters = {key: known.get(key, drawn) for key, drawn in case.path_parameters.items()}
                assert case.call(headers={"Authorization": "Bearer t"}).status_code not in (500, 502, 503)

            with contextlib.suppress(Unsatisfiable, SkipTest):  # An operation with no input has no invalid input.
                no_server_error()
    desired.close()
    assert DesiredState(tmp_path / "db", {}).xapps.now == desired.xapps.now
