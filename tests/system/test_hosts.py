"""The emulator, the RIC and an xApp on three hosts."""

import json
import os
import shutil
import subprocess
import sys
from contextlib import ExitStack

import pytest

from e2proto import BUS_PORT, E2_PORT, LAB_PORT, SMO_PORT
from e2proto.credentials import peer_token
from riclab.deploy.keys import create_keys
from riclab.deploy.secrets import create_secrets, read_secret
from tests.support import RICLAB, ROOT, eventually
from tests.system.hosts import NETWORK, RIC, Hosts

pytestmark = pytest.mark.slow

E2 = f"{RIC['network']}:{E2_PORT}"


class Site:
    """As docs/scaling.md sets it up. The RIC's services listen on every address, and dial each other on loopback."""

    def __init__(self, stack, folder):
        self.hosts = Hosts(stack)
        self.secrets = folder / "secrets"
        self.copies = folder / "copies"
        self.log = folder / "log"
        self._state = folder / "state"
        self._output = stack.enter_context(self.log.open("ab"))
        self._scheme = "https"
        create_secrets(self.secrets)
        create_keys(self.secrets)
        for kind in ("agent", "lab"):
            shutil.copytree(self.secrets / kind, self.copies / kind)

    def start_ric(self, *options):
        if "--plaintext" in options:
            self._scheme = "http"
        listening = ["--secrets", self.secrets, "--host", "0.0.0.0", *options]
        self.hosts.serve("ric", "smo", *listening, "--state", self._state, "--lab", f"{NETWORK}:{LAB_PORT}")
        self.hosts.serve("ric", "broker", *listening)

    def start_network(self, *options):
        network = ["campus-high-mobility", "--secrets", self.copies, "--host", NETWORK, "--ric", E2, *options]
        self.hosts.serve("network", "emulator", *network, stderr=self._output)

    def attach(self, xapp):
        self.hosts.start("xapp", *RICLAB, "xapp", "attach", xapp, env=self.login(), stderr=self._output)

    def login(self):
        return os.environ | {
            "RICLAB_URL": f"{self._scheme}://{RIC['xapp']}:{SMO_PORT}",
            "RICLAB_TOKEN": read_secret(self.secrets, "api"),
            "RICLAB_CA": str(self.secrets / "api" / "ca.crt"),
        }

    def get(self, path):
        script = f"from riclab.deploy.login import Login; print(Login.current().call('GET', {path!r}).text)"
        process = self.hosts.start("xapp", sys.executable, "-c", script, env=self.login(), stdout=subprocess.PIPE)
        return json.loads(process.communicate()[0])

    def applied(self, name):
        return sum(xapp["controls"]["applied"] for xapp in self.get("/api/xapps") if xapp["name"] == name)

    def applies_more(self, name):
        before = self.applied(name)
        eventually(lambda: self.applied(name) > before)


@pytest.fixture
def site(tmp_path):
    with ExitStack() as stack:
        site = Site(stack, tmp_path)
        yield site
        print(site.log.read_text())  # For the report of a failure.


def test_the_loop_runs_across_hosts_and_heals_after_each_link_is_cut(site):
    site.start_network()
    site.start_ric()
    site.attach("a3")
    site.applies_more("a3")

    for link in RIC:
        site.hosts.ip("ric", f"link set {link} down")
    eventually(lambda: all(news in site.log.read_text() for news in ("lost the RIC, and dial", "has lost the RIC")))
    for link in RIC:
        site.hosts.ip("ric", f"link set {link} up")
    eventually(lambda: site.log.read_text().count("connected to the RIC") >= 4)
    site.applies_more("a3")


@pytest.mark.parametrize("options", [[], ["--plaintext"]], ids=["by default", "not in plain text"])
def test_a_capture_shows_no_token_and_no_measurement(site, tmp_path, options):
    telling = {
        E2_PORT: [read_secret(site.secrets, "agent"), "rsrp_dbm"],
        BUS_PORT: [peer_token(read_secret(site.secrets, "bus"), "a3"), "rsrp_dbm"],
        LAB_PORT: [read_secret(site.secrets, "lab"), "load_pct"],
        SMO_PORT: [read_secret(site.secrets, "api"), "rsrp_dbm"],
    }
    captures = {port: site.hosts.capture(port, tmp_path / f"{port}.pcap") for port in telling}
    site.start_ric(*options)
    site.start_network(*options)
    site.attach("a3")
    site.applies_more("a3")
    assert "rsrp_dbm" in site.get("/api/networks")[0]["measurements"]["ues"]
    assert "load_pct" in site.get("/api/lab/truth")["tables"]["cells"]
    site.applies_more("a3")

    for port, words in telling.items():
        captured = captures[port].read()
        assert len(captured) > 5000, port
        assert [word for word in words if word.encode() in captured] == (words if options else []), port


def test_each_client_of_an_encrypted_ric_says_what_it_lacks(site, tmp_path):
    def refusal(host, *arguments, **variables):
        done = site.hosts.riclab(host, *arguments, env=site.login() | variables)
        assert done.returncode == 2, done.stderr
        return " ".join(done.stderr.split())

    other = tmp_path / "other"
    create_secrets(other)
    create_keys(other)
    capture = site.hosts.capture(SMO_PORT, tmp_path / "api.pcap")
    site.start_ric()
    emulator = ["serve", "emulator", "hex", "--ric", E2, "--secrets"]
    assert f"the broker at {E2} expects TLS, but this side speaks plain text" in refusal(
        "network", *emulator, site.copies, "--plaintext"
    )
    assert f"the certificate of the broker at {E2} is refused" in refusal("network", *emulator, other)
    assert "is refused" in refusal("xapp", "xapp", "list", RICLAB_CA=str(other / "api" / "ca.crt"))
    assert "expects TLS" in refusal("xapp", "xapp", "list", RICLAB_URL=f"http://{RIC['xapp']}:{SMO_PORT}")
    assert read_secret(site.secrets, "api").encode() not in capture.read()


def test_the_examples_that_use_no_sdk_and_a_deployed_xapp_get_their_keys(site):
    javascript = ROOT / "examples" / "javascript"
    if not (shutil.which("node") and (javascript / "node_modules").is_dir()):
        pytest.skip("needs Node.js, and `npm install` in examples/javascript")
    site.start_ric()
    agent = [ROOT / "examples" / "plain_agent.py", E2, read_secret(site.secrets, "agent")]
    site.hosts.start("network", sys.executable, *agent, site.copies / "agent" / "ca.crt")
    site.attach(f'command:node "{javascript / "xapp.js"}"')
    site.applies_more("xapp")

    site.hosts.serve("ric", "emulator", "campus-high-mobility", "--secrets", site.secrets)
    deployed = site.hosts.riclab("xapp", "xapp", "deploy", "a3", env=site.login())
    assert deployed.returncode == 0, deployed.stderr
    site.applies_more("a3")
