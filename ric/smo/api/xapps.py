"""Routes for xApps."""

from typing import Annotated

from fastapi import APIRouter, Body, Depends, HTTPException, Path, Query
from fastapi.responses import PlainTextResponse
from pydantic import JsonValue

from e2proto.credentials import OPERATOR, peer_token
from e2proto.errors import InputError, unknown
from e2proto.names import NAME_PATTERN, NAME_RULE
from ric.smo.api.context import By, TheSmo
from ric.smo.descriptor import DeployRequest
from ric.smo.desired import ConflictError, split
from ric.smo.notes import listed
from ric.smo.records import instance
from ric.smo.views import RolloutView, XAppView

router = APIRouter(prefix="/api", tags=["xApps"])


def _usable_name(name: Annotated[str, Path(pattern=NAME_PATTERN, description=NAME_RULE)]) -> str:
    if name == OPERATOR:
        raise InputError(f"the name '{OPERATOR}' is kept for controls from outside any xApp")
    return name


def _deployed_name(name: str, smo: TheSmo) -> str:
    if name not in smo.desired.xapps.now:
        raise HTTPException(404, unknown("deployed xApp", name, smo.desired.xapps.now))
    return name


def _check_not_attached(name: str, smo: TheSmo, advice: str) -> None:
    """Two xApps of one name would share a store, and never conflict."""
    if (snapshot := smo.liaison.snapshot) and snapshot.session(name):
        raise ConflictError(f"an xApp named '{name}' is attached: {advice}")


Name = Annotated[str, Depends(_usable_name)]
Deployed = Annotated[str, Depends(_deployed_name)]


@router.get("/xapps")
def list_xapps(smo: TheSmo) -> list[XAppView]:
    """Every xApp that is deployed or attached."""
    return list(smo.xapps().values())


@router.put("/xapps/{name}")
def deploy_xapp(
    name: Name,
    request: DeployRequest,
    smo: TheSmo,
    by: By,
    shadow: bool = False,
    reset: Annotated[bool, Query(description="Drops the settings that were changed live.")] = False,
    shards: Annotated[int, Query(ge=1, le=64, description="Runs it as NAME-0, NAME-1 and so on.")] = 1,
) -> RolloutView:
    """Runs an xApp. If it runs already, whole or in shards, this is an upgrade, which may fail."""
    descriptor = request.descriptor()
    for part in {name, *split(name, descriptor, shards)}:
        _check_not_attached(part, smo, advice="stop it, or choose another name")
    rollout = smo.desired.deploy(
        name, descriptor, shadow=shadow, reset=reset, shards=shards, config_schema=request.config_schema
    )
    for part in rollout.names:
        trial = ", and its new version is on trial" if rollout.predecessors else ""
        text = f"The xApp {part} is deployed{trial}."
        smo.notes.add("xapp_deployed", text, by, xapp=part, revision=rollout.revision, config=descriptor.config)
    return rollout


@router.patch("/xapps/{name}/config", status_code=204)
def configure_xapp(name: Deployed, changes: dict[str, JsonValue], smo: TheSmo, by: By) -> None:
    """Changes some settings. If it refuses them, nothing changes; if it then fails, see its `config_error`."""
    smo.configure(name, changes)
    if changes:
        smo.notes.add(
            "xapp_changed", f"The xApp {name} now has {listed(changes):.300}.", by, xapp=name, changes=changes
        )


@router.put("/xapps/{name}/shadow", status_code=204)
def shadow_xapp(name: Deployed, shadow: Annotated[bool, Body(embed=True)], smo: TheSmo, by: By) -> None:
    """In shadow it gets its reports, and its controls are recorded and not applied."""
    before = smo.desired.xapps.change(name, lambda old: old and old.but(shadow=shadow))
    if before and shadow and not before.shadow:
        smo.notes.add("xapp_shadowed", f"The xApp {name} is in shadow: its controls are not applied.", by, xapp=name)
    elif before and before.shadow and not shadow:
        smo.notes.add("xapp_unshadowed", f"The xApp {name} is out of shadow, and acts.", by, xapp=name)
    smo.liaison.sync()


@router.post("/xapps/{name}/stop", status_code=204)
def stop_xapp(name: Deployed, smo: TheSmo, by: By) -> None:
    """Stops it, and keeps its descriptor, its store, its data folder and its log. An upgrade under way ends."""
    if smo.desired.stop(name):
        smo.notes.add("xapp_stopped", f"The xApp {name} is stopped.", by, xapp=name)


@router.post("/xapps/{name}/start", status_code=204)
def start_xapp(name: Deployed, smo: TheSmo, by: By) -> None:
    """Starts one that was stopped."""
    _check_not_attached(name, smo, advice="stop that first")
    if smo.desired.start(name):
        smo.notes.add("xapp_started", f"The xApp {name} is started.", by, xapp=name)


@router.delete("/xapps/{name}", status_code=204)
def remove_xapp(name: Deployed, smo: TheSmo, by: By) -> None:
    """Stops it, and forgets it with its store and its data folder."""
    smo.desired.remove(name)
    smo.notes.add("xapp_removed", f"The xApp {name} is removed.", by, xapp=name)


@router.get("/xapps/{name}/logs", response_class=PlainTextResponse)
def xapp_logs(name: Deployed, smo: TheSmo, lines: Annotated[int, Query(ge=1, le=10_000)] = 100) -> str:
    """The end of its output."""
    deployment = smo.desired.xapps.now.get(name)
    return smo.runtime.logs(instance(name, deployment.current), lines) if deployment else ""


@router.post("/credentials/{name}")
def issue_credential(name: Name, smo: TheSmo) -> dict[str, str]:
    """For an xApp that you run yourself: the `token` for its Hello, and the `bus_public_key`, empty in plain text."""
    deployment = smo.desired.xapps.now.get(name)
    is_on_trial = any(name in trial.releases for trial in smo.desired.trials.now.values())
    if is_on_trial or (deployment and deployment.running):
        raise ConflictError(f"an xApp named '{name}' is deployed: stop it, or choose another name")
    return {"token": peer_token(smo.bus_key, name), "bus_public_key": smo.liaison.public_key()}
