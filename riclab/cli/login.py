"""`riclab login`."""

from typing import Annotated

import typer


def login(
    project: Annotated[
        str | None, typer.Option(envvar="COMPOSE_PROJECT_NAME", help="The Compose project, if several run.")
    ] = None,
) -> None:
    """Connect to the RIC that Compose started. This fetches its token for the xapp, policy and audit commands."""
    from riclab.deploy.login import from_compose

    found = from_compose(project)
    found.save()
    print(found.link)
