"""The route from which an xApp's pod fetches its files. It takes that instance's token, and not the SMO's."""

from typing import Annotated

from fastapi import APIRouter, Depends, HTTPException
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from e2proto.credentials import matches, peer_token
from e2proto.names import xapp_of
from ric.smo.api.context import TheSmo
from ric.smo.records import instance

PREFIX = "/files/"

router = APIRouter(include_in_schema=False)


@router.get(PREFIX + "{key}")
def deployed_files(
    key: str, given: Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))], smo: TheSmo
) -> dict[str, str]:
    """By path, in base64."""
    if given is None or not matches(given.credentials, peer_token(smo.bus_key, key)):
        raise HTTPException(401, "this needs the token of that xApp", {"WWW-Authenticate": "Bearer"})
    name = xapp_of(key)
    with smo.desired.lock:
        releases = [trial.releases[name] for trial in smo.desired.trials.now.values() if name in trial.releases]
        if deployment := smo.desired.xapps.now.get(name):
            releases.append(deployment.current)
    for release in releases:
        if instance(name, release) == key:
            return release.descriptor.files
    raise HTTPException(404, f"{key} is not deployed")
