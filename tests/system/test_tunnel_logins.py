"""A login to Kubernetes serves only as long as its own tunnel is the one that is wanted."""

import json
from dataclasses import asdict

import pytest

from e2proto.errors import InputError
from riclab.deploy.tunnel import Target, Tunnel, TunnelProcess


def test_an_earlier_login_is_refused_once_the_tunnel_has_other_ports(tmp_path):
    tunnel = Tunnel(Target("config", "context", "namespace", "release"), api_port=2, bus_port=3)
    (tmp_path / "tunnel.json").write_text(json.dumps(asdict(tunnel)))
    with TunnelProcess(tmp_path).lock:  # So it counts as running, and nothing is started.
        TunnelProcess(tmp_path).keep_open("http://127.0.0.1:2")
        with pytest.raises(InputError, match="login to Kubernetes has ended"):
            TunnelProcess(tmp_path).keep_open("http://127.0.0.1:1")
