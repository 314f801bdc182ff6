"""A running RIC, for rApps, notebooks and the command line."""

import io
import json
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeVar
from urllib.parse import quote

import httpx
from pydantic import BaseModel

from e2proto import TRAFFIC_STEERING
from e2proto.errors import InputError, listing
from e2proto.names import checked_name
from ric.smo.views import (
    MOST_VALUES,
    About,
    AnsweredView,
    AuditEntry,
    LabView,
    NetworkView,
    PolicyView,
    RolloutView,
    RunView,
    XAppView,
)
from riclab.deploy.login import Login

if TYPE_CHECKING:
    import polars as pl

    from riclab.deploy.deployments import Deployable

_View = TypeVar("_View", bound=BaseModel)
Ids = int | Sequence[int] | None
Names = str | Sequence[str] | None

_POLICY_TYPES = "/A1-P/v2/policytypes"
_FIRST_PAGE_ROWS = 1000  # It shows how wide the rows are.


def connect(name: str = "rapp") -> "Client":
    """The RIC of the last `riclab demo` or `riclab login`, or the one that RICLAB_URL and RICLAB_TOKEN name.

    History shows `name` as the cause of whatever this client changes.
    """
    client = Client(Login.current(), name)
    client.about()  # So a wrong address or token shows here.
    return client


class Client:
    """A mistake raises an InputError, and a RIC that fails or does not answer a RunError.

    `network` may be left out while the RIC has just one.
    """

    def __init__(self, login: Login, name: str) -> None:
        self._login = login
        self._name = name

    def about(self) -> About:
        return About.model_validate(self._get("/api/about").json())

    # Networks and their history.

    def networks(self) -> list[NetworkView]:
        """Those that are connected, with what they can measure and control."""
        return self._list(NetworkView, "/api/networks")

    def runs(self, network: str | None = None) -> list[RunView]:
        """Those that history has, the oldest first. By default those of every network."""
        return self._list(RunView, f"{_network_path(network)}/runs" if network else "/api/history")

    def run(self, network: str | None = None, number: int | None = None) -> RunView:
        """By default the current one."""
        network = self._network(network)
        runs = self.runs(network)
        for run in runs:
            if run.run == number or (number is None and run.current):
                return run
        wanted = "run" if number is None else f"run {number}"
        raise InputError(f"history has no {wanted} of {network}. It has: {listing(run.run for run in runs)}")

    def history(
        self,
        table: str,
        network: str | None = None,
        *,
        from_s: float | None = None,
        to_s: float | None = None,
        last_s: float | None = None,
        columns: Sequence[str] | None = None,
        points: int | None = None,
        after: int | None = None,
        run: int | None = None,
        id: Ids = None,
        ue: Ids = None,
        cell: Ids = None,
        slice: Ids = None,
        xapp: Names = None,
        control: Names = None,
        outcome: Names = None,
        event: Names = None,
    ) -> "pl.DataFrame":
        """Rows of kpis, ues, cells, slices, controls or events, in the order of `time_s`.

        `last_s` asks for so many of the run's latest seconds, `points` for at most so many rows of each id, with every
        peak, and `after` for rows with a higher `number`. A table that has never had a row has no columns either.
        """
        from ric.recording.parquet import stacked

        network = self._network(network)
        if last_s is not None:
            if from_s is not None or to_s is not None:
                raise InputError("give last_s, or from_s and to_s, and not both")
            found = self.run(network, run)
            run = found.run
            from_s = found.to_s - last_s
        pages = self.pages(
            table,
            network,
            from_s=from_s,
            to_s=to_s,
            columns=columns if columns is None or isinstance(columns, str) else ",".join(columns),
            points=points,
            after=after,
            run=run,
            id=id,
            ue=ue,
            cell=cell,
            slice=slice,
            xapp=xapp,
            control=control,
            outcome=outcome,
            event=event,
        )
        rows = stacked(list(pages))
        return rows.sort("time_s", "number") if len(rows) else rows

    def pages(self, table: str, network: str | None = None, **query: Any) -> Iterator["pl.DataFrame"]:
        """The same in pieces, for more than memory holds. `query` has the API's parameters."""
        import polars as pl

        path = f"{_network_path(self._network(network))}/history/{_quoted(table)}"
        wants_nothing = any(isinstance(value, list | tuple) and not value for value in query.values())
        if wants_nothing:  # In a URL, an empty list would be no filter at all.
            query["after"] = 2**63 - 1
        limit = None if query.get("points") else _FIRST_PAGE_ROWS
        while True:
            response = self._get(path, **query, limit=limit, format="parquet")
            page = pl.read_parquet(io.BytesIO(response.content))
            yield page
            if limit is None or len(page) < limit:
                return
            query |= {"after": page["number"].max(), "run": response.headers["Riclab-Run"]}
            width = sum(dtype.size if isinstance(dtype, pl.Array) else 1 for dtype in page.dtypes)
            limit = max(MOST_VALUES // (2 * width), 1)

    def events(
        self,
        network: str | None = None,
        *,
        event: Names = None,
        from_s: float | None = None,
        to_s: float | None = None,
        after: int | None = None,
        run: int | None = None,
    ) -> "pl.DataFrame":
        """What has happened, each with its kind in `event`, a sentence in `text` and its cause in `by`."""
        return self.history("events", network, event=event, from_s=from_s, to_s=to_s, after=after, run=run)

    def answered_report(self, control: int, network: str | None = None, *, run: int | None = None) -> AnsweredView:
        """The report that led to the row of `controls` with this `number`."""
        path = f"{_network_path(self._network(network))}/history/controls/{control:d}/report"
        return AnsweredView.model_validate(self._get(path, run=run).json())

    def manifest(self, run: RunView) -> dict[str, Any]:
        """What a recording of it says of it."""
        return dict(self._get(f"{_network_path(run.network)}/runs/{run.run}/manifest").json())

    def audit(
        self, *, xapp: str | None = None, ue: int | None = None, cell: int | None = None, limit: int = 100
    ) -> list[AuditEntry]:
        """The latest controls in all networks, the newest first."""
        return self._list(AuditEntry, "/api/audit", xapp=xapp, ue=ue, cell=cell, limit=limit)

    # An emulated network's Lab.

    def lab(self, network: str | None = None) -> LabView:
        """Its clock, and the true KPIs of its last second."""
        return LabView.model_validate(self._get("/api/lab", network=network).json())

    def inject(self, event: str, network: str | None = None, **keys: Any) -> None:
        """Makes an event happen now, such as `inject("cell_fails", cell=108)`. Its keys are those of a scenario."""
        self._change("POST", "/api/lab/events", {"event": event, **keys}, network=network)

    def set_speed(self, speed: float, network: str | None = None, *, for_ms: float = 0) -> None:
        """Simulated seconds for each wall second. 0 pauses, and so does the end of `for_ms`."""
        self._change("PUT", "/api/lab/speed", {"speed": speed, "for_ms": for_ms}, network=network)

    # A1 policies.

    def policy_types(self) -> list[str]:
        """Those that an xApp has declared."""
        return list(self._get(_POLICY_TYPES).json())

    def policies(self) -> list[PolicyView]:
        """All of them, each with whether it is enforced."""
        return self._list(PolicyView, "/api/policies")

    def policy(self, id: str, type: str = TRAFFIC_STEERING) -> dict[str, Any]:
        """Its body."""
        return dict(self._get(_policy_path(type, id)).json())

    def put_policy(self, id: str, body: Mapping[str, Any], type: str = TRAFFIC_STEERING) -> bool:
        """Creates or replaces one, and says whether it is new."""
        return self._change("PUT", _policy_path(type, id), body).status_code == httpx.codes.CREATED

    def delete_policy(self, id: str, type: str = TRAFFIC_STEERING) -> None:
        self._change("DELETE", _policy_path(type, id))

    # xApps. A change returns once the SMO has stored it, and `xapps` shows what comes of it.

    def xapps(self) -> dict[str, XAppView]:
        """Each that is deployed or attached, by name."""
        return {xapp.name: xapp for xapp in self._list(XAppView, "/api/xapps")}

    def deploy(
        self, xapp: "str | Deployable", *, name: str | None = None, shadow: bool = False, reset: bool = False
    ) -> RolloutView:
        """It is named as for `riclab xapp deploy`, such as "a3,hysteresis_db=2". If it runs, this is its upgrade."""
        from riclab.deploy.deployments import deployment

        wanted = deployment(xapp, None, name and checked_name(name)) if isinstance(xapp, str) else xapp
        # What is left unset is not named, and so keeps the value that it was given live.
        request = wanted.descriptor.model_dump(mode="json", exclude_unset=True)
        request["config_schema"] = wanted.config_schema
        answer = self._change("PUT", _xapp_path(wanted.name), request, shadow=shadow, reset=reset, shards=wanted.shards)
        return RolloutView.model_validate(answer.json())

    def configure(self, name: str, /, **settings: Any) -> None:
        """If the xApp refuses one, nothing changes."""
        self._change("PATCH", f"{_xapp_path(name)}/config", settings)

    def set_shadow(self, name: str, shadow: bool = True) -> None:
        """In shadow, its controls are recorded and not applied."""
        self._change("PUT", f"{_xapp_path(name)}/shadow", {"shadow": shadow})

    def stop(self, name: str) -> None:
        self._change("POST", f"{_xapp_path(name)}/stop")

    def start(self, name: str) -> None:
        self._change("POST", f"{_xapp_path(name)}/start")

    def remove(self, name: str) -> None:
        """Stops it, and deletes it with its store and its data folder."""
        self._change("DELETE", _xapp_path(name))

    def logs(self, name: str, lines: int = 100) -> str:
        """The end of its output."""
        return self._get(f"{_xapp_path(name)}/logs", lines=lines).text

    def _network(self, given: str | None) -> str:
        if given is not None:
            return given
        runs = self.runs()
        connected = {run.network for run in runs if run.connected} or {network.name for network in self.networks()}
        names = sorted(connected or {run.network for run in runs})
        if not names:
            raise InputError("no network has connected to this RIC")
        if len(names) > 1:
            raise InputError(f"this RIC has several networks, so name one of them: {listing(names)}")
        return names[0]

    def _get(self, path: str, **query: Any) -> httpx.Response:
        return self._login.call("GET", path, params=_given(query))

    def _list(self, view: type[_View], path: str, **query: Any) -> list[_View]:
        return [view.model_validate(each) for each in self._get(path, **query).json()]

    def _change(self, method: str, path: str, body: object = None, **query: Any) -> httpx.Response:
        try:
            json.dumps(body, allow_nan=False)
        except (TypeError, ValueError) as error:
            raise InputError(f"this cannot be sent as JSON: {error}") from None
        return self._login.call(method, path, json=body, params=_given(query) | {"by": self._name})


def _given(query: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in query.items() if value is not None}


def _quoted(part: str) -> str:
    # Dots are escaped too, or an id of ".." would be taken for a step up the path.
    return quote(part, safe="").replace(".", "%2E")


def _network_path(network: str) -> str:
    return f"/api/networks/{checked_name(network)}"


def _xapp_path(name: str) -> str:
    return f"/api/xapps/{checked_name(name.lower())}"


def _policy_path(policy_type: str, policy_id: str) -> str:
    return f"{_POLICY_TYPES}/{_quoted(policy_type)}/policies/{_quoted(policy_id)}"
