"""The emulator, the RIC and an xApp on three hosts, which are network namespaces joined by two links."""

import json
import os
import secrets
import shutil
import subprocess
from contextlib import ExitStack

import pytest

from riclab.deploy.secrets import read_secret
from tests.support import RICLAB, eventually, riclab

RIC = {"network": "10.0.1.1", "xapp": "10.0.2.1"}  # Its address, as each of the others reaches it.


class Hosts:
    def __init__(self, stack):
        self._stack, self._prefix = stack, f"riclab-{secrets.token_hex(3)}-"
        for host in ("ric", *RIC):
            if (
                not shutil.which("ip")
                or subprocess.run(["ip", "netns", "add", self._prefix + host], check=False).returncode
            ):
                pytest.skip("needs iproute2, and the right to make network namespaces")
            stack.callback(subprocess.run, ["ip", "netns", "delete", self._prefix + host], check=True)
            self.ip(host, "link set lo up")
        for host, address in RIC.items():
            self.ip("ric", f"link add {host} type veth peer name ric netns {self._prefix}{host}")
            for end, link, own in (("ric", host, address), (host, "ric", f"{address[:-1]}2")):
                self.ip(end, f"address add {own}/24 dev {link}")
                self.ip(end, f"link set {link} up")

    def ip(self, host, command):
        subprocess.run(["ip", "-netns", self._prefix + host, *command.split()], check=True)

    def command(self, host, *arguments):
        return ["ip", "netns", "exec", self._prefix + host, *RICLAB, *map(str, arguments)]

    def start(self, host, *arguments, **options):
        process = self._stack.enter_context(subprocess.Popen(self.command(host, *arguments), **options))
        self._stack.callback(process.terminate)
        return process


@pytest.mark.slow
def test_the_loop_runs_across_hosts_and_heals_after_each_link_is_cut(tmp_path):
    def login(address):
        trust = {"RICLAB_CA": str(tmp_path / "api" / "ca.crt"), "RICLAB_TOKEN": read_secret(tmp_path, "api")}
        return os.environ | trust | {"RICLAB_URL": f"https://{address}:8080"}

    def a3():
        listed = subprocess.check_output(hosts.command("ric", "xapp", "list", "--json"), env=login("127.0.0.1"))
        return next(iter(json.loads(listed)), {"controls": {"applied": 0}})

    def applies_more():
        before = a3()["controls"]["applied"]
        eventually(lambda: a3()["controls"]["applied"] > before)

    riclab("serve", "secrets", "--secrets", tmp_path)
    log = tmp_path / "log"
    with ExitStack() as stack:
        hosts, listening = Hosts(stack), ["--secrets", tmp_path, "--host", "0.0.0.0"]
        output = {"stderr": stack.enter_context(log.open("ab"))}
        network = ["campus-high-mobility", "--secrets", tmp_path, "--ric", f"{RIC['network']}:36421"]
        hosts.start("network", "serve", "emulator", *network, **output)
        hosts.start("ric", "serve", "broker", *listening)
        hosts.start("ric", "serve", "smo", *listening, "--state", tmp_path, stdout=subprocess.PIPE).stdout.readline()
        hosts.start("xapp", "xapp", "attach", "a3", env=login(RIC["xapp"]), **output)
        applies_more()

        for link in RIC:
            hosts.ip("ric", f"link set {link} down")
        eventually(lambda: all(news in log.read_text() for news in ("lost the RIC, and dial", "has lost the RIC")))
        for link in RIC:
            hosts.ip("ric", f"link set {link} up")
        eventually(lambda: log.read_text().count("connected to the RIC") == 4)
        applies_more()
