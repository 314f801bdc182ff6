"""A broker that encrypts although it stays on loopback, which `riclab serve broker` never does."""

import sys
from pathlib import Path

from e2proto.addresses import Endpoint
from ric.broker.core import Rules
from ric.broker.server import serve
from riclab.cli.serve.links import print_ready
from riclab.deploy import keys
from riclab.deploy.secrets import read_secret

if __name__ == "__main__":
    secrets = Path(sys.argv[1])
    serve(
        e2_at=Endpoint("127.0.0.1", 0),
        bus_at=Endpoint("127.0.0.1", 0),
        certificate=keys.read_certificate(secrets, keys.E2),
        curve_key=keys.read_curve_key(secrets),
        agent_token=read_secret(secrets, "agent"),
        bus_key=read_secret(secrets, "bus"),
        lab_token=None,
        rules=Rules(),
        ready=print_ready,
    )
