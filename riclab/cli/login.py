"""`riclab login` and `riclab logout`."""

from typing import Annotated

import typer

from e2proto.errors import InputError
from ric.extras import require_extra


def login(
    project: Annotated[
        str | None, typer.Option(envvar="COMPOSE_PROJECT_NAME", help="The Compose project, if several run.")
    ] = None,
    kubernetes: Annotated[
        bool, typer.Option("--kubernetes", help="Connect to a release of the Helm chart, through a tunnel.")
    ] = False,
    namespace: Annotated[
        str | None, typer.Option("--namespace", "-n", help="The release's namespace. By default any.")
    ] = None,
    release: Annotated[str | None, typer.Option(help="The release's name, if there are several.")] = None,
    context: Annotated[str | None, typer.Option(help="The kubeconfig's context. By default the current one.")] = None,
) -> None:
    """Connect to a RIC under Compose or Kubernetes. This fetches its token for the xapp, policy and audit commands."""
    if kubernetes:
        require_extra("kubernetes", "--kubernetes", "kubernetes")
        from riclab.deploy.kubernetes_login import log_in

        found = log_in(context, namespace, release)
    elif namespace or release or context:
        raise InputError("--namespace, --release and --context go with --kubernetes")
    else:
        from riclab.deploy.login import from_compose

        found = from_compose(project)
        found.save()
    print(found.link)


def logout() -> None:
    """Forget the last login. If it was to Kubernetes, this ends its tunnel."""
    from riclab.deploy.login import log_out

    log_out()
