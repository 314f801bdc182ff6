"""Three hosts, which are network namespaces: the RIC's, with a link to the network's and one to an xApp's."""

import re
import secrets
import shutil
import signal
import subprocess

import pytest

from tests.support import RICLAB, eventually

RIC = {"network": "10.0.1.1", "xapp": "10.0.2.1"}  # Its address, as each of the others reaches it.
NETWORK = "10.0.1.2"


class Hosts:
    def __init__(self, stack):
        self._stack = stack
        self._prefix = f"riclab-{secrets.token_hex(3)}-"
        for host in ("ric", *RIC):
            adding = ["ip", "netns", "add", self._prefix + host]
            if not shutil.which("ip") or subprocess.run(adding, check=False).returncode:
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

    def command(self, host, *words):
        return ["ip", "netns", "exec", self._prefix + host, *map(str, words)]

    def start(self, host, *words, **options):
        process = self._stack.enter_context(subprocess.Popen(self.command(host, *words), **options))
        self._stack.callback(process.terminate)
        return process

    def serve(self, host, *arguments, **options):
        """Returns once it listens."""
        process = self.start(host, *RICLAB, "serve", *arguments, stdout=subprocess.PIPE, **options)
        assert process.stdout.readline()
        return process

    def riclab(self, host, *arguments, **options):
        command = self.command(host, *RICLAB, *arguments)
        return subprocess.run(command, capture_output=True, text=True, timeout=120, check=False, **options)

    def capture(self, port, file):
        """Writes what passes the RIC's two links on that port, from now on."""
        if not shutil.which("tcpdump"):
            pytest.skip("needs tcpdump")
        # Not in immediate mode, whose buffer holds so few packets that a burst loses some.
        listening = ["tcpdump", "--buffer-size", 32_768, "-U", "-Z", "root", "-i", "any", "-w", file]
        process = self.start("ric", *listening, f"tcp port {port} and not host 127.0.0.1", stderr=subprocess.PIPE)
        assert any(b"listening on" in line for line in process.stderr)
        return Capture(process, file)


class Capture:
    def __init__(self, tcpdump, file):
        self._tcpdump = tcpdump
        self._file = file

    def read(self):
        """Every packet up to now."""
        _, seen = self._counts()
        eventually(lambda: self._counts()[0] >= seen)
        return self._file.read_bytes()

    def _counts(self):
        """The packets that are written, and those that the kernel has seen."""
        self._tcpdump.send_signal(signal.SIGUSR1)
        written, seen, dropped = map(int, re.findall(rb"(\d+) packet", self._tcpdump.stderr.readline())[:3])
        assert not dropped, "the capture has gaps, so it proves nothing"
        return written, seen
