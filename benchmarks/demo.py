"""A running demo, for tests, benchmarks and pictures."""

import subprocess
import sys
from contextlib import contextmanager

import httpx


@contextmanager
def demo(*arguments, env=None):
    """Yields the process, and the link that it prints."""
    command = [sys.executable, "-m", "riclab", "demo", "--port", "0", *arguments]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=env) as process:
        try:
            yield process, process.stdout.readline().split()[1]
        finally:
            process.terminate()
            process.communicate()


def smo_client(link):
    url, token = link.split("/#token=")
    return httpx.Client(base_url=url, headers={"Authorization": f"Bearer {token}"}, trust_env=False, timeout=30)
