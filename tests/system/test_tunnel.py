"""`riclab login --kubernetes` and its tunnel, where no cluster answers. tests/cluster has the rest."""

import asyncio
import json
import socket

import pytest

from e2proto.errors import InputError, RunError
from riclab.deploy.login import Login, log_out, riclab_home
from riclab.deploy.tunnel import Target, Tunnel, TunnelProcess

pytest.importorskip("kubernetes", reason="needs the extra [kubernetes]")

from riclab.deploy import forwarder
from riclab.deploy.cluster import HelmRelease, find_release


@pytest.fixture
def target(tmp_path, monkeypatch):
    """Its API server is a port of ours that does not listen."""
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        kubeconfig = {
            "current-context": "mine",
            "contexts": [{"name": "mine", "context": {"cluster": "mine"}}],
            "clusters": [{"name": "mine", "cluster": {"server": f"https://127.0.0.1:{closed.getsockname()[1]}"}}],
        }
        (tmp_path / "kubeconfig").write_text(json.dumps(kubeconfig))
        monkeypatch.setenv("KUBECONFIG", str(tmp_path / "kubeconfig"))
        riclab_home().mkdir()
        yield Target(str(tmp_path / "kubeconfig"), "mine", "default", "ric")


def test_a_login_that_finds_no_cluster_says_why(target, monkeypatch, tmp_path):
    with pytest.raises(RunError, match="API server is out of reach"):
        find_release(None, None, None)
    with pytest.raises(InputError, match="Did you mean 'mine'"):
        find_release("mien", None, None)
    monkeypatch.setenv("KUBECONFIG", str(tmp_path / "absent"))
    with pytest.raises(InputError, match="absent leads to no cluster"):
        find_release(None, None, None)


def test_an_idle_tunnel_ends(target, monkeypatch):
    monkeypatch.setattr(forwarder, "IDLE_S", 0.05)
    process = TunnelProcess(riclab_home())
    asyncio.run(forwarder.Forwarder(HelmRelease(target)).serve(Tunnel(target, 0, 0), listening=process.lock))
    assert not process.is_running()


@pytest.mark.slow
def test_a_command_gets_the_tunnels_trouble_and_no_token_goes_to_a_stranger_on_its_port(target):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    login = Login(f"http://127.0.0.1:{port}", "token", "", tunnelled=True)
    TunnelProcess(riclab_home()).replace(Tunnel(target, port, 0))
    try:
        with pytest.raises(RunError, match="API server is out of reach"):
            login.call("GET", "/api/xapps")
    finally:
        log_out()
    with socket.create_server(("127.0.0.1", port)), pytest.raises(InputError, match="login to Kubernetes has ended"):
        login.call("GET", "/api/xapps")
