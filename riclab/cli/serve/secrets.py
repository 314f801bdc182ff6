"""`riclab serve secrets`."""

from pathlib import Path
from typing import Annotated

import typer

from riclab.deploy.keys import create_keys
from riclab.deploy.secrets import create_secrets, read_secret


def make_secrets(
    secrets: Annotated[Path, typer.Option(help="The folder to keep them in.")],
    link_port: Annotated[int, typer.Option(help="Print the link to an SMO on this port of this host.")] = 0,
) -> None:
    """Make the tokens and keys that do not exist yet."""
    create_secrets(secrets)
    create_keys(secrets)
    if link_port:
        print(f"Open http://127.0.0.1:{link_port}/#token={read_secret(secrets, 'api')}")
