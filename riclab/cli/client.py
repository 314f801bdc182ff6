"""The running RIC, as the commands reach it."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from riclab.client import Client


def ric() -> "Client":
    from riclab.client import Client
    from riclab.deploy.login import Login

    return Client(Login.current(), "cli")
